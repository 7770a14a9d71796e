"""Cells at irregular positions with a minimum spacing, as in a retina."""

import functools

import numpy as np
from jaxtyping import Float, Int

from jaxorg.engine import Module, count, static
from jaxorg.errors import InputError
from jaxorg.validation import validate_integer

MAX_CELL_COUNT = 20_000
"""Models on mosaics hold matrices over all pairs of cells, of 1.6 GB each at this count."""
TILE_SIZE = 8
"""Cells are numbered in compact groups of this size, which a CPU reads as one vector."""
PACKING_FRACTION = 0.386
"""The fraction of the outline covered by discs whose diameter is the minimum spacing."""
MAX_EDGE_RATIO = 2.5
"""Delaunay edges longer than this multiple of the median run along the outline, and are omitted."""


class Mosaic(Module):
    """Cells placed at random in an ellipse of length 1, no closer than a minimum spacing.

    Every field is structural, so the positions are constants of a compiled model.

    Args:
        cell_count: The number of cells, from 4 to 20,000.
        aspect_ratio: The ellipse's width, from 0.1 to 1.
        seed: The random seed for the positions.

    Raises:
        InputError: If `cell_count` or `aspect_ratio` is out of range.
    """

    cell_count: int = count(2000, low=4)
    aspect_ratio: float = static(1.0)
    seed: int = count(0, low=0)

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        validate_integer("cell_count", self.cell_count, 4, MAX_CELL_COUNT)
        if not (isinstance(self.aspect_ratio, int | float) and 0.1 <= self.aspect_ratio <= 1):
            raise InputError(f"aspect_ratio is {self.aspect_ratio!r}; it must be from 0.1 to 1.")

    @property
    def positions(self) -> Float[np.ndarray, "cells 2"]:
        """Each cell's coordinates, from 0 to 1 and from 0 to `aspect_ratio`."""
        return _sample_positions(self.cell_count, self.aspect_ratio, self.seed)

    @property
    def relative_positions(self) -> Float[np.ndarray, "cells 2"]:
        """Each cell's coordinates as fractions of the two axes."""
        return self.positions / [1, self.aspect_ratio]

    def find_nearby_tiles(
        self, radius: float
    ) -> tuple[Int[np.ndarray, "cells tiles"], Float[np.ndarray, "cells tiles lanes"]]:
        """Return the tiles that hold each cell's neighbours, and the squared distances to them.

        Tile t is the `TILE_SIZE` cells from index t · `TILE_SIZE`. Every cell within `radius` is
        listed once. Rows are padded with tile 0, and padding has a squared distance of 4.
        """
        from scipy.spatial import KDTree

        tree = KDTree(self.positions)
        rows = [
            np.unique(np.array(tree.query_ball_point(position, radius)) // TILE_SIZE)
            for position in self.positions
        ]
        lengths = np.array(list(map(len, rows)))
        is_listed = np.arange(lengths.max()) < lengths[:, None]
        tiles = np.zeros(is_listed.shape, np.int32)
        tiles[is_listed] = np.concatenate(rows)
        cells = TILE_SIZE * tiles[..., None] + np.arange(TILE_SIZE)
        differences = self.positions.take(cells, 0, mode="clip") - self.positions[:, None, None]
        is_cell = is_listed[..., None] & (cells < self.cell_count)
        return tiles, np.where(is_cell, np.sum(differences**2, -1), 4)

    def list_voronoi_neighbours(self) -> Int[np.ndarray, "cells neighbours"]:
        """Return each cell, then its Voronoi neighbours, padded with the cell's own index."""
        from scipy.spatial import Delaunay

        starts, targets = Delaunay(self.positions).vertex_neighbor_vertices
        sources = np.repeat(np.arange(self.cell_count), np.diff(starts))
        lengths = np.linalg.norm(self.positions[sources] - self.positions[targets], axis=1)
        is_short = lengths <= MAX_EDGE_RATIO * np.median(lengths)
        sources, targets = sources[is_short], targets[is_short]
        columns = 1 + np.arange(len(sources)) - np.searchsorted(sources, sources)
        table = np.repeat(np.arange(self.cell_count, dtype=np.int32)[:, None], columns.max() + 1, 1)
        table[sources, columns] = targets
        return table


@functools.lru_cache(16)
def _sample_positions(cell_count: int, aspect_ratio: float, seed: int) -> np.ndarray:
    """Place cells by random sequential adsorption."""
    from scipy.spatial import KDTree

    rng = np.random.default_rng(seed)
    min_spacing = np.sqrt(PACKING_FRACTION * aspect_ratio / cell_count)
    radii, angles = rng.uniform(size=(2, 20 * cell_count + 1000))
    points = np.sqrt(radii) * np.exp(2j * np.pi * angles)
    candidates = (1 + np.stack([points.real, points.imag], 1)) * [0.5, 0.5 * aspect_ratio]
    tree, is_free = KDTree(candidates), np.ones(len(candidates), bool)
    indices = []
    for index in range(len(candidates)):
        if is_free[index] and len(indices) < cell_count:
            indices.append(index)
            is_free[tree.query_ball_point(candidates[index], min_spacing)] = False
    # About three candidates per cell reach the packing fraction; saturation is at 0.547.
    assert len(indices) == cell_count
    positions = _sort_into_tiles(candidates[indices])
    positions.flags.writeable = False
    return positions


def _sort_into_tiles(positions: np.ndarray) -> np.ndarray:
    """Order `positions` as the leaves of a k-d tree with `TILE_SIZE` points in each."""
    if len(positions) <= TILE_SIZE:
        return positions
    positions = positions[np.argsort(positions[:, np.ptp(positions, axis=0).argmax()])]
    split = TILE_SIZE * -(-len(positions) // (2 * TILE_SIZE))
    return np.concatenate([_sort_into_tiles(half) for half in np.split(positions, [split])])
