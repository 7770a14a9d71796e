"""A map's score beside its baselines and controls."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import jaxorg as jo

from .._runner import Claim, Source

CONTROL = "control: shuffled"


def build_score_array(scores: dict[str, Any], dimension: str = "method") -> xr.DataArray:
    return xr.DataArray([float(score) for score in scores.values()], {dimension: [*scores]})


def plot_score_bars(
    axes: Axes, scores: xr.DataArray, label: str, number_format: str = "{:.3g}"
) -> None:
    """jaxorg's models are blue, baselines orange and controls grey."""
    names = scores[scores.dims[0]].values.tolist()
    colours = [{"control": "0.6", "baseline": "C4"}.get(n.split(":")[0], "C0") for n in names]
    axes.bar_label(axes.barh(names, scores, color=colours), fmt=number_format, padding=3)
    axes.set(xlabel=label, xmargin=0.25)
    if 0.8 < scores.max() <= 1:
        axes.set_xticks([0, 0.5, 1])
    axes.invert_yaxis()


def fit_regressions(
    x: np.ndarray, y: np.ndarray, test_inputs: np.ndarray, steps: int, seed: int
) -> dict[str, np.ndarray]:
    """Fit each method to `x` and `y`, and return its predictions for `test_inputs`."""
    rate, radius = jo.Exponential(0.5, 0.01), jo.Exponential(5, 0.4)
    units = jo.models.Kohonen(jo.Sheet((10, 10)), rate=rate, radius=radius)

    def fit_and_predict(form: Any, targets: np.ndarray) -> np.ndarray:
        model = jo.models.VectorOutputMap(units, y.shape[1], jo.Exponential(0.9, 0.2), form)
        fit = jo.run(model, jo.stimuli.Dataset(np.hstack([x, targets])), steps=steps, key=seed)
        return np.asarray(fit.model.predict(fit.state, test_inputs))

    return {
        "locally linear map": fit_and_predict("linear", y),
        "locally constant map": fit_and_predict("constant", y),
        "baseline: linear": LinearRegression().fit(x, y).predict(test_inputs),
        "baseline: 5 neighbours": KNeighborsRegressor(weights="distance")
        .fit(x, y)
        .predict(test_inputs),
        CONTROL: fit_and_predict("linear", np.random.default_rng(seed).permutation(y)),
    }


def build_regression_claims(errors: xr.DataArray, source: str) -> list[Claim]:
    """The locally linear map at least halves the error of the control and of simpler fits."""
    ratios = errors.loc["locally linear map"] / errors
    return [
        Claim(
            f"linear map's error ÷ that of {other}",
            Source.qualitative(source),
            None,
            ratios.loc[other],
            high=max_ratio,
        )
        for other, max_ratio in {
            CONTROL: 0.1,
            "baseline: linear": 0.5,
            "locally constant map": 0.5,
        }.items()
    ]
