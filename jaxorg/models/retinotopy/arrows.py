"""Fibres that sort themselves by comparing their retinal positions."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxorg.engine import Dynamics, Model, Param, State, Stimulus, count, derived, hard, param
from jaxorg.errors import InputError
from jaxorg.models.retinotopy.anatomy import Anatomy
from jaxorg.models.retinotopy.projection import RetinotectalModel, Terminals
from jaxorg.parts import draw_uniform_noise, unit_length


class Occupants(State):
    """The state of `ArrowModel`.

    Attributes:
        fibres: The index of the fibre at each site. An index beyond the last fibre marks an empty
            site. Shape (sites,).
    """

    fibres: Int[Array, " sites"]


class ArrowModel(RetinotectalModel[Occupants]):
    """Neighbouring fibres swap sites when their retinal order opposes the tectum's local arrow.

    A site holds at most one fibre. Each step pairs the sites along a random axis, and a pair reads
    the arrow of its first site.

    A reconstruction of Hope, Hammond & Gaze 1976. Swaps are hard choices, so gradients are refused.

    Args:
        wander: The probability that a fibre moves into an empty site with which it is paired.

    Raises:
        InputError: If `anatomy` has more fibres than sites.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.ArrowModel(jo.models.Anatomy.intact(6, 6))
        >>> jo.run(model, steps=100, key=0).state.fibres.tolist()
        [0, 1, 2, 3, 4, 5]
    """

    wander: Param = param(0.5, low=0, high=1)

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        fibres, sites = self.anatomy.fibres.size, self.anatomy.sites.size
        if fibres > sites:
            raise InputError(f"ArrowModel needs a site for each of {fibres} fibres, not {sites}.")

    def init(self, key: PRNGKeyArray, stimulus: None) -> Occupants:
        """Return the initial state."""
        return Occupants(jax.random.permutation(key, self.anatomy.sites.size))

    def step(self, state: Occupants, x: None, key: PRNGKeyArray) -> Occupants:
        """Return the state after one step."""
        anatomy, occupants = self.anatomy, state.fibres
        addresses, wander = hard((anatomy.addresses, self.wander), "a swap")
        random_values = draw_uniform_noise(key, (len(occupants) + 1,))
        pairing = (random_values[-1] * 2 * anatomy.sites.ndim).astype(int)
        partner, site = (
            jnp.asarray(_list_pairings(anatomy.sites.shape))[pairing],
            np.arange(len(occupants)),
        )
        first_site, partner_occupants = jnp.minimum(site, partner), occupants[partner]
        address_difference = (
            addresses[partner_occupants, pairing // 2] - addresses[occupants, pairing // 2]
        )
        is_opposed = address_difference * (partner - site) * anatomy.arrows[first_site] < 0
        is_pair_occupied = jnp.maximum(occupants, partner_occupants) < anatomy.fibres.size
        return Occupants(
            jnp.where(
                jnp.where(is_pair_occupied, is_opposed, random_values[first_site] < wander),
                partner_occupants,
                occupants,
            )
        )

    def terminals(self, state: Occupants) -> Float[Array, "fibres axes"]:
        """Return the centre of each fibre's terminals, in fractions of the intact tectum."""
        sites = jnp.argsort(state.fibres)[: self.anatomy.fibres.size]
        return jnp.asarray(self.anatomy.places)[sites]

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Anatomy.intact((3, 3), (5, 4)).rotated_graft()), None)]


def _list_pairings(shape: tuple[int, ...]) -> Int[np.ndarray, "pairings sites"]:
    """Return each site's partner, in two pairings per axis. An unpaired site is its own partner."""
    take_partners = partial(np.take, np.arange(np.prod(shape)).reshape(shape), mode="clip")
    return np.array(
        [
            take_partners(((np.arange(side) + parity) ^ 1) - parity, axis).ravel()
            for axis, side in enumerate(shape)
            for parity in (0, 1)
        ]
    )


class BranchArrow(Dynamics[Terminals], RetinotectalModel[Terminals]):
    """The extended branch-arrow model: sorting, repulsion, cohesion and weak chemoaffinity.

        dx/dt = sorting · ⟨arrow · sign(ρ − ρ′) + direction of (x − x′)⟩ + (axon's mean − x)
                + pull · (x* − x) + a repulsion from the edges

    The mean ⟨⟩ is over other axons' branches, weighted by their overlap [1 − |x − x′|/reach]₊. ρ is
    a fibre's address, and x* the site that matches it best.

    A reconstruction of Overton & Arbib 1982. The signs are hard choices, so gradients are refused.

    Args:
        branches: The number of branches of each axon.
        pull: The strength of the attraction to the matching label. It trades expansion against
            following a graft.
        sorting: The strength of the sorting and repulsion between branches of different axons.
        reach: The range of that interaction, as a fraction of the intact tectum's side.
        anatomy: The retina and the tectum, after any surgery.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.BranchArrow(jo.models.Anatomy.intact(20, 40))
        >>> jo.measures.map_folds(model.terminals(jo.run(model, steps=500, key=0).state))
        0.0
    """

    branches: int = count(4)
    pull: Param = param(0.5, low=0)
    sorting: Param = param(0.1, low=0)
    reach: Param = param(0.1, above=0)

    @derived
    def targets(self) -> Float[Array, "fibres axes"]:
        """x*, the position of the best-matching site of each fibre."""
        return self.anatomy.find_best_match(hard(self.anatomy.addresses, "the best-matching site"))

    def init(self, key: PRNGKeyArray, stimulus: None) -> Terminals:
        """Return the initial state."""
        return self.draw_terminals(key, self.branches, self.anatomy.fibres.size)

    def drift(self, state: Terminals, x: None) -> Terminals:
        """Return the time derivative of the state."""
        anatomy, positions = self.anatomy, state.places
        differences = positions[:, :, None, None] - positions
        order = jnp.sign(anatomy.addresses[:, None] - anatomy.addresses)[:, None]
        directions = unit_length(differences) if anatomy.sites.ndim > 1 else jnp.sign(differences)
        other_axon_mask = 1 - np.eye(anatomy.fibres.size)[:, None, :, None]
        distance = jnp.sum(differences * directions, -1, keepdims=True)
        overlap = jax.nn.relu(1 - distance / self.reach) * other_axon_mask
        arrow = anatomy.arrows[anatomy.find_site(hard(positions, "which branch lies ahead"))]
        interaction = jnp.sum(overlap * (arrow[..., None, None, None] * order + directions), (2, 3))
        interaction /= jnp.maximum(overlap.sum((2, 3)), 1e-9)
        boundary_force = jax.nn.relu(1 - 20 * positions) - jax.nn.relu(
            1 - 20 * (anatomy.extent - positions)
        )
        cohesion, attraction = positions.mean(0) - positions, self.targets - positions
        return Terminals(
            self.sorting * interaction + cohesion + self.pull * attraction + 0.2 * boundary_force
        )

    def constrain(self, state: Terminals) -> Terminals:
        """Return the state with the positions clipped to the tectum."""
        return Terminals(jnp.clip(state.places, 0, self.anatomy.extent))

    def terminals(self, state: Terminals) -> Float[Array, "fibres axes"]:
        """Return the centre of each fibre's terminals, in fractions of the intact tectum."""
        return state.places.mean(0)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(Anatomy.intact((3, 3), (4, 4)), branches=2, reach=0.3), None)]
