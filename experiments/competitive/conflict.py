"""A sheet that maps three dimensions ignores the third until it varies enough, and then buckles.

The onset and its wavelength follow Ritter and Schulten. Beyond it the pattern coarsens, and each
slope from trough to ridge is a patch that maps the whole secondary feature. Position changes
fastest at the patches' borders.
"""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.theory import feature_maps as theory
from jaxorg.validation import validate_integer

from .._runner import BaseSettings, Claim, Source, main

RADIUS, SUPERCRITICAL_LEVEL = 2.0, 3.0
LEVELS = np.array([0.8, 0.9, 1.0, 1.1, 1.3, 2.0, SUPERCRITICAL_LEVEL])
"""The secondary feature's standard deviation, in predicted thresholds."""
SUBCRITICAL_LEVEL, RATE, RECORD_INTERVAL = 0.9, 0.01, 500
"""The level, rate and interval at which the decay of a flat map's fluctuations is recorded."""


@dataclass(frozen=True)
class Settings(BaseSettings):
    side: int = 36
    steps: int = 300_000


QUICK = {"side": 26, "steps": 160_000}


def simulate(settings: Settings) -> xr.Dataset:
    side = validate_integer("--side", settings.side, low=16)
    validate_integer("--steps", settings.steps, low=20 * RECORD_INTERVAL)
    sheet = jo.Sheet((side, side), wrap=True)
    model = jo.models.Kohonen(
        sheet, rate=jo.Exponential(0.02, 0.002), radius=RADIUS, period=[side, side, 0]
    )

    flat = {"weights": np.pad(sheet.positions, [(0, 0), (0, 1)]).reshape(side, side, 3)}

    def train_map(model: jo.Model, level: float, **options: Any) -> jo.Result:
        half_range = np.sqrt(3) * level * theory.compute_conflict_threshold(RADIUS)
        box = jo.stimuli.Uniform(3, [0, 0, -half_range], [side, side, half_range])
        return jo.run(model, box, steps=settings.steps, key=settings.key, state=flat, **options)

    maps = [train_map(model, level).state.weights for level in LEVELS]
    record = {"secondary": lambda _, state: state.weights[..., 2]}
    steady = train_map(
        jo.replace(model, {"rate": RATE}), SUBCRITICAL_LEVEL, record=record, every=RECORD_INTERVAL
    )
    modes = np.fft.fft2(steady.records["secondary"]).reshape(-1, sheet.units)
    autocorrelation = np.sum(modes[1:] * modes[:-1].conj(), 0).real / np.sum(
        abs(modes[:-1]) ** 2, 0
    )
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(side)] * 2)).ravel()
    is_resolved = frequency < 0.2  # finer modes are barely excited
    learning = RECORD_INTERVAL * RATE * 2 * np.pi * RADIUS**2 / sheet.units
    return xr.Dataset(
        {
            "weights": (("level", "row", "column", "feature"), maps),
            "frequency": ("mode", frequency[is_resolved]),
            "growth": ("mode", np.log(autocorrelation[is_resolved]) / learning),
        },
        {"level": LEVELS},
    )


def _compute_amplitude(data: xr.Dataset) -> xr.DataArray:
    deviations = data.level * theory.compute_conflict_threshold(RADIUS)
    return data.weights.isel(feature=2).std(["row", "column"]) / deviations


def _estimate_peak_wavelength(data: xr.Dataset) -> float:
    """Return the wavelength at which a polynomial fit to the growth rates peaks."""
    fit: Any = np.polynomial.Polynomial.fit(data.frequency**2, data.growth, 4)
    squares, growth = fit.linspace(1000)
    return squares[growth.argmax()] ** -0.5


def _compute_feature_and_gradient(data: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The secondary feature, and the size of position's gradient, well above the onset."""
    weights = data.weights.sel(level=SUPERCRITICAL_LEVEL).values
    steps = np.stack([np.roll(weights, 1, axis) - np.roll(weights, -1, axis) for axis in (0, 1)])
    slopes = (
        np.asarray(jo.parts.wrap_difference(jnp.asarray(steps[..., :2]), jnp.array(len(weights))))
        / 2
    )
    return weights[..., 2], np.sqrt(np.sum(slopes**2, (0, 3)))


def _compute_border_ratio(secondary: np.ndarray, gradient: np.ndarray) -> float:
    inner, outer = np.quantile(abs(secondary), [0.25, 0.75])
    return gradient[abs(secondary) > outer].mean() / gradient[abs(secondary) < inner].mean()


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    amplitude, source = _compute_amplitude(data), "Ritter & Schulten 1988"
    wavelength = _estimate_peak_wavelength(data)
    secondary, gradient = _compute_feature_and_gradient(data)
    shifts = np.random.default_rng(settings.seed).integers(settings.side, size=(100, 2))
    shifted = np.mean(
        [_compute_border_ratio(np.roll(secondary, s, (0, 1)), gradient) for s in shifts]
    )
    ratio, expected = (
        _compute_border_ratio(secondary, gradient),
        theory.compute_conflict_wavelength(RADIUS),
    )
    return [
        Claim(
            "amplitude at 0.9 of the threshold",
            Source.derived(source),
            0,
            amplitude.loc[0.9],
            high=0.07,
        ),
        Claim(
            "amplitude at 1.1 of the threshold",
            Source.derived(source),
            None,
            amplitude.loc[1.1],
            low=0.25,
        ),
        Claim.relative(
            "wavelength of the least stable mode",
            Source.derived(source),
            expected,
            wavelength,
            0.15,
        ),
        Claim(
            "position's gradient, borders ÷ centres",
            Source.qualitative("Arbib 2001"),
            None,
            ratio,
            low=1.2,
        ),
        Claim.near(
            "control: the same with the patches shifted",
            Source.derived("symmetry"),
            1,
            shifted,
            0.05,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab;cd", (8.6, 7))
    jo.plots.plot_measurements(axes["a"], LEVELS, _compute_amplitude(data), label="measured")
    axes["a"].axvline(1, color="black", linewidth=1, label="predicted onset")
    axes["a"].set(xlabel="secondary feature's deviation ÷ σ√(e/2)", title="Onset")
    axes["a"].set_ylabel("its deviation on the map ÷ in the stimuli")
    jo.plots.plot_measurements(
        axes["b"], data.frequency, data.growth, markersize=3, label="measured"
    )
    line, deviation = (
        np.linspace(0, 0.2),
        SUBCRITICAL_LEVEL * theory.compute_conflict_threshold(RADIUS),
    )
    growth = theory.compute_conflict_growth(2 * np.pi * line, deviation, RADIUS)
    jo.plots.plot_prediction(axes["b"], line, growth, label="predicted")
    axes["b"].set(xlabel="cycles per lattice step", ylabel="growth rate ÷ rate of learning")
    axes["b"].set_title(f"Modes at {SUBCRITICAL_LEVEL} of the threshold")
    secondary, gradient = _compute_feature_and_gradient(data)
    jo.plots.plot_field(axes["c"], secondary).set_title("Secondary feature at 3 thresholds")
    jo.plots.plot_field(axes["d"], gradient, cmap="magma", vmin=gradient.min())
    axes["d"].contour(secondary, [0], colors="white", linewidths=0.8)
    axes["d"].set_title("Position's gradient; lines: secondary feature 0")
    for name in "ab":
        axes[name].legend()
    for name, label in (("c", "weight"), ("d", "distance per lattice step")):
        figure.colorbar(axes[name].images[0], shrink=0.8, label=label)
    return figure


if __name__ == "__main__":
    main()
