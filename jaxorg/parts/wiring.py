"""A sparse directed graph."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Array

from jaxorg.backend import gather_rows, sum_segments
from jaxorg.engine import Module, array, count, is_known
from jaxorg.errors import InputError


def _convert_to_pairs(links: Any) -> Any:
    return np.array(links) if is_known(links) else links


class Wiring(Module):
    """A directed graph stored as an edge list.

    Args:
        nodes: The number of nodes, which are indexed from 0.
        links: Integer (source, target) pairs, of shape (links, 2).

    Raises:
        InputError: If `links` has another shape or type, or an index is out of range.
    """

    nodes: int = count()
    links: Any = array(_convert_to_pairs)

    def validate(self) -> None:
        """Check the shape, type and range of `links`."""
        if self.links.ndim != 2 or self.links.shape[1] != 2 or self.links.dtype.kind not in "iu":
            raise InputError(
                "Wiring.links must be a list of (source, target) pairs of whole numbers; it "
                f"has shape {self.links.shape} and dtype {self.links.dtype}."
            )
        if (
            is_known(self.links)
            and (invalid_indices := self.links[(self.links < 0) | (self.links >= self.nodes)]).size
        ):
            raise InputError(
                f"Wiring.links refers to node {invalid_indices[0]}, but Wiring.nodes is "
                f"{self.nodes} and indices start at 0."
            )

    @classmethod
    def loops(cls, nodes: int, loops: Iterable[Sequence[int]], complete: bool = False) -> "Wiring":
        """Link each node of each loop to the next or, if `complete`, to every later one."""
        pairs = [
            itertools.combinations(loop, 2)
            if complete
            else zip(loop, np.roll(loop, -1), strict=True)
            for loop in loops
        ]
        return cls(nodes, list(itertools.chain(*pairs)))

    def ends(self, values: Array) -> tuple[Array, Array]:
        """Return the node `values` at each link's source and target."""
        return gather_rows(values, self.links[:, 0]), gather_rows(values, self.links[:, 1])

    def collect(self, per_link: Array, backwards: bool = False) -> Array:
        """Sum `per_link` over each node's incoming links or, if `backwards`, its outgoing links."""
        nodes = self.links[:, 0 if backwards else 1]
        return sum_segments(per_link, nodes, self.nodes, has_short_segments=True)
