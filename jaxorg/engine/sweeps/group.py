"""Some runs of a sweep, vectorised in one compiled function."""

import dataclasses
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp

from jaxorg.backend import jit_for_platform, vectorize
from jaxorg.engine.modeling.module import replace
from jaxorg.engine.modeling.schedules import resolve
from jaxorg.engine.simulation.config import InitialConditions, LoopConfig, Segment
from jaxorg.engine.simulation.cost import RunCost
from jaxorg.engine.simulation.loop import (
    DivergenceBracket,
    Outcome,
    evolve,
    locate_divergence_step,
    replay_steps,
)
from jaxorg.engine.simulation.measures import TracedMeasure
from jaxorg.engine.simulation.result import Clock
from jaxorg.engine.simulation.segments import get_empty_config, plan_segment
from jaxorg.engine.simulation.setup import Setup, uncenter_setup
from jaxorg.validation import make_key


class Group(NamedTuple):
    """Runs that are computed together.

    Attributes:
        setup, start: What they share.
        values, seeds: Each member's swept numbers and seed.
        member_starts: Each member's own fields of `start` and of its clock.
    """

    setup: Setup
    start: InitialConditions
    values: dict[str, Any]
    seeds: Any
    member_starts: dict[str, Any]

    def evolve(
        self, conditions: InitialConditions | None, config: LoopConfig, segment: Segment | None
    ) -> Outcome:
        """Run each member from its own `conditions` or, without those, from its start."""
        outcome = _evolve_members(self, conditions, config, segment)
        return locate_divergence_step(outcome, partial(_replay_members, self))

    def analyse_memory(self, config: LoopConfig, cost: RunCost, is_segmented: bool) -> Any:
        """Compile the function in which the group will spend its time, and return its usage."""
        if not is_segmented:
            return _evolve_members.analyse_memory(self, None, config, None)
        initial = _evolve_members.get_variant(is_outermost=True).eval_shape(
            self, None, get_empty_config(config), None
        )
        plan = plan_segment(config, cost, 0, 0)
        conditions = initial.get_conditions()
        return _evolve_members.analyse_memory(self, conditions, plan.config, plan.make_segment(1))

    def get_initial_conditions(self, seed: Any, own: dict[str, Any]) -> InitialConditions:
        """Return the conditions of the member with this seed and these `member_starts`."""
        counts = {name: own[name] for name in own.keys() & {"step", "phase_start"}}
        clock = dataclasses.replace(self.start.clock, key=make_key(seed), **counts)
        return self.start._replace(clock=clock, **{n: own[n] for n in own.keys() - counts.keys()})


@jit_for_platform("measures")
def measure_members(
    group: Group, states: Any, clocks: Clock, measures: tuple[TracedMeasure, ...] | None
) -> Any:
    """Return the measures of each member or, if `measures` is None, its final model."""
    if group.start.stopped_at is None and not group.member_starts.keys() & {"step", "phase_start"}:
        shared_time = group.start.clock.get_time(clocks.step[0])
    else:
        shared_time = None

    def measure_member(values: dict[str, Any], state: Any, clock: Clock) -> Any:
        setup = uncenter_setup(replace(group.setup, values), group.start.origin)
        setup = resolve(setup, *shared_time or clock.get_time(clock.step))
        if measures is None:
            return setup.model
        return {m.name: m(setup.model, state, {"stimulus": setup.stimulus}) for m in measures}

    return vectorize(measure_member, group.values, states, clocks)


@jit_for_platform("config")
def _evolve_members(
    group: Group, conditions: InitialConditions | None, config: LoopConfig, segment: Segment | None
) -> Outcome:
    # One count for all members, so that schedules are not evaluated for each of them.
    first_step = group.member_starts.get("step", group.start.clock.step)
    elapsed: Any = conditions and jnp.max(conditions.clock.step - first_step)

    def evolve_member(values: dict[str, Any], seed: Any, own: Any, conditions: Any) -> Outcome:
        start = group.get_initial_conditions(seed, own)
        if conditions is not None:
            clock = dataclasses.replace(start.clock, step=start.clock.step + elapsed)
            start = conditions._replace(clock=clock, origin=start.origin)
        outcome = evolve(replace(group.setup, values), start, config, segment)
        result = dataclasses.replace(outcome.result, model=None, recorded_steps=None)
        return outcome._replace(result=result)

    return vectorize(evolve_member, group.values, group.seeds, group.member_starts, conditions)


@jit_for_platform()
def _replay_members(group: Group, brackets: DivergenceBracket) -> Any:
    def replay_member(values: dict[str, Any], seed: Any, own: Any, bracket: Any) -> Any:
        start = group.get_initial_conditions(seed, own)
        return replay_steps(replace(group.setup, values), start, bracket)

    return vectorize(replay_member, group.values, group.seeds, group.member_starts, brackets)
