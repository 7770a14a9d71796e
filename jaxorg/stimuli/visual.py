"""Stimuli for visual cortex. Orientations run anticlockwise from horizontal, row 0 on top."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxorg.engine import Param, Stimulus, count, hard, param
from jaxorg.parts import Sheet, draw_uniform_noise, evaluate_kernel, wrap_difference


def rotate_coordinates(
    rows: ArrayLike, columns: ArrayLike, orientation: ArrayLike
) -> tuple[Array, Array]:
    """Return displacements along and across a line at `orientation`, in radians."""
    cos, sin = jnp.cos(orientation), jnp.sin(orientation)
    return cos * columns - sin * rows, sin * columns + cos * rows


def make_grating(
    shape: tuple[int, ...], orientation: ArrayLike, frequency: ArrayLike, phase: ArrayLike = 0.0
) -> Float[Array, "*batch rows columns"]:
    """Return a sinusoidal grating.

    Args:
        shape: The image's rows and columns.
        orientation: The orientation of the stripes, in radians.
        frequency: In cycles per cell.
        phase: The cosine's phase at pixel (0, 0), in radians.

    Returns:
        Values between −1 and 1, of shape (rows, columns).
    """
    rows, columns = np.indices(shape, sparse=True)
    return jnp.cos(
        2 * np.pi * frequency * rotate_coordinates(rows, columns, orientation)[1] + phase
    )


class OrientedGaussians(Stimulus):
    """Elongated Gaussians at random positions, combined by their maximum. Defaults suit `GCAL`.

    Args:
        side: The image's rows and columns.
        number: The number of Gaussians in one image.
        length: Their σ along the long axis, in cells.
        width: Their σ along the short axis, in cells.
        reach: Their centres lie within this many cells of the centre, along each axis.
        contrast: Their peak.
        orientation: Their mean orientation, in radians.
        variety: Their orientations lie within `variety` · 90° of `orientation`.
        period: If given, the image repeats after so many cells along each axis, as on a torus.
    """

    side: int = count(64)
    number: int = count(2)
    length: Param = param(4.95, above=0)
    width: Param = param(1.06, above=0)
    reach: Param = param(18.0, low=0)
    contrast: Param = param(1.0, low=0)
    orientation: Param = param(0.0)
    variety: Param = param(1.0, low=0, high=1)
    period: int | None = count(None)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return self.side, self.side

    def sample(self, key: PRNGKeyArray) -> Float[Array, "side side"]:
        """Return one image."""
        return self._render(jax.random.uniform(key, (self.number, 3), minval=-1), 0)

    def _render(self, draws: Float[Array, "number 3"], shift: ArrayLike) -> Array:
        """Draw a Gaussian for each (row, column, angle) in [−1, 1], moved across by `shift`."""
        line, min_squared_distance = np.arange(self.side) - (self.side - 1) / 2, jnp.inf
        for row, column, angle_fraction in draws:
            angle = self.orientation + self.variety * angle_fraction * np.pi / 2
            rows = line - self.reach * row - shift * jnp.cos(angle)
            columns = line - self.reach * column - shift * jnp.sin(angle)
            for row_offsets, column_offsets in itertools.product(
                *map(self._list_copies, (rows, columns))
            ):
                along, across = rotate_coordinates(row_offsets[:, None], column_offsets, angle)
                min_squared_distance = jnp.minimum(
                    min_squared_distance, (along / self.length) ** 2 + (across / self.width) ** 2
                )
        # Beyond this the tails are subnormal numbers, which are slow.
        return self.contrast * jnp.exp(-jnp.minimum(min_squared_distance, 80) / 2)

    def _list_copies(self, offsets: Array) -> list[Array]:
        """Return the offsets from a centre or, with a period, from its two nearest copies."""
        if self.period is None:
            return [offsets]
        return [offsets % self.period, offsets % self.period - self.period]


class MovingGaussians(OrientedGaussians):
    """Clips of parallel elongated Gaussians that move across their long axis, in either direction.

    Args:
        frames: The number of images in a clip, in the order of time.
        speed: The displacement between two frames, in cells.
    """

    frames: int = count(4)
    speed: Param = param(2.0, low=0)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return self.frames, self.side, self.side

    def sample(self, key: PRNGKeyArray) -> Float[Array, "frames side side"]:
        """Return one clip."""
        position_key, direction_key = jax.random.split(key)
        draws = jax.random.uniform(position_key, (self.number, 3), minval=-1)
        velocity = self.speed * jax.random.rademacher(direction_key, (), float)
        shifts = velocity * (np.arange(self.frames) - (self.frames - 1) / 2)
        return jax.vmap(self._render, (None, 0))(draws.at[:, 2].set(draws[0, 2]), shifts)


class NoisyDiscs(Stimulus):
    """A large disc with a blurred edge plus uniform noise, as a model of retinal waves.

    The defaults are those of Stevens et al. 2013 for a retina of 24 cells per unit length.

    Args:
        side: The image's rows and columns.
        radius: The disc's radius, in cells.
        smoothing: The σ of the Gaussian decay outside the disc, in cells.
        reach: The disc's centre lies within this many cells of the image's, along each axis.
        noise: The range of the noise, relative to the disc's brightness.
        contrast: The maximum of disc and noise together.
    """

    side: int = count(64)
    radius: Param = param(24.0, low=0)
    smoothing: Param = param(2.4, above=0)
    reach: Param = param(51.0, low=0)
    noise: Param = param(0.5, low=0)
    contrast: Param = param(1.0, low=0)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return self.side, self.side

    def sample(self, key: PRNGKeyArray) -> Float[Array, "side side"]:
        """Return one image."""
        position_key, noise_key = jax.random.split(key)
        centre = self.reach * jax.random.uniform(position_key, (2, 1), minval=-1)
        rows, columns = np.arange(self.side) - (self.side - 1) / 2 - centre
        distance = jax.nn.relu(jnp.hypot(rows[:, None], columns) - self.radius)
        disc = evaluate_kernel("gaussian", distance**2, self.smoothing)
        noise = self.noise * draw_uniform_noise(noise_key, self.shape)
        return self.contrast * (disc + noise) / (1 + self.noise)


class RetinalWaves(Stimulus):
    """A band of active cells on a torus, at a random position and orientation.

    Args:
        side: The torus's rows and columns.
        length: The band's length, in cells. At 0 the wave is a disc.
        width: The band's width or the disc's diameter, in cells.
    """

    side: int = count(48)
    length: Param = param(40.0, low=0)
    width: Param = param(6.0, above=0)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return self.side, self.side

    def sample(self, key: PRNGKeyArray) -> Float[Array, "side side"]:
        """Return one binary image of a wave."""
        row, column, angle_fraction = jax.random.uniform(key, (3,))
        return self.wave(row, column, np.pi * angle_fraction)

    def wave(self, row: Array, column: Array, orientation: Array) -> Float[Array, "side side"]:
        """Return the wave centred at `row` and `column`, which are fractions of `side`."""
        line, side = jnp.arange(self.side), jnp.asarray(self.side, float)
        rows, columns = (wrap_difference(line - side * centre, side) for centre in (row, column))
        along, across = rotate_coordinates(rows[:, None], columns, orientation)
        length, width = hard((self.length, self.width), "the edge of a wave")
        is_in_band = (abs(along) <= length / 2) & (abs(across) <= width / 2)
        return jnp.where(length > 0, is_in_band, jnp.hypot(along, across) <= width / 2).astype(
            float
        )


class VisualFeatures(Stimulus):
    """(row, column, q cos 2θ, q sin 2θ, ±z): position, orientation and eye, for feature maps.

    Args:
        extent: The side of the square of positions. The sheet's side gives units of unit spacing.
        selectivity: q. Orientation columns form above √2 times
            `theory.feature_maps.compute_conflict_threshold`.
        ocularity: z. Ocular dominance columns form above that threshold itself.
    """

    extent: Param = param(64.0, above=0)
    selectivity: Param = param(6.2, low=0)
    ocularity: Param = param(4.4, low=0)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return (5,)

    def sample(self, key: PRNGKeyArray) -> Float[Array, "5"]:
        """Return one vector with uniform position, orientation and eye."""
        row, column, angle_fraction, eye = jax.random.uniform(key, (4,))
        z = self.selectivity * jnp.exp(2j * np.pi * angle_fraction)
        ocularity = jnp.where(eye < 0.5, -self.ocularity, self.ocularity)
        return jnp.stack([self.extent * row, self.extent * column, z.real, z.imag, ocularity])

    def retinotopic(self, sheet: Sheet) -> Float[Array, "rows columns 5"]:
        """Return initial weights with evenly spaced positions, and zero for the other features."""
        positions = (np.stack(np.indices(sheet.shape), -1) + 0.5) / sheet.shape
        return jnp.pad(self.extent * positions, [(0, 0), (0, 0), (0, 3)])


def make_hexagon(radius: int) -> Float[np.ndarray, "cells 2"]:
    """Return a hexagon of cells one step apart, centred on zero.

    Args:
        radius: The number of steps from the centre to a corner.

    Returns:
        (row, column) coordinates of shape (cells, 2).
    """
    rows, slants = np.indices((2 * radius + 1,) * 2).reshape(2, -1) - radius
    return np.stack([rows * 0.75**0.5, slants + rows / 2], 1)[abs(rows + slants) <= radius]


def make_hexagonal_bars(orientations: ArrayLike) -> Float[np.ndarray, "bars 19"]:
    """Return bars on `make_hexagon(2)`: the seven cells nearest to a line through its centre.

    Args:
        orientations: In radians, of shape (bars,).

    Returns:
        Binary patterns of shape (bars, 19).
    """
    rows, columns = make_hexagon(2).T
    across = np.asarray(rotate_coordinates(rows, columns, np.asarray(orientations)[:, None])[1])
    return 1.0 * (abs(across).argsort(1, stable=True).argsort(1) < 7)
