"""The maps and numbers by which each kind of model is usually judged."""

import inspect
from typing import Any

import jax
import jax.numpy as jnp

from jaxorg import measures, models
from jaxorg.analysis.probing import orientation_tuning
from jaxorg.engine import Ascent, Measure, Model, Stimulus, resolve, unwrap_model
from jaxorg.models.competitive.feature_map import FeatureMap
from jaxorg.models.retinotopy.projection import RetinotectalModel
from jaxorg.stimuli.finite import Dataset, Finite

SAMPLE_COUNT = 2000
"""The samples on which a measure is evaluated, if the stimulus is not finite."""
MAP_CLASSES = FeatureMap, models.ElasticNet, models.InfomaxMap
"""The models whose `weights` are a prototype for each unit of their `sheet`."""


def read_orientation_map(model: Any, state: Any) -> Any:
    """Read the orientation map of any model that develops one.

    Args:
        model: A model without schedules, such as a result's.
        state: Its state.

    Returns:
        A complex array of shape (rows, columns), or None if the model has no such map.
    """
    model = unwrap_model(model)
    if isinstance(model, models.GCAL):
        frequencies = [cycles / model.retinal_density for cycles in (1.5, 2, 2.5, 3)]
        respond = type(model).feedforward
        return orientation_tuning(model, state, model.retina.shape, frequencies, respond=respond).z
    if isinstance(model, models.MillerSimpleCells):
        return orientation_tuning(model, state, model.sheet.shape, (0.1, 0.15, 0.2)).z
    if isinstance(model, models.LinskerColumns):
        return jnp.exp(2j * model.orientation(state))
    return (
        model.orientation_map(state)
        if hasattr(model, "orientation_map")
        else getattr(state, "z", None)
    )


def read_ocularity(model: Any, state: Any) -> Any:
    """Read the ocular dominance map of any model that develops one.

    Args:
        model: A model without schedules, such as a result's.
        state: Its state.

    Returns:
        A signed array in the shape of the cortex, or None if the model has no such map.
    """
    if getattr(model, "eyes", 2) == 2 and hasattr(model, "ocularity"):
        return model.ocularity(state)
    return getattr(state, "ocularity", None)


def list_measures(model: Model, stimulus: Stimulus | None = None) -> dict[str, Measure]:
    """List the built-in measures that apply to a model, for `sweep`'s `measure`.

    Args:
        model: Any model. Every one has `mean` and `spread`, of the first array of its state.
        stimulus: Its input, unless it takes none.

    Returns:
        Measures of the final state by name.

    Examples:
        >>> import jaxorg as jo
        >>> list(jo.analysis.list_measures(jo.models.Linsker()))
        ['mean', 'spread', 'mean_weight', 'bilobed_index', 'four_lobed_index']
    """
    model, stimulus = resolve((model, stimulus), 0.0, 0)
    state = jax.eval_shape(model.init, jax.random.key(0), stimulus)
    model, listed = unwrap_model(model), {}
    listed["mean"] = lambda _, state: jax.tree.leaves(state)[0].real.mean()
    listed["spread"] = lambda _, state: jax.tree.leaves(state)[0].std()
    if isinstance(model, MAP_CLASSES):
        listed |= _list_map_measures(model, state)
    elif isinstance(model, models.BCM):
        listed["selectivity"] = _measure_selectivity
    elif isinstance(model, models.Linsker | models.LinskerOnline):
        listed["mean_weight"] = lambda m, s: measures.mean_weight(s.weights, m.arbor)
        listed["bilobed_index"] = lambda m, s: measures.compute_shape_index(s.weights, m.arbor, 1)
        listed["four_lobed_index"] = lambda m, s: measures.compute_shape_index(
            s.weights, m.arbor, 2
        )
    elif isinstance(model, RetinotectalModel):
        listed["map_order"] = lambda m, s: measures.map_order(m.net(s))
        listed["map_folds"] = lambda m, s: measures.map_folds(m.net(s))
    elif isinstance(model, Ascent) and not model.takes_input:
        listed["objective"] = lambda m, s: m.objective(s.weights)
    elif isinstance(model, models.Hopfield):
        listed["overlap"] = lambda m, s: m.overlap(s).mean()
    elif isinstance(model, models.TripletSTDP):
        listed["drift"] = lambda _, s: 1000 * s.weight_change / s.time
    elif model.__module__.split(".")[2:3] in (["hebbian"], ["infomax"]) and _can_respond(model):
        listed["response_variance"] = _measure_response_variance
    if _count_parameters(model, "energy") == 1:
        listed["energy"] = lambda m, s: m.energy(s).mean()
    if jax.eval_shape(read_orientation_map, model, state) is not None:
        listed["pinwheel_density"] = _measure_pinwheel_density
        listed["column_spacing"] = lambda m, s: measures.column_spacing(read_orientation_map(m, s))
    if jax.eval_shape(read_ocularity, model, state) is not None:
        listed["monocularity"] = lambda m, s: abs(read_ocularity(m, s)).mean()
        listed["stripe_spacing"] = lambda m, s: measures.column_spacing(read_ocularity(m, s))
    return listed


def _list_map_measures(model: Any, state: Any) -> dict[str, Measure]:
    metric: Any = getattr(model, "metric", "euclidean")

    def measure_quantization_error(model: Any, state: Any, stimulus: Stimulus) -> Any:
        return measures.quantization_error(state.weights, _draw_unweighted_rows(stimulus), metric)

    def measure_topographic_error(model: Any, state: Any, stimulus: Stimulus) -> Any:
        rows = _draw_unweighted_rows(stimulus)
        return measures.topographic_error(state.weights, rows, model.sheet, metric)

    if model.period is not None or metric == "dot":  # the errors need a plain distance
        return {}
    listed: dict[str, Measure] = {"quantization_error": measure_quantization_error}
    if not isinstance(model, models.NeuralGas | models.RumelhartZipser):
        listed["topographic_error"] = measure_topographic_error
        if state.weights.shape[2:] == (2,):
            listed["is_fold_free"] = lambda _, state: measures.is_fold_free(state.weights)
    return listed


def _draw_unweighted_rows(stimulus: Stimulus) -> Any:
    if isinstance(stimulus, Dataset) and stimulus.weights is None:
        return stimulus.rows
    return stimulus.samples(jax.random.key(0), SAMPLE_COUNT)


def _draw_rows(stimulus: Stimulus) -> tuple[Any, Any]:
    if isinstance(stimulus, Finite):
        return stimulus.support()
    return _draw_unweighted_rows(stimulus), jnp.full(SAMPLE_COUNT, 1 / SAMPLE_COUNT)


def _compute_responses(model: Any, state: Any, stimulus: Stimulus) -> tuple[Any, Any]:
    rows, probabilities = _draw_rows(stimulus)
    return jax.vmap(lambda x: model.respond(state, x))(rows).reshape(len(rows), -1), probabilities


def _measure_selectivity(model: Any, state: Any, stimulus: Stimulus) -> Any:
    """Return 1 − mean response / greatest response, averaged over the cells."""
    responses, probabilities = _compute_responses(model, state, stimulus)
    return jnp.mean(1 - probabilities @ responses / responses.max(0))


def _measure_response_variance(model: Any, state: Any, stimulus: Stimulus) -> Any:
    responses, probabilities = _compute_responses(model, state, stimulus)
    return jnp.mean(probabilities @ (responses - probabilities @ responses) ** 2)


def _measure_pinwheel_density(model: Any, state: Any) -> Any:
    sheet = getattr(model, "sheet", None) or getattr(model, "cortex", None)
    is_periodic = sheet is None or all(sheet.wrap)
    return measures.pinwheel_density(read_orientation_map(model, state), is_periodic)


def _can_respond(model: Model) -> bool:
    return model.takes_input and _count_parameters(model, "respond") == 2


def _count_parameters(model: Model, method_name: str) -> int | None:
    method = getattr(model, method_name, None)
    return len(inspect.signature(method).parameters) if callable(method) else None
