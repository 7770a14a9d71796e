"""Gierer's model: terminals descend a chemical potential, and crowding raises it."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxorg.backend import argmin, gather_rows
from jaxorg.engine import Model, Param, State, Stimulus, count, hard, param
from jaxorg.models.retinotopy.mouse import MouseAnatomy, RetinocollicularModel
from jaxorg.parts import draw_uniform_noise


class TerminalCells(State):
    """The state of `Gierer`.

    Attributes:
        targets: The collicular cell of each terminal. Shape (terminals, axons).
        compensation: c minus its mean, on which no move depends. Shape (targets,).
        is_isl2: Whether each ganglion cell is Isl2-positive. Shape (axons,).
    """

    targets: Int[Array, "terminals axons"]
    compensation: Float[Array, " targets"]
    is_isl2: Bool[Array, " axons"]


class Gierer(RetinocollicularModel[TerminalCells]):
    """Each terminal moves to the lowest potential among its cell and that cell's neighbours.

        p = R_A L_A − R_B L_B + c_j        dc_j/dt = growth_rate · m_j − decay_rate · c_j

    R is an axon's receptor, L a collicular cell's ligand, and m_j the number of terminals on cell
    j. A step is one epoch and one unit of time, with as many samples as there are terminals. The
    published run has 10,000 epochs.

    Gierer 1983, Proc R Soc B 218:77, in the two-dimensional form of Hjorth et al. 2015. They sample
    one terminal at a time. Here every axon samples one of its terminals at once, and c is updated
    after each such round. Moves are hard choices, so gradients are refused.

    Args:
        anatomy: The retina and the colliculus.
        terminal_count: The number of terminals of each axon. They start on random cells.
        growth_rate: The rise of c per terminal and epoch.
        decay_rate: The decay of c per epoch. The default is recalled from the paper of 2015, whose
            code has 0.

    Examples:
        >>> import jaxorg as jo
        >>> model = jo.models.Gierer(jo.models.MouseAnatomy.from_genotype("wild type", 100))
        >>> model.count_synapses(jo.run(model, steps=50, key=0).state).sum().item()
        1600
    """

    terminal_count: int = count(16)
    growth_rate: Param = param(0.005, low=0)
    decay_rate: Param = param(0.1, low=0, high=1)

    def init(self, key: PRNGKeyArray, stimulus: None) -> TerminalCells:
        """Return the initial state."""
        anatomy, (isl2_key, target_key) = self.anatomy, jax.random.split(key)
        shape = self.terminal_count, anatomy.retina.cell_count
        target_count = anatomy.colliculus.cell_count
        targets = jax.random.randint(target_key, shape, 0, target_count, jnp.int32)
        return TerminalCells(targets, jnp.zeros(target_count), anatomy.draw_isl2_cells(isl2_key))

    def step(self, state: TerminalCells, x: None, key: PRNGKeyArray) -> TerminalCells:
        """Return the state after one epoch."""
        neighbours = jnp.asarray(self.anatomy.colliculus.list_voronoi_neighbours())
        epha, ephb = self.anatomy.compute_receptors(state.is_isl2)[..., None]
        ephrin_a, ephrin_b = (gather_rows(x, neighbours) for x in self.anatomy.compute_ligands())
        terminals = np.arange(self.terminal_count)[:, None]

        def run_round(carry: tuple, sampled: Array) -> tuple[tuple, None]:
            targets, counts, compensation = carry
            is_sampled = terminals == sampled
            old = jnp.where(is_sampled, targets, 0).sum(0, dtype=targets.dtype)
            potential = (
                epha * gather_rows(ephrin_a, old)
                - ephb * gather_rows(ephrin_b, old)
                + gather_rows(gather_rows(compensation, neighbours), old)
            )
            choice = argmin(hard(potential, "a terminal's move"))
            new = gather_rows(neighbours.ravel(), old * neighbours.shape[1] + choice)
            counts = counts.at[old].add(-1).at[new].add(1)
            # With the mean of c included, float32 would lose these increments if c did not decay.
            excess = counts - targets.size / len(counts)
            drift = self.growth_rate * excess - self.decay_rate * compensation
            compensation += drift / self.terminal_count
            return (jnp.where(is_sampled, new, targets), counts, compensation), None

        samples = (draw_uniform_noise(key, state.targets.shape) * self.terminal_count).astype(int)
        counts = jnp.bincount(state.targets.ravel(), length=len(neighbours))
        carry = state.targets, counts, state.compensation
        (targets, _, compensation), _ = jax.lax.scan(run_round, carry, samples)
        return TerminalCells(targets, compensation, state.is_isl2)

    def count_synapses(self, state: TerminalCells) -> Int[Array, "axons targets"]:
        """Return the number of terminals of each axon on each collicular cell."""
        shape = self.anatomy.retina.cell_count, self.anatomy.colliculus.cell_count
        return jnp.zeros(shape, int).at[np.arange(shape[0]), state.targets].add(1)

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        return [(cls(MouseAnatomy.from_genotype("Isl2-EphA3 ki/+", 12), 3, 0.05), None)]
