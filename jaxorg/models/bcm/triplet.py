"""Spike-timing-dependent plasticity by pairs and triplets of spikes."""

from typing import Literal

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import Model, Param, State, Stimulus, param, static
from jaxorg.errors import InputError
from jaxorg.stimuli import PoissonSpikes, merge_spike_trains


class TripletState(State):
    """The state of `TripletSTDP`.

    Attributes:
        weight_change: The sum of all changes, as a fraction of the initial weight.
        traces: r₁, r₂, o₁ and o₂ just after the last spike. Shape (4,).
        time: The time of the last spike, in ms.
    """

    weight_change: Float[Array, ""]
    traces: Float[Array, " 4"]
    time: Float[Array, ""]


class TripletSTDP(Model[TripletState]):
    """One synapse that changes at each spike, by the traces of earlier spikes. A step is a spike.

        presynaptic spike:   Δw = −o₁ (A₂⁻ + A₃⁻ r₂)
        postsynaptic spike:  Δw = +r₁ (A₂⁺ + A₃⁺ o₂)

    The presynaptic traces r₁ and r₂ decay with τ₊ and τx, the postsynaptic o₁ and o₂ with τ₋ and
    τy. A spike enters its traces after the change. With A₃⁺ = A₃⁻ = 0 this is the pair rule. The
    stimulus is `merge_spike_trains` or `PoissonSpikes`.

    Pfister & Gerstner 2006, J Neurosci 26:9673. The defaults are the minimal rule for visual
    cortex, as recalled from that paper. It is smooth in all its parameters.

    Args:
        pair_potentiation: A₂⁺.
        triplet_potentiation: A₃⁺.
        pair_depression: A₂⁻.
        triplet_depression: A₃⁻.
        tau_plus: τ₊, in ms.
        tau_minus: τ₋, in ms.
        tau_x: τx, in ms.
        tau_y: τy, in ms.
        interaction: "all" adds 1 to a trace at each spike; "nearest" sets it to 1.

    Raises:
        InputError: If during a run a sample is not a row of (interval, pre, post).

    Examples:
        >>> import jaxorg as jo
        >>> spikes = jo.stimuli.merge_spike_trains(pre=[33.7], post=[0.0])
        >>> synapse = jo.run(jo.models.TripletSTDP(pair_depression=1), spikes, steps=2, key=0)
        >>> round(float(synapse.state.weight_change), 3)  # −1/e
        -0.368
    """

    pair_potentiation: Param = param(0.0, low=0)
    triplet_potentiation: Param = param(6.5e-3, low=0)
    pair_depression: Param = param(7.1e-3, low=0)
    triplet_depression: Param = param(0.0, low=0)
    tau_plus: Param = param(16.8, above=0)
    tau_minus: Param = param(33.7, above=0)
    tau_x: Param = param(101.0, above=0)
    tau_y: Param = param(114.0, above=0)
    interaction: Literal["all", "nearest"] = static("all")

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> TripletState:
        """Return the initial state."""
        if stimulus.shape != (3,):
            raise InputError(
                f"TripletSTDP takes spikes as (interval, pre, post), not samples of shape "
                f"{stimulus.shape}. Use jo.stimuli.merge_spike_trains or PoissonSpikes."
            )
        return TripletState(jnp.zeros(()), jnp.zeros(4), jnp.zeros(()))

    def step(self, state: TripletState, x: Float[Array, " 3"], key: PRNGKeyArray) -> TripletState:
        """Return the state after the spike `x`."""
        interval, pre, post = x
        time_constants = jnp.array([self.tau_plus, self.tau_x, self.tau_minus, self.tau_y])
        traces = state.traces * jnp.exp(-interval / time_constants)
        r1, r2, o1, o2 = traces
        potentiation = post * r1 * (self.pair_potentiation + self.triplet_potentiation * o2)
        depression = pre * o1 * (self.pair_depression + self.triplet_depression * r2)
        spikes = jnp.array([pre, pre, post, post])
        traces += spikes if self.interaction == "all" else spikes * (1 - traces)
        return TripletState(
            state.weight_change + potentiation - depression, traces, state.time + interval
        )

    @classmethod
    def usual(cls) -> tuple[Model, Stimulus | None]:
        """Return the default model and stimulus."""
        return cls(), PoissonSpikes()

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        spikes = merge_spike_trains([0, 20, 45], [10, 20, 40])
        return [
            (cls(0.5, 0.6, 0.7, 0.2), PoissonSpikes(30, 40)),
            (cls(1, interaction="nearest"), spikes),
        ]
