"""Oja's rule and BCM are recovered from noisy recordings of half the cells.

A polynomial with every coefficient at zero is fitted through `run` to the activity, of which a
fifth of the values is missing too. With weak inputs to sigmoid cells the output hardly varies, so
its powers are collinear: the fit predicts the weights with wrong coefficients, and must flag them.
A network is fitted to the recording of Oja's rule as well.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import Ablation, BaseSettings, Claim, Source, main

OJA, BCM = {"x y": 1.0, "y^2 w": -1.0}, {"x y^2": 1.0, "x y theta": -1.0}
CELLS, INPUTS, STEPS, MISSING_FRACTION = 4, 4, 60, 0.2
SOURCE = Source.derived("the rule that made the recording")


@dataclass(frozen=True)
class Settings(BaseSettings):
    trajectories: int = 64
    starts: int = 8
    network_iterations: int = 500


QUICK = {"trajectories": 32, "starts": 2, "network_iterations": 150}
ABLATIONS = [
    Ablation.of_learning(jo.models.LocalRule),
    Ablation.of_function(
        "inputs out of order",
        jo.analysis,
        "fit_rule",
        lambda fit, rule, inputs, **options: fit(rule, inputs[:, ::-1], **options),
    ),
]


class Case(NamedTuple):
    """A rule, the family that is fitted to it, and the scale of its inputs and noise."""

    coefficients: dict[str, float]
    terms: tuple[str, ...]
    options: dict[str, Any]
    input_scale: float
    noise: float

    def draw_trials(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return inputs and initial weights. BCM needs inputs that are not centred."""
        shapes = (count, STEPS, INPUTS), (count, CELLS, INPUTS)
        if self.coefficients is BCM:
            inputs, weights = rng.random(shapes[0]) ** 2, 0.7 * rng.random(shapes[1])
        else:
            deviations = np.linspace(1.2, 0.5, INPUTS)
            inputs, weights = rng.normal(0, deviations, shapes[0]), rng.normal(0, 0.4, shapes[1])
        return self.input_scale * inputs, self.input_scale * weights


CASES = {
    "Oja": Case(OJA, jo.models.list_terms(), {"rate": 0.04}, 1.0, 0.05),
    "BCM": Case(BCM, jo.models.list_terms(1, 2, 1, 1), {"rate": 0.1, "memory": 5}, 1.2, 0.03),
    "Oja, weak inputs": Case(
        OJA, jo.models.list_terms(), {"rate": 0.1, "activation": "sigmoid"}, 0.3, 0.002
    ),
}


def record_activity(rule: Any, trials: Any, noise: float, rng: np.random.Generator) -> np.ndarray:
    activity = np.asarray(jo.analysis.simulate_recording(rule, *trials).activity)
    activity = activity + rng.normal(0, noise, activity.shape)
    activity[..., CELLS // 2 :] = np.nan
    return np.where(rng.random(activity.shape) < MISSING_FRACTION, np.nan, activity)


def compute_weight_r2(true_rule: Any, fitted_rule: Any, trials: Any) -> float:
    """Return R² of the weight changes on trajectories that were not fitted."""
    true, fitted = (
        np.asarray(jo.analysis.simulate_recording(rule, *trials).weights) - trials[1][:, None]
        for rule in (true_rule, fitted_rule)
    )
    return float(1 - np.mean((fitted - true) ** 2) / true.var())


def simulate(settings: Settings) -> xr.Dataset:
    rng, tables, network = np.random.default_rng(settings.seed), [], xr.Dataset()
    for name, case in CASES.items():
        rule = jo.models.PolynomialRule.of(case.coefficients, **case.options)
        trials, held_out = (case.draw_trials(settings.trajectories, rng) for _ in range(2))
        activity = record_activity(rule, trials, case.noise, rng)
        options: Any = {"activity": activity, "initial_weights": trials[1], "key": settings.key}
        options["starts"] = settings.starts
        family = jo.models.PolynomialRule.of(case.terms, **case.options)
        estimate = jo.analysis.fit_rule(family, trials[0], **options)
        table = estimate.table[["estimate", "standard_error", "is_identified"]].astype(float)
        table["true"] = "parameter", [case.coefficients.get(term, 0.0) for term in case.terms]
        tables.append(table.assign(r2=compute_weight_r2(rule, estimate.model, held_out)))
        if name == "Oja":
            family = jo.models.NetworkRule.of(settings.key, **case.options)
            iterations = settings.network_iterations
            estimate = jo.analysis.fit_rule(family, trials[0], iterations=iterations, **options)
            y = np.linspace(-1, 2, 31)
            value, error = estimate.compute_plasticity(1.0, y, 0.5)
            r2 = [compute_weight_r2(rule, fit, held_out) for fit in (family, estimate.model)]
            network = xr.Dataset(
                {"plasticity": ("y", value), "error": ("y", error), "network_r2": ("stage", r2)},
                {"y": y, "stage": ["untrained", "trained"]},
            )
    return xr.concat(tables, "case", join="outer").assign_coords(case=list(CASES)).merge(network)


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    errors = abs(data["estimate"] - data["true"])
    largest, weak = errors.max("parameter"), {"case": "Oja, weak inputs"}
    return [
        *(
            Claim(f"largest coefficient error, {case}", SOURCE, 0, largest.sel(case=case), 0, 0.1)
            for case in ("Oja", "BCM")
        ),
        Claim(
            "fraction of those coefficients that are flagged as identified",
            SOURCE,
            1,
            data["is_identified"].sel(case=["Oja", "BCM"]).mean(),
            low=1,
        ),
        Claim(
            "largest of all 78 errors, in standard errors",
            Source.derived("normal errors"),
            None,
            (errors / data["standard_error"]).max(),
            0,
            4,
            failure_rate=0.005,
        ),
        Claim("weak inputs: R² of unseen weights", SOURCE, 1, data["r2"].sel(weak), 0.99, 1),
        Claim(
            "weak inputs: largest coefficient error",
            Source.qualitative("collinearity"),
            None,
            largest.sel(weak),
            0.3,
        ),
        Claim(
            "coefficients that are wrong by over 0.3 and not flagged",
            SOURCE,
            0,
            ((errors > 0.3) & (data["is_identified"] == 1)).sum(),
            high=0,
        ),
        Claim("network: R² of unseen weights", SOURCE, 1, data["network_r2"][1], 0.9, 1),
        Claim(
            "control: the same before training",
            Source.derived("no learning"),
            0,
            data["network_r2"][0],
            high=0.3,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("aaa;bbb;ccd", (9, 7.5))
    for panel, (name, case) in zip("abc", CASES.items(), strict=True):
        table, indices = data.sel(case=name, parameter=list(case.terms)), np.arange(len(case.terms))
        labels = [t.replace("^2", "²").replace("theta", "θ").replace(" ", "") for t in case.terms]
        axes[panel].plot(indices, table["true"], "k_", markersize=11, label="true")
        for flag, label, colour in ((1, "identified", "C0"), (0, "not identified", "C1")):
            selected = (table["is_identified"] == flag).to_numpy()
            values = table["estimate"][selected], 2 * table["standard_error"][selected]
            jo.plots.plot_measurements(
                axes[panel], indices[selected], *values, color=colour, label=label
            )
        axes[panel].set_xticks(indices, labels, rotation=60, fontsize=7)
        axes[panel].set(
            ylabel="coefficient ± 2 s.e.", title=f"{name}: R² = {table['r2'].item():.4f}"
        )
    axes["c"].set_yscale("symlog", linthresh=1)
    axes["a"].legend(ncols=3)
    y, plasticity, band = data["y"], data["plasticity"], 2 * data["error"]
    jo.plots.plot_prediction(axes["d"], y, y - 0.5 * y**2, label="Oja's rule")
    axes["d"].fill_between(y, plasticity - band, plasticity + band, alpha=0.3)
    axes["d"].plot(y, plasticity, label="network ± 2 s.e.")
    axes["d"].set(xlabel="output y", ylabel="f at x = 1, w = 0.5", title="A network as the rule")
    axes["d"].legend()
    return figure


if __name__ == "__main__":
    main()
