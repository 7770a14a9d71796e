"""Populations of runs over parameters and seeds, as a labelled table."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxorg.backend import DeviceLike, gather_bytes, is_traced
from jaxorg.engine.modeling.model import Model
from jaxorg.engine.modeling.stimulus import Stimulus
from jaxorg.engine.simulation.checkpoints import (
    WHOLE_STATE,
    open_checkpoint_store,
    serialize_settings,
)
from jaxorg.engine.simulation.measures import Measure, validate_column_names, validate_measures
from jaxorg.engine.simulation.resuming import read_initial_state
from jaxorg.engine.simulation.saved_population import (
    ATTRIBUTE,
    SavedPopulation,
    describe_parameters,
)
from jaxorg.engine.simulation.setup import validate_types
from jaxorg.engine.sweeps.axes import PADDING_DIMENSION, build_axes
from jaxorg.engine.sweeps.grid import Grid
from jaxorg.engine.sweeps.population import Population, SweepRequest
from jaxorg.engine.sweeps.start import SweepStart
from jaxorg.engine.sweeps.table import STATUS_COLUMNS, SweepResultTable
from jaxorg.errors import InputError
from jaxorg.files import PathLike
from jaxorg.validation import validate_integer

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


def sweep(
    model: Model,
    stimulus: Stimulus | None = None,
    *,
    steps: int,
    seeds: int | Iterable[int] | None = None,
    over: "Mapping[str, Any] | pd.DataFrame | None" = None,
    measure: Mapping[str, Measure] | None = None,
    record: Mapping[str, Measure] | None = None,
    every: int = 1,
    record_at: Sequence[float] | np.ndarray | None = None,
    stop_when: Measure | None = None,
    horizon: int | None = None,
    state: Any = None,
    resume: "xr.Dataset | None" = None,
    new_phase: bool = False,
    keep_state: bool = False,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    device: DeviceLike = None,
    group_size: int | None = None,
) -> "xr.Dataset":
    """Run every combination of the values in `over` with every seed.

    Seed s is the run with `jax.random.key(s)`. A run that diverges is flagged in the table's
    `diverged_at` and its values are missing; the others continue. It uses every core or device and,
    under `jax.distributed`, every host; each host makes the same call and gets the whole table.

    Args:
        model: What develops.
        stimulus: Its input, unless it takes none.
        steps: The number of steps in each run.
        seeds: How many seeds, counted from 0, or a list of them. By default one.
        over: Values for parameters named as in `replace`; the stimulus's start with `stimulus.`.
            A list is a dimension of its own, and so is a dictionary, whose keys label it.
            DataArrays that share a dimension are paired. The rows of a DataFrame, given in place
            of the mapping, are the dimension `sample`. The names `stimulus`, `state` and `seed`
            sweep whole stimuli, initial states and seeds.
        measure: Functions of the final `(model, state)`, written in JAX or NumPy, which may also
            declare the parameter `stimulus`. Without these or `record`, the table holds the final
            states.
        record: Measures to take during each run, as for `run`.
        every: The interval between records and between checks of `stop_when`, in steps.
        record_at: In place of `every`, the steps after which to record, as for `run`.
        stop_when: A condition that ends a member, as for `run`. The table's `stopped_at` holds
            that step or -1, and `final_step` the last step. Later records are missing.
        horizon: The number of steps that schedules span; by default `steps`, or the resumed one.
        state: The initial state of every run, in place of the drawn or resumed one.
        resume: A table with final states, or a selection from one. Each member continues with its
            seed, and with its swept values of the parameters that `model` and `stimulus` have.
            `over` adds further dimensions.
        new_phase: With `resume`, start the schedules afresh.
        keep_state: Keep the final states beside the measures, so that the table can be resumed.
        progress: Whether to show a progress bar; by default, on a terminal.
        checkpoint: A file in which progress is saved, as for `run`.
        device: As for `run`, or a list of devices. A platform's name selects all its local devices.
        group_size: The most runs to vectorise together on one device. By default it suits the
            device's cache. It is reduced if the compiled group does not fit in memory.

    Returns:
        A variable for each measure. Its dimensions are the swept ones, `seed`, `step` if it was
        recorded, and then its own axes. If members resume from different steps, `step` counts from
        each one's own.

    Raises:
        InputError: If an argument is invalid, or a run or the table cannot fit in memory.

    Examples:
        >>> import jaxorg as jo
        >>> table = jo.sweep(
        ...     jo.models.Oja(), jo.stimuli.Gaussian([2.0, 1.0]), steps=100, seeds=4,
        ...     over={"rate": [0.001, 0.01]}, measure={"size": lambda _, s: abs(s.weights).max()},
        ... )
        >>> table["size"].dims
        ('rate', 'seed')
    """
    from tqdm.auto import tqdm

    if is_traced(model, stimulus, over, state):
        raise InputError("sweep returns a table, so JAX cannot transform it. Map `run` instead.")
    steps, setup = validate_integer("steps", steps, low=0), validate_types(model, stimulus)
    state = read_initial_state(state, model, stimulus)
    saved = None if resume is None else SavedPopulation(resume)
    grid = Grid(setup, build_axes(setup, over, seeds, saved))
    table = SweepResultTable(grid)
    record, measure = validate_measures("record", record), validate_measures("measure", measure)
    request = SweepRequest(
        steps=steps,
        record=record,
        every=every,
        record_at=record_at,
        stop_when=stop_when,
        measure=measure,
        stores_states=keep_state or not (measure or record),
        start=SweepStart(grid, steps, horizon, state, saved, new_phase),
        device=device,
        group_size=None if group_size is None else validate_integer("group_size", group_size),
    )
    populations = [Population(grid, variant, request) for variant in grid.iterate_variants()]
    state_names = populations[0].state_names
    reserved_names = [*grid.axes.sizes, *grid.axes.get_coordinates(), "step", *STATUS_COLUMNS]
    validate_column_names([*record, *measure], reserved_names + state_names)
    table.check_memory(max(population.result_bytes for population in populations))
    if jax.process_count() > 1:
        _connect_hosts(grid, request)
        checkpoint = checkpoint and f"{checkpoint}.host{jax.process_index()}"

    run_count = sum(len(population.runs) for population in populations)
    disable_bar = None if progress is None else not progress  # None: unless on a terminal
    with open_checkpoint_store(checkpoint, lambda: _serialize_sweep(grid, populations)) as store:
        table.restore(store.load())
        options = {"unit": "run", "disable": jax.process_index() > 0 or disable_bar, "leave": False}
        try:
            with tqdm(total=run_count, initial=table.done.sum(), **options) as progress_bar:
                for population in populations:
                    population.fill_table(table, store, progress_bar.update)
        finally:
            if table.done.any():  # an empty checkpoint would only refuse the corrected call
                store.save(table.serialize, force=True)
        for path in store.list_parts():  # left by an earlier call with another group size
            path.unlink()
    if jax.process_count() > 1:
        table.gather()
    table.add_missing_columns(list(request.measure))
    request.start.write_final_clock(table.columns, request.stores_states)
    record_steps = populations[0].config.list_record_steps()
    dataset = table.to_dataset(list(record), record_steps, request.start.step)
    settings = {"model": repr(model), "stimulus": repr(stimulus), "steps": steps}
    metadata = {
        "state": state_names,
        "parameters": describe_parameters(setup, grid.axes.parameters),
    }
    dataset.attrs = {
        "settings": json.dumps(settings | {"horizon": request.start.horizon}),
        ATTRIBUTE: json.dumps(metadata),
    }
    return dataset.squeeze(PADDING_DIMENSION) if PADDING_DIMENSION in dataset.dims else dataset


def _connect_hosts(grid: Grid, request: SweepRequest) -> None:
    """Open the connections before any work, because opening them times out on a late host."""
    summary = f"shape {grid.shape} over {list(grid.axes.sizes)} and {request.steps} steps"
    for host, content in enumerate(gather_bytes(summary.encode())):
        if bytes(content).decode() != summary:
            raise InputError(
                f"This host's sweep has {summary}, but host {host}'s has {bytes(content).decode()}."
            )


def _serialize_sweep(grid: Grid, populations: list[Population]) -> dict[str, str]:
    first, request, axes = populations[0], populations[0].request, grid.axes
    swept = {name: parameter for name, parameter in axes.parameters.items() if name != "seed"}
    arguments = {
        "steps": request.steps,
        "horizon": request.start.horizon,
        "seeds": axes.parameters["seed"].values,
        "every": request.every,
        "record": first.config.record,
        "measure": first.measures if request.measure or request.record else WHOLE_STATE,
        "state": request.start.state,
        "over": list(swept),
        **{f"over {name}": parameter.values for name, parameter in swept.items()},
        "hosts": jax.process_count(),
        **first.config.get_options(),
    }
    if list(axes.sizes) != [*swept, "seed"]:
        arguments["dimensions"] = {name: p.dims for name, p in axes.parameters.items()}
    if request.stores_states and (request.measure or request.record):
        arguments["keep_state"] = True
    if request.start.saved is not None:
        arguments["resume"] = request.start.step, request.start.phase_start, first.saved_arrays
    for population in populations[1:]:  # a measure can branch on a structural value
        measures = population.config.record + population.measures
        arguments[f"the measures of variant {population.variant.index}"] = measures
    return serialize_settings(grid.setup, arguments, [p.setup for p in populations])
