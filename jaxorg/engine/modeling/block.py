"""Consecutive steps whose samples, keys and scheduled values are drawn together."""

import dataclasses
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import jax
from jaxtyping import Array, PRNGKeyArray

from jaxorg.backend import scan_steps

Carry = TypeVar("Carry")
M = TypeVar("M")


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Block(Generic[M]):
    """What `Model.advance` receives. The first axis of every array counts the steps.

    Attributes:
        inputs: The samples.
        keys: One random key for each step.
        scheduled: The value of each of the model's schedules.
        resolve: Maps one step's scheduled values to the model at that step.
        is_differentiable: Whether a gradient may be taken through the block.
    """

    inputs: Any
    keys: PRNGKeyArray
    scheduled: list[Array]
    resolve: Callable[[list[Array]], M] = dataclasses.field(metadata={"static": True})
    is_differentiable: bool = dataclasses.field(default=True, metadata={"static": True})

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, steps: Any) -> "Block[M]":
        return jax.tree.map(lambda leaf: leaf[steps], self)

    def scan(
        self,
        step: Callable[[M, Carry, Any, PRNGKeyArray], Carry],
        carry: Carry,
        inputs: Any = None,
    ) -> Carry:
        """Apply `step(model, carry, x, key)` for each step, to other `inputs` if they are given."""

        def run_step(carry: Carry, drawn: Any) -> Carry:
            x, key, scheduled = drawn
            return step(self.resolve(scheduled), carry, x, key)

        drawn = self.inputs if inputs is None else inputs, self.keys, self.scheduled
        return scan_steps(run_step, carry, drawn, self.is_differentiable)
