"""Maps from chemical affinity: alone, with activity, and with competition."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Dynamics, Model, Param, Stimulus, count, derived, hard, param
from jaxorg.models.retinotopy.anatomy import Anatomy
from jaxorg.models.retinotopy.projection import RetinotectalModel, SynapticProjection, Terminals
from jaxorg.parts import Sheet, Weights, compute_squared_length, draw_uniform_noise
from jaxorg.parts.stencils import list_offsets_within, sum_stencil


class SperryAddresses(Dynamics[Terminals], RetinotectalModel[Terminals]):
    """Each fibre moves to the site x* whose label matches its own, independently of the others.

        dx/dt = x* − x

    A reconstruction of Sperry's 1963 hypothesis in its rigid form, as the control that can neither
    expand nor compress. The match is a hard choice, so gradients through addresses are refused.

    Args:
        anatomy: The retina and the tectum, after any surgery.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.SperryAddresses(jo.models.Anatomy.intact(20, 20).half_retina())
        >>> bool(model.terminals(jo.run(model, steps=200, key=0).state).max() < 0.5)
        True
    """

    def init(self, key: PRNGKeyArray, stimulus: None) -> Terminals:
        """Return the initial state."""
        return self.draw_terminals(key, self.anatomy.fibres.size)

    def drift(self, state: Terminals, x: None) -> Terminals:
        """Return the time derivative of the state."""
        addresses = hard(self.anatomy.addresses, "the best-matching site")
        return Terminals(self.anatomy.find_best_match(addresses) - state.places)

    def terminals(self, state: Terminals) -> Float[Array, "fibres axes"]:
        """Return the centre of each fibre's terminals, in fractions of the intact tectum."""
        return state.places

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Anatomy.intact(5, 5)), None)]


class WhitelawCowan(SynapticProjection[Weights]):
    """Hebbian growth in proportion to a graded adhesion.

        Δsᵢⱼ = rate · (cᵢⱼ Σ rᵢ tⱼ − decay · ⟨tⱼ⟩),    cᵢⱼ = 1 + gradient · addressᵢ · labelⱼ

    One step is an epoch over all spots r of retinal activity; t is sᵀr averaged over neighbours.
    Weights below `floor` are set to 0, and each site, then each fibre, is scaled to mean 1.

    A reconstruction of Whitelaw & Cowan 1981. The floor is a hard choice, so gradients are refused.

    Args:
        gradient: The slope of the adhesion; at 0 the adhesion is uniform.
        spot: The radius of a spot of retinal activity, in cells. At 0 each cell fires alone.
        rate: The learning rate.
        decay: The weight of the decay term, which is proportional to a site's mean activity.
        floor: The weight at or below which a synapse is set to 0.
        noise: The half-width of the uniform initial weights around s = 1.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.WhitelawCowan(jo.models.Anatomy.intact(20, 20))
        >>> jo.measures.map_order(model.net(jo.run(model, steps=2000, key=0).state)) > 0.9
        True
    """

    gradient: Param = param(1.0, low=0)
    spot: int = count(1, low=0)
    rate: Param = param(0.05, low=0)
    decay: Param = param(0.1, low=0)
    floor: Param = param(1e-5, low=0)
    noise: Param = param(0.01, low=0, below=1)

    @derived
    def adhesion(self) -> Float[Array, "sites fibres"]:
        """c, the adhesion between each site and each fibre."""
        return 1 + self.gradient * self.anatomy.labels @ self.anatomy.addresses.T

    def init(self, key: PRNGKeyArray, stimulus: None) -> Weights:
        """Return the initial state."""
        return Weights(1 + self.noise * (2 * draw_uniform_noise(key, self.adhesion.shape) - 1))

    def step(self, state: Weights, x: None, key: PRNGKeyArray) -> Weights:
        """Return the state after one step."""
        fibres, sites = self.anatomy.fibres.shape, self.anatomy.sites.shape
        spot_sizes = _sum_over_spots(jnp.ones((1, self.anatomy.fibres.size)), fibres, self.spot)
        drive = _sum_over_spots(state.weights, fibres, self.spot) / spot_sizes
        tectal = (
            _sum_over_spots(drive.T, sites, 1)
            / _sum_over_spots(jnp.ones((1, len(drive))), sites, 1)
        ).T
        hebb = _sum_over_spots(tectal / spot_sizes, fibres, self.spot)
        change = self.adhesion * hebb - self.decay * tectal.mean(1, keepdims=True)
        weights = state.weights + self.rate * change
        weights = jnp.where(hard(weights - self.floor, "pruning") > 0, weights, 0)
        for axis in (1, 0):
            weights /= jnp.maximum(weights.mean(axis, keepdims=True), 1e-12)
        return Weights(weights)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Anatomy.intact(6, 7)), None)]


def _sum_over_spots(rows: Float[Array, "rows cells"], shape: tuple[int, ...], radius: int) -> Array:
    """Return the sum over each cell and those within `radius`, on an open sheet of `shape`."""
    spot = [np.zeros(len(shape), int), *list_offsets_within(radius, len(shape))]
    return sum_stencil(rows.reshape(-1, *shape), spot, [False] * len(shape)).reshape(rows.shape)


class FraserAdhesion(RetinotectalModel[Terminals]):
    """Arbors move to lower an adhesive energy.

        E = Σ_pairs G(x − x′) [1 − affinity · K(ρ − ρ′)] + gradient · Σ |label at x − address|²
            − density · Σ ∫_tectum G(x − u) du

    The terms are competition, the affinity of retinal neighbours in one eye, positional gradients
    and adhesion to the tectum. In one step each fibre in turn attempts a move of a randomly
    selected scale.

    A reconstruction of Fraser 1985. Accepting a move is a hard choice, so gradients are refused.

    Args:
        affinity: The reduction in competition between retinal neighbours of the same eye.
        gradient: The weight of the mismatch between a fibre's address and the tectal label.
        eyes: The number of retinas. The fibres are ordered by eye.
        arbor: The σ of the Gaussian G, as a fraction of the intact tectum's side.
        neighbourhood: The σ of the Gaussian K, as a fraction of the intact retina's side.
        moves: The standard deviations of the proposed moves, shape (scales,), as fractions of the
            intact tectum's side. Each is selected with equal probability.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.FraserAdhesion(jo.models.Anatomy.intact((6, 6), (6, 6)), eyes=2)
        >>> model.terminals(jo.run(model, steps=10, key=0).state).shape
        (72, 2)
    """

    affinity: Param = param(0.5, low=0)
    gradient: Param = param(5.0, low=0)
    eyes: int = count(1)
    arbor: Param = param(0.05, above=0)
    neighbourhood: Param = param(0.2, above=0)
    moves: Param = param((0.2, 0.02), above=0, ndim=1)

    @derived
    def rivalry(self) -> Float[Array, "fibres fibres"]:
        """1 − affinity · K for each pair of fibres, with a zero diagonal."""
        cells = Sheet(self.anatomy.fibres.shape).positions / self.anatomy.retina.shape
        similarity = _evaluate_gaussian(jnp.asarray(cells[:, None] - cells), self.neighbourhood)
        similarity = jnp.kron(jnp.eye(self.eyes), similarity)
        return (1 - self.affinity * similarity) * (1 - jnp.eye(len(similarity)))

    def compute_tectal_energy(self, places: Float[Array, "fibres axes"]) -> Float[Array, " fibres"]:
        """Return each fibre's energy terms that do not depend on other fibres."""
        anatomy, site = self.anatomy, self.anatomy.find_site(places)
        offset = (places - jnp.asarray(anatomy.places)[site]) * anatomy.arrows[site, None]
        error = anatomy.labels[site] + offset - jnp.tile(anatomy.addresses, (self.eyes, 1))
        inside_fraction = ndtr((anatomy.extent - places) / self.arbor) - ndtr(-places / self.arbor)
        contact = jnp.prod(inside_fraction * self.arbor * (2 * np.pi) ** 0.5 / anatomy.extent, -1)
        return self.gradient * jnp.sum(error**2, -1) - len(places) * contact

    def energy(self, state: Terminals) -> Float[Array, ""]:
        """Return the energy E of `state`."""
        overlap = _evaluate_gaussian(state.places[:, None] - state.places, self.arbor)
        return jnp.sum(overlap * self.rivalry) / 2 + self.compute_tectal_energy(state.places).sum()

    def init(self, key: PRNGKeyArray, stimulus: None) -> Terminals:
        """Return the initial state."""
        return self.draw_terminals(key, self.eyes * self.anatomy.fibres.size)

    def step(self, state: Terminals, x: None, key: PRNGKeyArray) -> Terminals:
        """Return the state after one step."""
        current, (size_key, move_key) = state.places, jax.random.split(key)
        size = jax.random.choice(size_key, self.moves, (len(current), 1))
        proposed = jnp.clip(
            current + size * jax.random.normal(move_key, current.shape), 0, self.anatomy.extent
        )

        def attempt_move(positions: Array, move: tuple[Array, ...]) -> tuple[Array, None]:
            fibre, current_position, proposed_position, rivalry, cost = move
            overlap_change = _evaluate_gaussian(
                positions - proposed_position, self.arbor
            ) - _evaluate_gaussian(positions - current_position, self.arbor)
            is_accepted = hard(cost + jnp.sum(rivalry * overlap_change), "accepting a move") < 0
            return positions.at[fibre].set(
                jnp.where(is_accepted, proposed_position, current_position)
            ), None

        cost = self.compute_tectal_energy(proposed) - self.compute_tectal_energy(current)
        moves = jnp.arange(len(current)), current, proposed, self.rivalry, cost
        return Terminals(jax.lax.scan(attempt_move, current, moves)[0])

    def terminals(self, state: Terminals) -> Float[Array, "fibres axes"]:
        """Return the centre of each fibre's terminals, in fractions of the intact tectum."""
        return state.places

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Anatomy.intact((3, 3), (4, 4)), eyes=2), None)]


def _evaluate_gaussian(
    offsets: Float[Array, "*batch axes"], width: Array
) -> Float[Array, "*batch"]:
    return jnp.exp(compute_squared_length(offsets) * (-0.5 / width**2))
