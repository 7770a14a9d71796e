"""Pairs of spikes cannot explain plasticity at different frequencies; triplets can, and give BCM.

Pair and triplet rules are fitted through `run` to the weight changes after spike pairings and
multiplets. Under Poisson spikes the fitted minimal triplet rule depresses below a threshold rate
and potentiates above it. Without `--data` the measurements are synthetic: a triplet rule made them.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import jaxorg as jo

from .._runner import Ablation, BaseSettings, Claim, Source, main
from . import _protocols as protocols

AMPLITUDES = "pair_potentiation", "triplet_potentiation", "pair_depression", "triplet_depression"
TIME_CONSTANTS = "tau_plus", "tau_minus", "tau_x", "tau_y"
BOUNDS = dict.fromkeys(AMPLITUDES, (0, 0.05)) | dict.fromkeys(TIME_CONSTANTS[2:], (5, 1000))
PAIR_NAMES = "pair_potentiation", "pair_depression"
FITTED_NAMES = {
    "pairing": {"pair": PAIR_NAMES, "triplet": (*AMPLITUDES[1:3], "tau_y")},
    "multiplet": {"pair": PAIR_NAMES, "triplet": (*AMPLITUDES[:3], "tau_y")},
}
"""The triplet rules are the minimal ones for visual cortex and for the hippocampus."""
SYNTHETIC_SOURCES = {
    "pairing": (protocols.list_pairing_protocols, jo.models.TripletSTDP(), 0.08),
    "multiplet": (
        protocols.list_multiplet_protocols,
        jo.models.TripletSTDP(5.3e-3, 8e-3, 3.5e-3, tau_y=40),
        0.02,
    ),
}
REFERENCE_ERRORS = {"pairing": (7.58, 0.36), "multiplet": (8.90, 3.27)}
"""For the data of Sjöström et al. 2001 and Wang et al. 2005: the pair rule's by non-negative least
squares, and the minimal triplet rule's at Pfister & Gerstner's parameters, as recalled."""
PRE_RATE, POST_RATES = 10.0, np.linspace(2, 40, 11)


@dataclass(frozen=True)
class Settings(BaseSettings):
    data: Path | None = None
    """A table of measurements, or a directory of them; see docs/inference.md."""
    starts: int = 16
    spikes: int = 100_000
    """In each Poisson run."""


QUICK = {"starts": 4, "spikes": 20_000}
ABLATIONS = [
    Ablation.of_learning(jo.models.TripletSTDP, fields=("weight_change",)),
    Ablation.of_function(
        "no triplet trace",
        jo.models.TripletSTDP,
        "step",
        lambda step, rule, *inputs: step(jo.replace(rule, {"tau_y": 1e-3}), *inputs),
    ),
]


def predict_changes(rule: Any, spikes: np.ndarray) -> jax.Array:
    def run_protocol(rows: Any) -> jax.Array:
        stimulus = jo.stimuli.Dataset(rows, shuffle=False)
        return jo.run(rule, stimulus, steps=len(rows), key=0).state.weight_change

    return jax.vmap(run_protocol)(spikes)


def synthesize_measurements(settings: Settings) -> dict[str, pd.DataFrame]:
    rng, tables = np.random.default_rng(settings.seed), {}
    for kind, (list_protocols, rule, error) in SYNTHETIC_SOURCES.items():
        table = list_protocols()
        changes = rng.normal(predict_changes(rule, protocols.stack_spikes(table)), error)
        tables[kind] = table.assign(weight_change=changes, standard_error=error)
    return tables


def fit_rules(kind: str, table: pd.DataFrame, settings: Settings) -> tuple[xr.Dataset, Any]:
    """Return the fits to one table, and the triplet rule."""
    spikes, estimates = protocols.stack_spikes(table), []
    for names in FITTED_NAMES[kind].values():
        start = jo.replace(jo.models.TripletSTDP(), {n: 0.005 * (n in names) for n in AMPLITUDES})
        estimates.append(
            jo.analysis.fit_measurements(
                lambda rule: predict_changes(rule, spikes),
                start,
                observed=table["weight_change"],
                standard_error=table["standard_error"],
                fit={name: BOUNDS[name] for name in names},
                starts=settings.starts,
                key=settings.key,
            )
        )
    descriptions = table.get("post_minus_pre_ms")
    if descriptions is None:
        descriptions = (
            table["pre_times_ms"].astype(str) + " | " + table["post_times_ms"].astype(str)
        )
    variables = {
        "observed": (kind, table["weight_change"]),
        "standard_error": (kind, table["standard_error"]),
        "frequency": (kind, table["frequency_hz"]),
        "protocol": (kind, np.array(descriptions.tolist())),
        "predicted": (("rule", kind), [predict_changes(e.model, spikes) for e in estimates]),
        "error": ("rule", [estimate.mean_square for estimate in estimates]),
    }
    fits = xr.Dataset({f"{kind}_{name}": variable for name, variable in variables.items()})
    return fits, estimates[1].model


def simulate(settings: Settings) -> xr.Dataset:
    if settings.data is None:
        print("No --data: the measurements are synthetic.")
        tables = synthesize_measurements(settings)
    else:
        tables = protocols.read_measurements(settings.data)
    fits = {kind: fit_rules(kind, table, settings) for kind, table in tables.items()}
    rule = fits["pairing"][1] if "pairing" in fits else jo.models.TripletSTDP()
    drifts = jo.sweep(
        rule,
        jo.stimuli.PoissonSpikes(PRE_RATE),
        steps=settings.spikes,
        seeds=settings.seed_range(16),
        over={"stimulus.post_rate": POST_RATES},
        measure={"drift": lambda _, state: 1000 * state.weight_change / state.time},
    )
    parameters = {name: float(getattr(rule, name)) for name in AMPLITUDES + TIME_CONSTANTS}
    data = xr.merge([drifts[["drift"]], *(fit for fit, _ in fits.values())])
    return data.assign(parameters).assign_coords(rule=["pair", "triplet"])


def predict_drift(data: xr.Dataset, post_rates: Any) -> np.ndarray:
    parameters = ([data[name].item() for name in names] for names in (AMPLITUDES, TIME_CONSTANTS))
    return jo.theory.bcm.compute_triplet_drift(PRE_RATE, post_rates, *parameters)


def list_fit_claims(data: xr.Dataset, kind: str, is_synthetic: bool) -> list[Claim]:
    pair, triplet = data[f"{kind}_error"].to_numpy()
    if is_synthetic:
        count, label = data.sizes[kind], f"synthetic {kind} data"
        bound = stats.chi2.isf(1e-3, count - len(FITTED_NAMES[kind]["triplet"])) / count
        source = Source.derived("χ² of the rule that made the data")
        return [
            Claim(
                f"{label}: error of the triplet rule",
                source,
                None,
                triplet,
                0,
                bound,
                failure_rate=1e-3,
            ),
            Claim(f"control: {label}, error of the pair rule", source, None, pair, low=bound),
        ]
    expected_pair, max_triplet = REFERENCE_ERRORS[kind]
    return [
        Claim.near(
            f"{kind} data: error of the pair rule",
            Source.derived("linear least squares"),
            expected_pair,
            pair,
            0.01,
        ),
        Claim(
            f"{kind} data: error of the triplet rule",
            Source.derived("the recalled parameters"),
            None,
            triplet,
            0,
            max_triplet,
        ),
    ]


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    drift = data["drift"].mean("seed").to_numpy()
    quadratic, linear = np.linalg.lstsq(np.c_[POST_RATES**2, POST_RATES], drift)[0]
    threshold = 1000 * data["pair_depression"] * data["tau_minus"]
    threshold /= data["triplet_potentiation"] * data["tau_plus"] * data["tau_y"]
    expected, source = (
        predict_drift(data, POST_RATES),
        Source.derived("the mean under Poisson spikes"),
    )
    kinds = [kind for kind in FITTED_NAMES if kind in data.dims]
    return [
        *(claim for kind in kinds for claim in list_fit_claims(data, kind, settings.data is None)),
        Claim.relative(
            "rate at which depression ends, Hz", source, threshold, -linear / quadratic, 0.05
        ),
        Claim(
            "largest distance of the drift from x y (y − θ), over its range",
            source,
            0,
            abs(drift - expected).max() / np.ptp(expected),
            0,
            0.05,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (11.5, 3.9))
    figure.suptitle("Synthetic measurements" if settings.data is None else "Measurements")
    for panel, kind in zip("ab", FITTED_NAMES, strict=True):
        axes[panel].set_visible(kind in data.dims)
        if kind not in data.dims:
            continue
        protocol, ax = data[f"{kind}_protocol"].to_numpy(), axes[panel]
        x, groups = np.arange(len(protocol)), []
        if kind == "pairing":
            x, groups = data["pairing_frequency"].to_numpy(), [protocol == p for p in set(protocol)]
            ax.set(xlabel="pairing frequency (Hz)", title="Pairs in both orders")
        else:
            ax.set_xticks(x, protocol, rotation=90, fontsize=7)
            ax.set(xlabel="pre | post spike times (ms)", title="Multiplets")
        measured = data[f"{kind}_observed"], data[f"{kind}_standard_error"]
        jo.plots.plot_measurements(ax, x, *measured, color="black")
        for index, rule in enumerate(data["rule"].to_numpy()):
            predicted, colour = data[f"{kind}_predicted"][index].to_numpy(), f"C{1 - index}"
            label = f"{rule} rule, error {data[f'{kind}_error'][index].item():.2f}"
            ax.plot(x, predicted, "_", markersize=11, color=colour, label=label)
            for group in groups:
                ax.plot(x[group], predicted[group], color=colour)
        ax.set(ylabel="weight change (fraction)")
        ax.legend()
    rates = np.linspace(0, POST_RATES[-1], 100)
    jo.plots.plot_prediction(axes["c"], rates, predict_drift(data, rates), label="BCM: x y (y − θ)")
    jo.plots.plot_measurements(
        axes["c"], POST_RATES, data["drift"].mean("seed"), label="triplet rule"
    )
    axes["c"].axhline(0, color="0.8", linewidth=0.8)
    axes["c"].set(
        xlabel="postsynaptic rate y (Hz)", ylabel="weight change per second", title="Poisson spikes"
    )
    axes["c"].legend()
    return figure


if __name__ == "__main__":
    main()
