"""Populations of operated animals, and their maps as points."""

from functools import partial
from typing import Any

import jax
import numpy as np
from matplotlib.axes import Axes

import jaxorg as jo

CHAINS = jo.models.Anatomy.intact(40, 80)


def develop_population(
    model: Any, anatomy: Any, steps: int, seeds: range, adult_states: Any = None
) -> jo.Result:
    """One run for each seed, stacked. `adult_states` holds each run's state before surgery."""
    return _develop_population(model, anatomy, steps, np.array(seeds, np.int32), adult_states)


@partial(jax.jit, static_argnums=2)
def _develop_population(
    model: Any, anatomy: Any, steps: int, seeds: Any, adult_states: Any
) -> jo.Result:
    def develop_animal(seed_and_state: tuple[Any, Any]) -> jo.Result:
        key = jax.random.key(seed_and_state[0])
        return jo.models.regenerate(model, anatomy, steps=steps, key=key, before=seed_and_state[1])

    return jax.lax.map(develop_animal, (seeds, adult_states))


@jax.jit
def _compute_terminals(result: jo.Result) -> jax.Array:
    return jax.vmap(lambda model, state: model.terminals(state))(result.model, result.state)


def compute_terminal_positions(result: jo.Result) -> np.ndarray:
    """Each fibre's position along the tectum's first axis: (seeds, fibres)."""
    return np.asarray(_compute_terminals(result))[..., 0]


def compute_polarity(positions: Any) -> np.ndarray:
    """The rank correlation of each seed's chain."""
    return np.array([jo.measures.map_polarity(row[:, None])[0] for row in np.asarray(positions)])


def plot_chain(axes: Axes, positions: Any, **style: Any) -> None:
    """A chain's terminals against retinal position."""
    axes.plot((np.arange(len(positions)) + 0.5) / len(positions), positions, ".", **style)
    axes.set(xlim=(0, 1), ylim=(-0.02, 1.02), xlabel="retinal position", ylabel="tectal position")
