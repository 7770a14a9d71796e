"""What a run returns, and the clock that lets it continue."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxorg.backend import is_traced
from jaxorg.engine.modeling.module import Module, flatten_with_names, unwrap_model


class Clock(Module):
    """Where a run stands in its random streams and schedules."""

    key: PRNGKeyArray
    step: Int[Array, ""]
    horizon: Int[Array, ""]
    phase_start: Int[Array, ""]

    def progress(self, step: Int[Array, ""]) -> Float[Array, ""]:
        """The fraction of the horizon that has passed before this step."""
        passed = jnp.minimum(step - self.phase_start, self.horizon)
        return passed.astype(float) / jnp.maximum(self.horizon, 1).astype(float)

    def get_time(self, step: Int[Array, ""]) -> tuple[Float[Array, ""], Int[Array, ""]]:
        """Return the arguments of `resolve` at this step."""
        return self.progress(step), step - self.phase_start


class Result(Module):
    """The outcome of `run`. Pass it as `resume=` to continue.

    Attributes:
        model: The model with each schedule replaced by the value that it has reached.
        state: The final state.
        records: Each recorded measure, stacked along a first axis.
        recorded_steps: The step count at each record.
        diverged_at: The step count at which the state first was not finite, or -1.
        clock: The key, step count and horizon.
        remainder: The digits of the state that its float type cannot hold far from zero.
        schedules: The model's schedules by parameter name; None in a file of format 1.
        stopped_at: The step count at which `stop_when` held, or -1; None without `stop_when`.
    """

    model: Any
    state: Any
    records: dict[str, Any]
    recorded_steps: Int[Array, " records"]
    diverged_at: Int[Array, ""]
    clock: Clock
    remainder: Any
    schedules: dict[str, Any] | None = None
    stopped_at: Any = None

    @property
    def step(self) -> Int[Array, ""]:
        """The number of steps taken, earlier phases included."""
        return self.clock.step

    @property
    def key(self) -> PRNGKeyArray:
        return self.clock.key

    @property
    def horizon(self) -> Int[Array, ""]:
        return self.clock.horizon

    @property
    def diverged(self) -> Bool[Array, ""]:
        return self.diverged_at >= 0

    def __repr__(self) -> str:
        name = type(unwrap_model(self.model)).__name__
        lines = [f"Result of {name}: {self._describe_progress()}"]
        for title, tree in {"state": self.state, "records": self.records}.items():
            arrays = [
                f"{path} {eqx.tree_pformat(leaf)}".strip()
                for path, leaf in flatten_with_names(tree).items()
            ]
            lines += [f"  {title}: {', '.join(arrays)}"] if arrays else []
        return "\n".join(lines)

    def _describe_progress(self) -> str:
        counts = self.step, self.diverged_at, self.stopped_at
        if not all(count is None or eqx.is_array(count) for count in counts) or is_traced(counts):
            return "traced"
        step, diverged_at, stopped_at = (np.asarray(-1 if n is None else n) for n in counts)
        if step.ndim:
            steps = " to ".join(f"{n:,}" for n in np.unique([step.min(), step.max()]))
            stopped = f", {np.sum(stopped_at >= 0)} stopped" if self.stopped_at is not None else ""
            return f"{step.size} runs at step {steps}, {np.sum(diverged_at >= 0)} diverged{stopped}"
        if diverged_at >= 0:
            return f"step {step:,}, diverged at step {diverged_at:,}"
        return f"step {step:,}, {'stopped by stop_when, ' if stopped_at >= 0 else ''}not diverged"
