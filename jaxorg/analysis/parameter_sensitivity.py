"""How an outcome of development depends on the parameters."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

from jaxorg.analysis.parameter_vector import ParameterVector, list_labels
from jaxorg.analysis.verdicts import TRUSTED_VERDICTS, classify_gradient, compute_standard_error
from jaxorg.backend import map_jobs
from jaxorg.engine import (
    Measure,
    Model,
    Stimulus,
    call_measure,
    count_bytes,
    estimate_run_cost,
    flatten_with_names,
    replace,
    run,
    sweep,
    validate_measures,
    validate_seeds,
    validate_setup,
)
from jaxorg.errors import HardChoiceError, InputError

Method = Literal["auto", "forward", "reverse", "differences"]

# What a model with a hard choice, or a measure written in NumPy, raises when it is differentiated.
_NOT_DIFFERENTIABLE = (
    HardChoiceError,
    jax.errors.TracerArrayConversionError,
    jax.errors.ConcretizationTypeError,
)


class UnreliableGradientWarning(UserWarning):
    """A derivative was withheld; the table's `verdict` says why."""


def sensitivity(
    model: Model,
    stimulus: Stimulus | None = None,
    *,
    steps: int,
    measure: Mapping[str, Measure],
    parameters: str | Iterable[str],
    seeds: int | Iterable[int] = 32,
    method: Method = "auto",
    difference: float = 0.05,
    cross_check: bool = True,
    state: Any = None,
) -> xr.Dataset:
    """Differentiate each measure's mean over seeds with respect to each named parameter.

    Args:
        model: The model.
        stimulus: Its input, or None if it takes none.
        steps: The length of each run.
        measure: Functions of the final `(model, state)`.
        parameters: Names as in `sweep`'s `over`, such as "rate.start" or "stimulus.variances".
        seeds: The number of seeds, or the seeds themselves.
        method: "auto" takes the cheaper of forward and reverse mode or, where a hard choice or a
            NumPy measure rules both out, finite differences with the same seeds on both sides.
        difference: The finite step, as a fraction of the value (or absolute, at zero).
        cross_check: Whether to compare autodiff with finite differences, at four more runs for each
            parameter and seed.
        state: An initial state for every run, as in `run`.

    Returns:
        Over (`measure`, `parameter`): `derivative`, `standard_error` and `verdict`; and for each
        seed, the `autodiff` and `differences` that were computed. Where the verdict is not
        "reliable" or "noisy", the derivative is NaN and a warning is issued.

    Raises:
        InputError: If `method`, `difference`, `measure` or `parameters` is invalid, or a finite
            step leaves a parameter's range on both sides.
        HardChoiceError: If `method` is "forward" or "reverse" and the model is not differentiable.

    Examples:
        >>> import jaxorg as jo
        >>> table = jo.analysis.sensitivity(
        ...     jo.models.Linsker(k1=0.1), steps=8, parameters="k1", seeds=8,
        ...     measure={"g": lambda m, s: jo.measures.mean_weight(s.weights, m.arbor)},
        ... )
        >>> round(table["derivative"].item(), 2), table["verdict"].item()
        (0.37, 'reliable')
    """
    if method not in ("auto", "forward", "reverse", "differences"):
        raise InputError(f"method is {method!r}; choose auto, forward, reverse or differences.")
    if not 0 < difference < 1:
        raise InputError(f"difference is {difference}; it must lie between 0 and 1.")
    if not validate_measures("measure", measure):
        raise InputError("measure is empty; give at least one measure.")
    parameter_vector = ParameterVector(validate_setup(model, stimulus), parameters)
    estimator = _DerivativeEstimator(
        parameter_vector, dict(measure), validate_seeds(seeds), {"steps": steps, "state": state}
    )

    derivatives: dict[str, np.ndarray] = {}
    if method != "differences":
        try:
            method, derivatives["autodiff"] = estimator.compute_autodiff(method)
        except _NOT_DIFFERENTIABLE:
            if method != "auto":
                raise
            method = "differences"
    fine_differences = None
    if method == "differences":
        (derivatives["differences"],) = estimator.compute_differences([difference])
    elif cross_check:
        derivatives["differences"], fine_differences = estimator.compute_differences(
            [difference, difference / 4]
        )

    verdict = classify_gradient(
        derivatives.get("autodiff"), derivatives.get("differences"), fine_differences
    )
    is_trusted, samples = np.isin(verdict, TRUSTED_VERDICTS), next(iter(derivatives.values()))
    samples, dims = np.where(is_trusted, samples, np.nan), ("measure", "parameter")
    if not is_trusted.all():
        causes = [
            f"{estimator.labels[m]} on {parameter_vector.labels[p]} is {verdict[m, p]}"
            for m, p in np.argwhere(~is_trusted)
        ]
        warnings.warn(f"The gradient of {'; '.join(causes[:5])}.", UnreliableGradientWarning, 2)
    return xr.Dataset(
        {
            "derivative": (dims, samples.mean(0)),
            "standard_error": (dims, compute_standard_error(samples)),
            "verdict": (dims, verdict),
            **{name: (("seed", *dims), values) for name, values in derivatives.items()},
        },
        {
            "measure": estimator.labels,
            "parameter": parameter_vector.labels,
            "seed": estimator.seeds,
        },
        {"method": method},
    )


class _DerivativeEstimator:
    """Per-seed derivatives, each of shape (seeds, measures, parameters)."""

    def __init__(
        self,
        parameter_vector: ParameterVector,
        measures: dict[str, Measure],
        seeds: np.ndarray,
        options: dict[str, Any],
    ) -> None:
        self.parameter_vector, self.measures, self.seeds, self.options = (
            parameter_vector,
            measures,
            seeds,
            options,
        )
        self.labels: list[str] = []

    def compute_autodiff(self, method: Method) -> tuple[Method, np.ndarray]:
        def measure_outcomes(vector: Any, seed: Any) -> Any:
            setup = self.parameter_vector.build_setup(vector)
            result = run(setup.model, setup.stimulus, key=jax.random.key(seed), **self.options)
            values = {
                n: call_measure(measure, result, setup.stimulus)
                for n, measure in self.measures.items()
            }
            values = {
                name: jnp.asarray(v, float)
                for name, v in sorted(flatten_with_names(values).items())
            }
            self.labels = list_labels(values)
            flat = jnp.concatenate([value.ravel() for value in values.values()])
            return flat * jnp.where(result.diverged, jnp.nan, 1), result.state

        vector = self.parameter_vector.vector
        _, state = jax.eval_shape(measure_outcomes, vector, 0)
        if method == "auto":
            # A reverse pass costs about as much as four forward tangents.
            method = "forward" if len(vector) <= 4 * len(self.labels) else "reverse"
        jacobian = (jax.jacfwd if method == "forward" else jax.jacrev)(
            measure_outcomes, has_aux=True
        )
        copies = 1 + min(len(vector), 4 * len(self.labels))
        work = copies * estimate_run_cost(self.parameter_vector.setup).parallel_work
        gradients = map_jobs(
            lambda seed: jacobian(jnp.asarray(vector), seed)[0],
            self.seeds,
            copies * count_bytes(state),
            work,
        )
        return method, np.asarray(gradients, float)

    def compute_differences(self, fractions: list[float]) -> np.ndarray:
        setup, gradients = self.parameter_vector.setup, []
        for name, value in self.parameter_vector.values.items():
            pairs = [
                self.perturb_entry(name, i, fraction)
                for i in np.ndindex(value.shape)
                for fraction in fractions
            ]
            table = sweep(
                setup.model,
                setup.stimulus,
                seeds=self.seeds,
                measure=self.measures,
                over={name: np.concatenate(pairs)},
                **self.options,
            )
            finite = table.drop_vars("diverged_at").astype(float).where(table["diverged_at"] < 0)
            columns = {str(n): finite[n].to_numpy() for n in sorted(map(str, finite))}
            self.labels = list_labels({n: column[0, 0] for n, column in columns.items()})
            flat = np.dstack([c.reshape(*c.shape[:2], -1) for c in columns.values()])
            widths = np.array([np.sum(high - low) for low, high in pairs])
            quotients = (flat[1::2] - flat[0::2]) / widths[:, None, None]
            gradients.append(quotients.reshape(value.size, len(fractions), *quotients.shape[1:]))
        return np.moveaxis(np.concatenate(gradients), 0, -1)

    def perturb_entry(self, name: str, index: tuple[int, ...], fraction: float) -> np.ndarray:
        """Return the parameter with one entry lowered and raised; one-sided at a bound."""
        value = self.parameter_vector.values[name]
        endpoints, errors = np.stack([value, value]), []
        for side, sign in enumerate((-1, 1)):
            perturbed = value.copy()
            perturbed[index] += sign * fraction * (abs(value[index]) or 1)
            try:
                replace(self.parameter_vector.setup, {name: perturbed})
                endpoints[side] = perturbed
            except InputError as error:
                errors.append(error)
        if len(errors) == 2:
            raise InputError(
                f"No finite difference can be taken in {name}: {errors[0]} Lower `difference`, "
                "or pass cross_check=False."
            )
        return endpoints
