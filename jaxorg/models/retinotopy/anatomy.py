"""A retina, a tectum, and the surgeries that rearrange them."""

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxorg.engine import Module, Param, param, part, replace
from jaxorg.errors import InputError
from jaxorg.parts import Sheet


def compute_centres(shape: tuple[int, ...]) -> Float[np.ndarray, "units axes"]:
    """Return the centre of each cell of a sheet whose sides have length 1."""
    return (Sheet(shape).positions + 0.5) / shape


class Anatomy(Module):
    """The mapping from each position of the retina and the tectum to a cell of the intact animal.

    Start from `Anatomy.intact`; each surgery returns a new anatomy. Cuts run across the first axis,
    and lengths are fractions of the intact sheet. A cell keeps its chemical label when it is moved.

    Args:
        retina: The retina before any surgery.
        tectum: The tectum before any surgery.
        fibres: The flat index in the intact retina of the cell at each position, in the shape of
            the operated retina.
        sites: The flat index in the intact tectum of the cell at each position, in the shape of the
            operated tectum.
        turned: Whether the tissue at each tectal position is rotated, with the shape of `sites`.
        shift: The offset of each fibre's address from its original position along the first axis,
            as a fraction of the intact retina: a scalar or shape (fibres,).

    Raises:
        InputError: If `fibres`, `sites` or `turned` is None, or the sheets differ in their number
            of axes or have fewer than two cells along one.

    Examples:
        >>> import jaxorg as jo
        >>> jo.models.Anatomy.intact(4, 6).compound_eye().fibres
        array([0, 1, 1, 0], dtype=int32)
    """

    retina: Sheet = part()
    tectum: Sheet = part()
    fibres: Int[Any, "*retina"] = None
    sites: Int[Any, "*tectum"] = None
    turned: Bool[Any, "*tectum"] = None
    shift: Param = param(0.0, ndim=(0, 1))

    @classmethod
    def intact(cls, retina: Any, tectum: Any) -> Self:
        """Return an unoperated anatomy with open edges, from the shapes of the two sheets."""
        sheets = Sheet(retina), Sheet(tectum)
        fibres, sites = (np.arange(s.units, dtype=np.int32).reshape(s.shape) for s in sheets)
        return cls(*sheets, fibres, sites, np.zeros(sites.shape, bool))

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.fibres is None or self.sites is None or self.turned is None:
            raise InputError(
                "Anatomy needs fibres, sites and turned. Build an Anatomy with "
                "Anatomy.intact(retina, tectum)."
            )
        if self.fibres.ndim != self.sites.ndim or min(*self.fibres.shape, *self.sites.shape) < 2:
            raise InputError(
                f"The retina has shape {self.fibres.shape} and the tectum {self.sites.shape}; they "
                "need the same number of axes, and at least two cells along each."
            )

    def rotated_eye(self) -> Self:
        """Return the anatomy with the eye rotated by 180°."""
        return self._transform_fibres(np.flip)

    def half_retina(self) -> Self:
        """Return the anatomy with the second half of the retina removed."""
        return self._transform_fibres(_take_first_half)

    def compound_eye(self) -> Self:
        """Return the anatomy whose eye is the first half of the retina and its mirror image."""
        return self._transform_fibres(
            lambda a: np.concatenate([_take_first_half(a), _take_first_half(a)[::-1]])
        )

    def half_tectum(self) -> Self:
        """Return the anatomy with the second half of the tectum removed."""
        return replace(
            self, {"sites": _take_first_half(self.sites), "turned": _take_first_half(self.turned)}
        )

    def rotated_graft(self, start: float = 0.3, end: float = 0.7) -> Self:
        """Return the anatomy with the tectal band from `start` to `end` rotated by 180°."""
        band, sites, turned = (
            self._select_graft_rows(start, end - start),
            self.sites.copy(),
            self.turned.copy(),
        )
        sites[band], turned[band] = np.flip(self.sites[band]), ~np.flip(self.turned[band])
        return replace(self, {"sites": sites, "turned": turned})

    def translocated_graft(
        self, first: float = 0.15, second: float = 0.65, length: float = 0.2
    ) -> Self:
        """Return the anatomy with the tectal bands at `first` and `second` exchanged, unrotated."""
        first_rows, second_rows = (
            self._select_graft_rows(first, length),
            self._select_graft_rows(second, length),
        )
        if set(first_rows) & set(second_rows):
            raise InputError(
                f"The grafts at first={first} and second={second} overlap with length={length}."
            )
        order = np.arange(len(self.sites))
        order[first_rows], order[second_rows] = second_rows, first_rows
        return replace(self, {"sites": self.sites[order], "turned": self.turned[order]})

    def knock_in(self, extra: float) -> Self:
        """Return the Isl2-EphA3 knock-in: every other fibre (`isl2`) has `extra` more EphA.

        The normal level is 1.05 + 0.26 exp(2.3x) from nasal to temporal; one allele adds 0.93 and
        two add 1.86 (Reber, Burrola & Lemke 2004, from memory). A fibre's address becomes the x at
        which a normal fibre would have its level.
        """
        if not extra >= 0:
            raise InputError(f"The extra EphA is extra={extra}; it must be at least 0.")
        x = np.asarray(self.origins[:, 0])
        return replace(self, {"shift": np.log1p(self.isl2 * extra / 0.26 * np.exp(-2.3 * x)) / 2.3})

    @property
    def isl2(self) -> Bool[np.ndarray, " fibres"]:
        """Whether each fibre expresses Isl2; these fibres form a checkerboard."""
        return np.indices(self.fibres.shape).sum(0).ravel() % 2 == 1

    @property
    def origins(self) -> Float[Array, "fibres axes"]:
        """The position of each fibre's cell in the intact retina."""
        return jnp.asarray(compute_centres(self.retina.shape))[self.fibres.ravel()]

    @property
    def addresses(self) -> Float[Array, "fibres axes"]:
        """The position that each fibre's gradient labels encode."""
        return self.origins.at[:, 0].add(self.shift)

    @property
    def labels(self) -> Float[Array, "sites axes"]:
        """The position of each site's tissue in the intact tectum."""
        return jnp.asarray(compute_centres(self.tectum.shape))[self.sites.ravel()]

    @property
    def arrows(self) -> Float[Array, " sites"]:
        """The polarity of each site: 1, or −1 in rotated tissue."""
        return jnp.where(self.turned.ravel(), -1.0, 1.0)

    @property
    def extent(self) -> Float[np.ndarray, " axes"]:
        """The side lengths of the remaining tectum, as fractions of the intact sides."""
        return np.divide(self.sites.shape, self.tectum.shape)

    @property
    def places(self) -> Float[np.ndarray, "sites axes"]:
        """The position of each site after surgery."""
        return compute_centres(self.sites.shape) * self.extent

    def find_site(self, places: Float[Array, "*batch axes"]) -> Int[Array, "*batch"]:
        """Return the index of the site that contains each point, or of the nearest site."""
        cells = jnp.floor(places * np.array(self.tectum.shape)).astype(int)
        return jnp.ravel_multi_index(jnp.unstack(cells, axis=-1), self.sites.shape, mode="clip")

    def compute_mismatch(self, addresses: Array) -> Float[Array, "fibres sites"]:
        """Return the squared distance between each address and each site's label."""
        return jnp.sum((addresses[:, None] - self.labels) ** 2, -1)

    def find_best_match(self, addresses: Array) -> Float[Array, "fibres axes"]:
        """Return the position of the site whose label is nearest to each address."""
        return jnp.asarray(self.places)[self.compute_mismatch(addresses).argmin(1)]

    def animal_map(self) -> Float[Array, "fibres axes"]:
        """Return the idealised terminal position of each fibre in fish and frogs.

        The remaining retina spreads over the remaining tectum, and follows moved tissue.
        """
        origins, labels = self.origins, self.labels
        fractions = (origins - origins.min(0)) / jnp.ptp(origins, 0)
        return self.find_best_match(labels.min(0) + fractions * jnp.ptp(labels, 0))

    def _transform_fibres(self, transform: Any) -> Self:
        shift = (
            transform(self.shift.reshape(self.fibres.shape)).ravel()
            if self.shift.ndim
            else self.shift
        )
        return replace(self, {"fibres": transform(self.fibres).copy(), "shift": shift})

    def _select_graft_rows(self, start: float, length: float) -> Int[np.ndarray, " rows"]:
        side = self.tectum.shape[0]
        rows = round(start * side) + np.arange(round(length * side))
        if not len(rows) or rows[0] < 0 or rows[-1] >= len(self.sites):
            raise InputError(
                f"A graft from {start:g} to {start + length:g} must hold at least one cell and lie "
                f"within the tectum, 0 to {self.extent[0]:g}."
            )
        return rows


def _take_first_half(cells: np.ndarray) -> np.ndarray:
    return cells[: len(cells) // 2]


SURGERIES = {
    "rotated eye": Anatomy.rotated_eye,
    "half retina": Anatomy.half_retina,
    "half tectum": Anatomy.half_tectum,
    "rotated graft": Anatomy.rotated_graft,
    "translocated graft": Anatomy.translocated_graft,
    "compound eye": Anatomy.compound_eye,
}
