"""A map predicts the chaotic Mackey-Glass series, and notices when the process changes.

Four values, six steps apart, predict the value six steps on. For monitoring, a map learns the
normal process, and its quantisation error is higher for a series whose delay is 20, not 17.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.metrics import roc_auc_score

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main
from ._scores import (
    CONTROL,
    build_regression_claims,
    build_score_array,
    fit_regressions,
    plot_score_bars,
)

LAG, TRAINING_LENGTH, TEST_LENGTH = 6, 5000, 1000


@dataclass(frozen=True)
class Settings(BaseSettings):
    steps: int = 100_000


QUICK = {"steps": 50_000}


def _make_windows(series: np.ndarray) -> np.ndarray:
    return sliding_window_view(series, 4 * LAG + 1)[:, ::LAG]


def _compute_anomaly_scores(
    past: np.ndarray, test_rows: np.ndarray, settings: Settings
) -> dict[str, np.ndarray]:
    rate, radius = jo.Exponential(0.5, 0.01), jo.Exponential(8, 0.3)
    model = jo.models.Kohonen(jo.Sheet((15, 15)), rate=rate, radius=radius)

    def compute_errors(series: np.ndarray) -> np.ndarray:
        normal = jo.stimuli.Dataset(_make_windows(series))
        fit = jo.run(model, normal, steps=settings.steps, key=settings.key)
        units = np.asarray(model.prototypes(fit.state))
        return np.linalg.norm(
            test_rows - units[np.asarray(jo.measures.find_winners(units, test_rows))], axis=1
        )

    offsets, precision = test_rows - past.mean(), np.linalg.inv(np.cov(_make_windows(past).T))
    return {
        "map": compute_errors(past),
        "baseline: Mahalanobis": np.sum(offsets @ precision * offsets, 1),
        CONTROL: compute_errors(np.random.default_rng(settings.seed).permutation(past)),
    }


def simulate(settings: Settings) -> xr.Dataset:
    start = np.random.default_rng(settings.seed).uniform(0.6, 1.3)
    past, future = np.split(
        jo.stimuli.simulate_mackey_glass(TRAINING_LENGTH + TEST_LENGTH, start=start),
        [TRAINING_LENGTH],
    )
    training_rows, test_rows = _make_windows(past), _make_windows(future)
    predictions = fit_regressions(
        training_rows[:, :-1],
        training_rows[:, -1:],
        test_rows[:, :-1],
        settings.steps,
        settings.seed,
    )
    truth = test_rows[:, -1]
    errors = {name: np.mean((y[:, 0] - truth) ** 2) ** 0.5 for name, y in predictions.items()}
    faulty = _make_windows(jo.stimuli.simulate_mackey_glass(TEST_LENGTH, delay=20, start=start))
    anomaly_scores = _compute_anomaly_scores(past, np.vstack([test_rows, faulty]), settings)
    is_faulty = np.repeat([0, 1], len(truth))
    return xr.Dataset(
        {
            "truth": ("time", truth),
            "forecast": ("time", predictions["locally linear map"][:, 0]),
            "error": build_score_array(errors) / truth.std(),
            "alarm": ("watch", anomaly_scores["map"]),
            "area": build_score_array(
                {n: roc_auc_score(is_faulty, a) for n, a in anomaly_scores.items()}, "monitor"
            ),
        }
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    area, area_difference = data.area.loc["map"], data.area.loc["map"] - data.area.loc[CONTROL]
    return [
        *build_regression_claims(data.error, "Martinetz, Berkovich & Schulten 1993"),
        Claim(
            "area under the monitor's ROC curve",
            Source.qualitative("Arbib 2001"),
            None,
            area,
            low=0.9,
        ),
        Claim(
            "control: its lead over a map of the shuffled series",
            Source.regression(),
            None,
            area_difference,
            low=0.2,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab;cd", (10.5, 6), width_ratios=[2, 1])
    axes["a"].plot(data.truth[:240], color="black", linewidth=1, label="held-out series")
    axes["a"].plot(data.forecast[:240], "o", markersize=2.5, label="locally linear map")
    axes["a"].set(xlabel="time", ylabel="x", title="Prediction, six steps ahead", ymargin=0.2)
    plot_score_bars(axes["b"], data.error, "r.m.s. error ÷ standard deviation", "{:.3f}")
    axes["c"].plot(data.alarm, linewidth=0.7)
    axes["c"].axvline(len(data.truth), color="C1", label="delay 20 from here")
    axes["c"].set(xlabel="time", ylabel="quantisation error", title="Monitoring")
    plot_score_bars(axes["d"], data.area, "area under the ROC curve", "{:.2f}")
    for name in "ac":
        axes[name].legend(loc="upper left", ncols=2)
    return figure


if __name__ == "__main__":
    main()
