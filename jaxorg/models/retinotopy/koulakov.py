"""Koulakov's model: synapses are added and removed at random, as one energy favours.

About 1% of proposals are accepted. A batch of them is therefore evaluated together, and a loop
visits only the accepted ones, in order, and corrects the energies of those that follow.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxorg.backend import gather_rows
from jaxorg.engine import Model, Param, State, Stimulus, count, derived, hard, param, static
from jaxorg.errors import InputError
from jaxorg.models.retinotopy.mouse import MouseAnatomy, RetinocollicularModel
from jaxorg.models.retinotopy.synapse_table import SynapseTable
from jaxorg.parts import draw_uniform_noise, evaluate_kernel

REFERENCE_CELL_COUNT = 10_000
"""Coupling between collicular cells is scaled to be independent of their number."""


class SynapseCounts(State):
    """The state of `Koulakov`.

    Attributes:
        weights: W, the number of synapses between each pair of cells. Shape (axons, targets).
        is_isl2: Whether each ganglion cell is Isl2-positive. Shape (axons,).
    """

    weights: Float[Array, "axons targets"]
    is_isl2: Bool[Array, " axons"]


class _Constants(NamedTuple):
    """What a step does not change. `receptors` holds α R_A and −β R_B."""

    receptors: Float[Array, "2 axons"]
    ligands: Float[Array, "2 targets"]
    correlation: Float[Array, "axons axons"]
    tiles: Int[np.ndarray, "targets tiles"]
    coupling: Float[Array, "targets tiles lanes"]


class _Proposals(NamedTuple):
    """A batch of proposals. The sums omit the proposed synapse itself.

    Attributes:
        slots: For a removal, the synapse's index in `SynapseTable.pairs`.
        is_pending: Whether the proposal is valid, and later than the last accepted one.
    """

    slots: Int[Array, " proposals"]
    is_pending: Bool[Array, " proposals"]
    axon_totals: Float[Array, " proposals"]
    target_totals: Float[Array, " proposals"]
    activity: Float[Array, " proposals"]


class Koulakov(RetinocollicularModel[SynapseCounts]):
    """Chemoaffinity, competition and correlated activity, as terms of one energy.

        E = Σ W_ij (α R_A L_A − β R_B L_B) + Σ (n_i² − A √n_i) + Σ m_j² + E_act
        adding (i, j):  ΔE_act = −γ (s Σ_{k≠j} U_jk (CW)_ik + (CW)_ij + W_ij + 1)

    W counts synapses, and starts at zero; n and m are its retinal and collicular totals. R is a
    receptor and L a ligand. C falls exponentially with retinal distance, U is a Gaussian of
    collicular distance, and s is 10⁴ over the number of collicular cells. An iteration proposes one
    random addition, and then the removal of one random synapse. Each is accepted with probability
    1/(1 + exp(ΔE/temperature)). The published run has 2·10⁷ iterations: 10 steps by default.

    Triplett et al. 2011, PNAS 108:19060, with the parameters of Hjorth et al. 2015. Every ΔE is
    exact. The one departure is that a batch draws its removals from the synapses that exist when it
    begins. Acceptance is a hard choice, so gradients are refused.

    Args:
        anatomy: The retina and the colliculus.
        activity_strength: γ.
        epha_strength: α.
        ephb_strength: β.
        competition_strength: A, which makes an axon with few synapses seek more.
        correlation_length: The length constant of C, in retinal diameters.
        interaction_width: The σ of U, in collicular lengths.
        temperature: The scale of ΔE in the acceptance probability.
        interaction_radius: The distance beyond which U is 0. It is structural.
        iteration_count: The number of iterations in a step; a multiple of `batch_size`.
        batch_size: The number of iterations whose proposals are drawn together.
        max_synapses_per_cell: The capacity of the list of synapses, per cell of the larger
            structure. A run that fills it is reported as diverged; the defaults need under 30.

    Raises:
        InputError: If `iteration_count` is not a multiple of `batch_size`, or
            `interaction_radius` is outside (0, 1].

    Examples:
        >>> import jaxorg as jo
        >>> mouse = jo.models.MouseAnatomy.from_genotype("wild type", 100)
        >>> state = jo.run(jo.models.Koulakov(mouse, iteration_count=50_000), steps=1, key=0).state
        >>> bool(20 < state.weights.sum(1).mean() < 30)
        True
    """

    activity_strength: Param = param(0.00625, low=0)
    epha_strength: Param = param(90.0, low=0)
    ephb_strength: Param = param(135.0, low=0)
    competition_strength: Param = param(500.0, low=0)
    correlation_length: Param = param(0.11, above=0)
    interaction_width: Param = param(0.03, above=0)
    temperature: Param = param(0.25, above=0)
    interaction_radius: float = static(0.12)
    iteration_count: int = count(2_000_000)
    batch_size: int = count(125)
    max_synapses_per_cell: int = count(64)

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if self.iteration_count % self.batch_size:
            raise InputError(
                f"iteration_count is {self.iteration_count}; it must be a multiple of batch_size, "
                f"{self.batch_size}."
            )
        radius = self.interaction_radius
        if not (isinstance(radius, int | float) and 0 < radius <= 1):
            raise InputError(f"interaction_radius is {radius!r}; it must lie in (0, 1].")

    @derived
    def correlation(self) -> Float[Array, "axons axons"]:
        """C, the correlation between the activities of each pair of ganglion cells."""
        x, y = jax.lax.optimization_barrier(jnp.asarray(self.anatomy.retina.positions.T))
        squared = (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2
        return evaluate_kernel("exponential", squared / self.correlation_length**2, 1.0)

    def init(self, key: PRNGKeyArray, stimulus: None) -> SynapseCounts:
        """Return the initial state."""
        shape = self.anatomy.retina.cell_count, self.anatomy.colliculus.cell_count
        return SynapseCounts(jnp.zeros(shape), self.anatomy.draw_isl2_cells(key))

    def step(self, state: SynapseCounts, x: None, key: PRNGKeyArray) -> SynapseCounts:
        """Return the state after `iteration_count` iterations."""
        correlation, model = hard((self.correlation, self), "a synapse's acceptance")
        receptors = model.anatomy.compute_receptors(state.is_isl2)
        receptors *= jnp.stack([model.epha_strength, -model.ephb_strength])[:, None]
        constants = _Constants(
            receptors, model.anatomy.compute_ligands(), correlation, *model._tabulate_coupling()
        )
        capacity = self.max_synapses_per_cell * max(state.weights.shape)
        table, _ = jax.lax.scan(
            lambda table, key: (model._run_batch(table, constants, key), None),
            SynapseTable.from_weights(state.weights, correlation, capacity),
            jax.random.split(key, self.iteration_count // self.batch_size),
        )
        weights = jnp.where(table.max_length <= capacity, table.weights, jnp.nan)
        return SynapseCounts(weights, state.is_isl2)

    def _run_batch(
        self, table: SynapseTable, constants: _Constants, key: PRNGKeyArray
    ) -> SynapseTable:
        """Return `table` after `batch_size` iterations. Odd proposals are the removals."""
        order = np.arange(2 * self.batch_size, dtype=np.int32)
        is_removal, (axon_count, target_count) = order % 2 == 1, table.weights.shape
        first, second, acceptance = draw_uniform_noise(key, (3, len(order)))
        slots = (first * table.length).astype(jnp.int32)
        new_axons, new_targets = first * axon_count, second * target_count
        new_pairs = new_axons.astype(jnp.int32) * target_count + new_targets.astype(jnp.int32)
        pairs = jnp.where(is_removal, gather_rows(table.pairs, slots), new_pairs)
        axons, targets = jnp.divmod(pairs, target_count)
        x, y = jnp.asarray(self.anatomy.colliculus.positions.T)[:, targets]
        chemical = jnp.sum(constants.receptors[:, axons] * constants.ligands[:, targets], 0)
        max_energy = self.temperature * jnp.log((1 - acceptance) / acceptance)

        def find_next_event(proposals: _Proposals) -> Array:
            energy = chemical + self._compute_interaction_energy(proposals)
            is_accepted = jnp.where(is_removal, -energy, energy) < max_energy
            return jnp.where(proposals.is_pending & is_accepted, order, len(order)).min()

        def apply_event(carry: tuple[Array, _Proposals, SynapseTable]) -> tuple:
            event, proposals, table = carry
            axon, target, slot = axons[event], targets[event], proposals.slots[event]
            is_removed, correlation = event % 2 == 1, constants.correlation[axon]
            sign = jnp.where(is_removed, -1, 1).astype(correlation.dtype)
            coupling = self._compute_coupling((x - x[event]) ** 2 + (y - y[event]) ** 2)
            activity = gather_rows(correlation, axons) * coupling + (pairs == pairs[event])
            is_void = is_removed & is_removal & (proposals.slots == slot)
            is_moved = is_removed & (proposals.slots == table.length - 1)
            proposals = _Proposals(
                jnp.where(is_moved, slot, proposals.slots),
                proposals.is_pending & (order > event) & ~is_void,
                proposals.axon_totals + sign * (axons == axon),
                proposals.target_totals + sign * (targets == target),
                proposals.activity + sign * activity,
            )
            table = table.apply_change(axon, target, sign, slot, correlation)
            return find_next_event(proposals), proposals, table

        activity = table.sum_correlated_input(axons, targets, constants.tiles, constants.coupling)
        proposals = _Proposals(
            slots,
            ~is_removal | (table.length > 0),
            gather_rows(table.axon_totals, axons) - is_removal,
            gather_rows(table.target_totals, targets) - is_removal,
            activity + gather_rows(table.weights.ravel(), pairs) - 2 * is_removal,
        )
        carry = find_next_event(proposals), proposals, table
        return jax.lax.while_loop(lambda carry: carry[0] < len(order), apply_event, carry)[2]

    def _compute_coupling(self, squared_distance: Array) -> Array:
        """Return the weight of CW in ΔE_act: s U between collicular cells, and 1 within one."""
        gaussian = evaluate_kernel("gaussian", squared_distance / self.interaction_width**2, 1.0)
        gaussian *= REFERENCE_CELL_COUNT / self.anatomy.colliculus.cell_count
        is_in_range = squared_distance <= self.interaction_radius**2
        return jnp.where(squared_distance == 0, 1, gaussian * is_in_range)

    def _tabulate_coupling(self) -> tuple[np.ndarray, Array]:
        """Return each collicular cell's nearby tiles, and its coupling to the cells in them."""
        tiles, squared = self.anatomy.colliculus.find_nearby_tiles(self.interaction_radius)
        # The barrier keeps XLA's slow interpreter from evaluating the table while compiling.
        squared = jax.lax.optimization_barrier(jnp.asarray(squared))
        return tiles, self._compute_coupling(squared)

    def _compute_interaction_energy(self, proposals: _Proposals) -> Array:
        """Return the terms of competition and activity in the ΔE of adding each synapse."""
        n, m = proposals.axon_totals, proposals.target_totals
        root_increment = 1 / (jnp.sqrt(n + 1) + jnp.sqrt(n))
        competition = 2 * (n + m + 1) - self.competition_strength * root_increment
        return competition - self.activity_strength * (proposals.activity + 1)

    def count_synapses(self, state: SynapseCounts) -> Float[Array, "axons targets"]:
        """Return the number of synapses of each axon on each collicular cell."""
        return state.weights

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        mouse = MouseAnatomy.from_genotype("Isl2-EphA3 ki/+", 12)
        return [(cls(mouse, interaction_radius=0.3, iteration_count=40, batch_size=5), None)]
