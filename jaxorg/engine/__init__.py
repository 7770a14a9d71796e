"""Turns any pure step into a run, a population and a gradient. It knows no model."""

from jaxorg.engine.modeling.ascent import Ascent, AscentState
from jaxorg.engine.modeling.block import Block
from jaxorg.engine.modeling.choices import choices_held, hard
from jaxorg.engine.modeling.derived import derived
from jaxorg.engine.modeling.model import (
    Averaged,
    Dynamics,
    Model,
    Rule,
    averaged,
    compute_weighted_mean,
)
from jaxorg.engine.modeling.module import (
    Module,
    State,
    flatten_with_names,
    format_value,
    get_field,
    is_network,
    iterate_fields,
    replace,
    unwrap_model,
)
from jaxorg.engine.modeling.parameters import (
    OptionalParam,
    Param,
    Range,
    array,
    count,
    is_known,
    param,
    part,
    static,
)
from jaxorg.engine.modeling.schedules import (
    Exponential,
    InverseTime,
    Linear,
    Piecewise,
    Schedule,
    resolve,
)
from jaxorg.engine.modeling.stimulus import Batches, Stimulus, Weighted
from jaxorg.engine.simulation.checkpoints import find_first_difference, serialize_settings
from jaxorg.engine.simulation.cost import count_bytes, estimate_batch_work, estimate_run_cost
from jaxorg.engine.simulation.fingerprints import trace_program
from jaxorg.engine.simulation.measures import Measure, call_measure, validate_measures
from jaxorg.engine.simulation.result import Result
from jaxorg.engine.simulation.run import run
from jaxorg.engine.simulation.setup import Setup, cast_state, validate_setup, validate_types
from jaxorg.engine.storage import load_file, save_file
from jaxorg.engine.sweeps.axes import validate_seeds
from jaxorg.engine.sweeps.sweep import sweep
from jaxorg.engine.sweeps.table import STATUS_COLUMNS

__all__ = [
    "STATUS_COLUMNS",
    "Ascent",
    "AscentState",
    "Averaged",
    "Batches",
    "Block",
    "Dynamics",
    "Exponential",
    "InverseTime",
    "Linear",
    "Measure",
    "Model",
    "Module",
    "OptionalParam",
    "Param",
    "Piecewise",
    "Range",
    "Result",
    "Rule",
    "Schedule",
    "Setup",
    "State",
    "Stimulus",
    "Weighted",
    "array",
    "averaged",
    "call_measure",
    "cast_state",
    "choices_held",
    "count",
    "count_bytes",
    "derived",
    "estimate_batch_work",
    "estimate_run_cost",
    "find_first_difference",
    "flatten_with_names",
    "format_value",
    "get_field",
    "hard",
    "is_known",
    "is_network",
    "iterate_fields",
    "load_file",
    "param",
    "part",
    "replace",
    "resolve",
    "run",
    "save_file",
    "serialize_settings",
    "static",
    "sweep",
    "trace_program",
    "unwrap_model",
    "validate_measures",
    "validate_seeds",
    "validate_setup",
    "validate_types",
    "compute_weighted_mean",
]
