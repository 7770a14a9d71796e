"""The positions of a cell's synapses and the covariance of its inputs, in arbor radii."""

import abc

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Module, Param, count, derived, param, static
from jaxorg.errors import InputError


class Covariance(Module):
    """The covariance of two input cells, as a function of the displacement between them."""

    @abc.abstractmethod
    def at(self, displacement: Float[Array, "*pairs 2"]) -> Float[Array, "*pairs"]:
        """Return the covariance at each displacement."""


class GaussianCovariance(Covariance):
    """The covariance exp(−s²/(2·width²)) at distance s.

    A layer of all-excitatory cells produces it from white noise.

    Args:
        width: The Gaussian's σ, in arbor radii.
    """

    width: Param = param(1.0, above=0)

    def at(self, displacement: Float[Array, "*pairs axes"]) -> Float[Array, "*pairs"]:
        """Return the Gaussian at each displacement."""
        return jnp.exp(-jnp.sum(displacement**2, -1) / (2 * self.width**2))


class WhiteCovariance(Covariance):
    """Uncorrelated noise: 1 between a cell and itself, otherwise 0."""

    def at(self, displacement: Float[Array, "*pairs 2"]) -> Float[Array, "*pairs"]:
        """Return 1 for each zero displacement, and 0 for the others."""
        return jnp.all(displacement == 0, -1).astype(float)


class TabulatedCovariance(Covariance):
    """A covariance interpolated bilinearly from a table, and 0 outside the table.

    Args:
        table: Values of shape (rows, columns), with zero displacement at the centre.
        spacing: The distance between adjacent entries, in arbor radii.
    """

    table: Param = param(ndim=2, scheduled=False)
    spacing: Param = param(1.0, above=0, scheduled=False)

    def at(self, displacement: Float[Array, "*pairs 2"]) -> Float[Array, "*pairs"]:
        """Return the interpolated table at each displacement."""
        return interpolate_table(self.table, displacement / self.spacing)


def interpolate_table(
    table: Float[Array, "rows columns"], steps: Float[Array, "*points 2"]
) -> Array:
    """Interpolate `table` bilinearly at offsets `steps` from its centre; 0 outside it."""
    coordinates = steps + (jnp.array(table.shape) - 1) / 2
    return map_coordinates(jnp.asarray(table), list(jnp.moveaxis(coordinates, -1, 0)), order=1)


class Arbor(Module):
    """Synapses whose density falls as exp(−|x|²)."""

    @property
    @abc.abstractmethod
    def positions(self) -> Float[Array, "*synapses 2"]:
        """The (row, column) coordinates of each site, in arbor radii."""

    @property
    @abc.abstractmethod
    def shares(self) -> Float[Array, "*synapses"]:
        """The fraction of the cell's input that each site represents. They sum to 1."""


class GridArbor(Arbor):
    """A square grid of sites, weighted by the synaptic density.

    Args:
        side: The number of sites along each axis.
        spacing: The distance between adjacent sites, in arbor radii.
        disc: Whether sites outside the inscribed disc have zero weight.
    """

    side: int = count(25)
    spacing: Param = param(0.2, above=0, scheduled=False)
    disc: bool = static(False)

    @property
    def line(self) -> Float[Array, " side"]:
        """The coordinates along either axis."""
        return self.spacing * (jnp.arange(self.side) - (self.side - 1) / 2)

    @property
    def positions(self) -> Float[Array, "side side 2"]:
        """The (row, column) coordinates of each grid site."""
        return jnp.stack(jnp.meshgrid(self.line, self.line, indexing="ij"), -1)

    @derived
    def shares(self) -> Float[Array, "side side"]:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The synaptic density at each site, normalised to sum to 1."""
        squared_radius = jnp.sum(self.positions**2, -1)
        density = jnp.exp(-squared_radius)
        if self.disc:
            density *= squared_radius <= (self.spacing * self.side / 2) ** 2
        return density / density.sum()


class ScatteredArbor(Arbor):
    """Single synapses at given sites, as in Linsker's own simulations.

    Args:
        sites: Coordinates of shape (synapses, 2), in arbor radii.

    Raises:
        InputError: If `sites` does not have two columns.
    """

    sites: Param = param(ndim=2, scheduled=False)

    def validate(self) -> None:
        """Check that `sites` has two columns."""
        if self.sites.shape[1] != 2:
            raise InputError(f"ScatteredArbor.sites has shape {self.sites.shape}, not (sites, 2).")

    @classmethod
    def drawn(cls, synapses: int, key: PRNGKeyArray) -> "ScatteredArbor":
        """Return an arbor of `synapses` sites sampled from the density."""
        return cls(jax.random.normal(key, (synapses, 2)) / jnp.sqrt(2))

    @property
    def positions(self) -> Float[Array, "synapses 2"]:
        """The coordinates in `sites`."""
        return jnp.asarray(self.sites)

    @property
    def shares(self) -> Float[Array, " synapses"]:
        """Equal fractions that sum to 1."""
        return jnp.full(len(self.sites), 1 / len(self.sites))
