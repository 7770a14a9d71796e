"""Anderson's Network of Networks."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxorg.engine import (
    Model,
    OptionalParam,
    Param,
    State,
    Stimulus,
    count,
    hard,
    param,
    part,
    static,
)
from jaxorg.errors import InputError
from jaxorg.parts import Wiring, draw_uniform_noise
from jaxorg.stimuli import Dataset

Activity = Float[Array, "modules units"]


class ModuleState(State):
    """The state of `NetworkOfNetworks`.

    Attributes:
        activity: x, the activity of each module, shape (modules, units).
        links: W, the matrix that maps each link's source pattern to its target pattern. Shape
            (links, units, units).
        within: A, each module's autoassociative matrix. Shape (modules, units, units).
    """

    activity: Activity
    links: Float[Array, "links units units"]
    within: Float[Array, "modules units units"]


class NetworkOfNetworks(Model[ModuleState]):
    """Attractor modules on a sparse graph, joined by matrices that learn by Hebb's rule.

        uᵢ = leak·xᵢ + feedback·Aᵢxᵢ + Σⱼ gain·Wᵢⱼxⱼ + cue·input,    ΔWᵢⱼ = rate · xᵢxⱼᵀ / units
        xᵢ ← φ(uᵢ · max(0, 1 − θᵢ/rms(uᵢ))),    θᵢ = threshold + inhibition·Σ m + rivalry·Σ_rivals m

    m is a module's rms activity, so a full pattern is ±1. The stimulus gives an array of (modules,
    units); with one unit each, the modules are ordinary neurons.

    Anderson 2005, a working note without equations for the modules: the dynamics and delta rules
    are a reconstruction. It is smooth except for the sign, failures and which modules are clamped.

    Args:
        wiring: The graph of modules. Time and memory grow with its number of links.
        reciprocal: Whether each link also transmits backwards through its transpose.
        gain: The gain of the links: a scalar or shape (links,).
        leak: The fraction of a module's activity that carries over to the next update.
        feedback: The gain of each module's autoassociative matrix A.
        cue: The gain of the stimulus.
        transfer: φ: clipping to ±1 ("clip"), the identity ("linear"), scaling to rms 1
            ("normalise"), or "sign".
        threshold: The constant part of θ, in units of rms activity.
        inhibition: The weight in θ of the summed rms activity of all modules.
        rivals: The pairs of modules that inhibit each other, or None.
        rivalry: The weight in θ of the summed rms activity of a module's rivals.
        clamp: Whether a module with a non-zero input is clamped to that input.
        terminals: The indices of the modules that are always clamped to their input, even if it is
            zero.
        settling: With None a step is one update. Otherwise a step is a trial: this number of
            updates from zero activity, followed by learning.
        rate: The learning rate. None freezes the weights.
        rule: "hebb"; "delta", by which a link learns only its prediction error, also for an
            inactive target: ΔW ∝ (xᵢ − Wxⱼ) xⱼᵀ, and likewise backwards; or "gated", the delta rule
            only between modules that are both active.
        noise: The standard deviation of the Gaussian noise added to u, or None.
        failure: The probability that a module's u is set to zero in an update, or None.
        start: The standard deviation of the initial link weights, multiplied by √units.

    Raises:
        InputError: If `gain`, `terminals` or `rivals` does not match `wiring` or, at
            initialisation, the samples do not have shape (modules, units).

    Examples:
        >>> import numpy as np, jaxorg as jo
        >>> pair = np.array([[1, -1, 1, 1], [-1, -1, 1, -1]])
        >>> link = jo.parts.Wiring(2, [(0, 1)])
        >>> net = jo.models.NetworkOfNetworks(link, clamp=True, rate=1, gain=1)
        >>> learned = jo.run(net, jo.stimuli.Dataset([pair]), steps=1, key=0).state
        >>> jo.replace(net, {"settling": 2}).respond(learned, pair * [[1], [0]])[1].tolist()
        [-1.0, -1.0, 1.0, -1.0]
    """

    wiring: Wiring = part()
    reciprocal: bool = static(True)
    gain: Param = param(0.4, ndim=(0, 1))
    leak: Param = param(0.3, low=0)
    feedback: Param = param(0.5)
    cue: Param = param(1.0)
    transfer: Literal["clip", "linear", "normalise", "sign"] = static("clip")
    threshold: Param = param(0.0, low=0)
    inhibition: Param = param(0.0, low=0)
    rivals: Wiring | None = part(None)
    rivalry: Param = param(0.0, low=0)
    clamp: bool = static(False)
    terminals: tuple[int, ...] = static((), converter=tuple)
    settling: int | None = count(None)
    rate: OptionalParam = param(None, low=0)
    rule: Literal["hebb", "delta", "gated"] = static("hebb")
    noise: OptionalParam = param(None, low=0)
    failure: OptionalParam = param(None, low=0, high=1)
    start: Param = param(0.0, low=0)

    def validate(self) -> None:
        """Raise `InputError` if the fields are invalid."""
        if getattr(self.gain, "shape", ()) not in ((), (len(self.wiring.links),)):
            raise InputError(
                f"wiring has {len(self.wiring.links)} links but gain has {len(self.gain)} entries; "
                "gain must be a scalar or have one entry per link."
            )
        if not set(self.terminals) <= set(range(self.wiring.nodes)):
            raise InputError(
                f"terminals={self.terminals} must be indices of the {self.wiring.nodes} modules of "
                "wiring."
            )
        if self.rivals is not None and self.rivals.nodes != self.wiring.nodes:
            raise InputError(
                f"rivals has {self.rivals.nodes} modules but wiring has {self.wiring.nodes}; the "
                "counts must be equal."
            )

    def init(self, key: PRNGKeyArray, stimulus: Stimulus) -> ModuleState:
        """Return the initial state."""
        if len(stimulus.shape) != 2 or stimulus.shape[0] != self.wiring.nodes:
            raise InputError(
                f"Samples have shape {stimulus.shape}, not ({self.wiring.nodes} modules, units)."
            )
        module_count, unit_count = stimulus.shape
        noise = draw_uniform_noise(key, (len(self.wiring.links), unit_count, unit_count)) - 0.5
        links = self.start * (12 / unit_count) ** 0.5 * noise
        return ModuleState(
            jnp.zeros((module_count, unit_count)),
            links,
            jnp.zeros((module_count, unit_count, unit_count)),
        )

    def step(self, state: ModuleState, x: Activity, key: PRNGKeyArray) -> ModuleState:
        """Return the state after one step."""
        activity = self.respond(state, x, key)
        if self.rate is None:
            return ModuleState(activity, state.links, state.within)
        links = self._update_weights(state.links, *self.wiring.ends(activity), self.reciprocal)
        return ModuleState(
            activity, links, self._update_weights(state.within, activity, activity, False)
        )

    def respond(self, state: ModuleState, x: Activity, key: PRNGKeyArray | None = None) -> Activity:
        """Return the activity after one update or trial. Noise and failures need a `key`."""
        x = jnp.asarray(x, float)
        if self.settling is None:
            return self._update_activity(state, state.activity, x, key)

        def update_activity(iteration: Array, activity: Activity) -> Activity:
            return self._update_activity(
                state, activity, x, None if key is None else jax.random.fold_in(key, iteration)
            )

        return jax.lax.fori_loop(
            0, self.settling, update_activity, self._apply_clamps(jnp.zeros_like(x), x)
        )

    def _update_activity(
        self, state: ModuleState, activity: Activity, x: Activity, key: PRNGKeyArray | None
    ) -> Activity:
        sources, targets = self.wiring.ends(activity)
        gain = jnp.reshape(self.gain, (-1, 1))
        u = (
            self.leak * activity
            + self.feedback * _multiply_forward(state.within, activity)
            + self.cue * x
        )
        u += self.wiring.collect(gain * _multiply_forward(state.links, sources))
        if self.reciprocal:
            u += self.wiring.collect(
                gain * _multiply_backward(state.links, targets), backwards=True
            )
        if key is not None and self.noise is not None:
            u += self.noise * jax.random.normal(key, u.shape)

        rms = compute_rms(u)
        u *= jnp.maximum(rms - self._compute_thresholds(activity), 0) / jnp.where(rms > 0, rms, 1)
        if key is not None and self.failure is not None:
            random_values = jax.random.uniform(jax.random.fold_in(key, 1), rms.shape)
            u *= random_values >= hard(self.failure, "which modules fail")
        return self._apply_clamps(self._apply_transfer(u), x)

    def _compute_thresholds(self, activity: Activity) -> Array:
        m = compute_rms(activity)
        thresholds = self.threshold + self.inhibition * m.sum()
        if self.rivals is None:
            return thresholds
        first, second = self.rivals.ends(m)
        return thresholds + self.rivalry * (
            self.rivals.collect(first) + self.rivals.collect(second, True)
        )

    def _apply_transfer(self, u: Activity) -> Activity:
        if self.transfer == "sign":
            return jnp.sign(hard(u, "a unit's sign", "transfer='clip'"))
        if self.transfer == "normalise":
            return u / jnp.where(compute_rms(u) > 0, compute_rms(u), 1)
        return jnp.clip(u, -1, 1) if self.transfer == "clip" else u

    def _apply_clamps(self, activity: Activity, x: Activity) -> Activity:
        if self.terminals:
            activity = jnp.where(np.isin(np.arange(len(x)), self.terminals)[:, None], x, activity)
        if not self.clamp:
            return activity
        return jnp.where(hard(x, "which modules are clamped").any(1, keepdims=True), x, activity)

    def _update_weights(
        self, weights: Array, pre: Array, post: Array, is_reciprocal: bool
    ) -> Array:
        assert self.rate is not None
        change = post[:, :, None] * pre[:, None]
        if self.rule != "hebb":
            gates = (compute_rms(post), compute_rms(pre)) if self.rule == "gated" else (1, 1)
            predicted = (gates[0] * _multiply_forward(weights, pre))[:, :, None] * pre[:, None]
            if is_reciprocal:
                backward_predicted = (
                    post[:, :, None] * (gates[1] * _multiply_backward(weights, post))[:, None]
                )
                predicted = (predicted + backward_predicted) / 2
            change -= predicted
        return weights + self.rate / pre.shape[1] * change

    @classmethod
    def examples(cls) -> list[tuple[Model, Stimulus | None]]:
        """Return small (model, stimulus) pairs for the contract tests."""
        ring, rivals = Wiring.loops(3, [range(3)]), Wiring(3, [(0, 2)])
        cues = Dataset(np.random.default_rng(0).normal(0, 0.3, (2, 3, 4)))
        common: dict[str, Any] = {"rate": 0.1, "start": 0.5, "threshold": 0.02, "inhibition": 0.01}
        return [
            (cls(ring, rivals=rivals, rivalry=0.02, noise=0.01, rule="gated", **common), cues),
        ]


def compute_rms(activity: Float[Array, "*modules units"]) -> Float[Array, "*modules 1"]:
    """Return the root mean square of each module's activity."""
    squared = jnp.mean(activity**2, -1, keepdims=True)
    return jnp.sqrt(jnp.where(squared == 0, 1, squared)) * (squared != 0)


def _multiply_forward(matrices: Array, patterns: Array) -> Array:
    return jnp.einsum("lij,lj->li", matrices, patterns)


def _multiply_backward(matrices: Array, patterns: Array) -> Array:
    return jnp.einsum("lij,li->lj", matrices, patterns)
