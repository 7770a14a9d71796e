"""How surely and how fast a map orders, against the width and shape of its kernel.

Nets of 20 × 20 start at random, with a radius that shrinks to 1. Chains of 20 keep one kernel;
its shapes are compared at equal half-height width. Order comes first, and accuracy after it.
Wider is faster, except for a box: it cannot order units that it always moves together.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main

HALF_HEIGHT = {"gaussian": np.sqrt(2 * np.log(2)), "box": 1.0, "exponential": np.log(2)}
"""The distance, in radii, at which each kernel falls to a half."""
RADII, WIDTHS = [1, 2, 4, 10], np.array([1, 2, 4, 8, 16])
NET_STEPS, CHAIN_STEPS = 10_000, 4000
_SIDE = (np.arange(23) + 0.5) / 23
PROBES = np.stack(np.meshgrid(_SIDE, _SIDE), -1).reshape(-1, 2)


@dataclass(frozen=True)
class Settings(BaseSettings):
    nets: int = 200
    """Seeds for each kernel and radius."""
    chains: int = 200


QUICK = {"nets": 8, "chains": 50}


def _is_ordered(model: Any, state: Any) -> jax.Array:
    is_chain = len(model.sheet.shape) == 1
    return (jo.measures.is_monotonic if is_chain else jo.measures.is_fold_free)(state.weights)


def _measure_ordering_time(kernel: Any, settings: Settings) -> np.ndarray:
    table = jo.sweep(
        jo.models.Kohonen(jo.Sheet(20), rate=0.1, kernel=kernel),
        jo.stimuli.Uniform(1),
        steps=CHAIN_STEPS,
        seeds=settings.seed_range(settings.chains),
        over={"radius": WIDTHS / HALF_HEIGHT[kernel]},
        record={"ordered": _is_ordered},
        every=5,
    )
    return np.median(np.where(table.ordered, table.step, CHAIN_STEPS).min(-1), -1)


def simulate(settings: Settings) -> xr.Dataset:
    rate, radius = jo.Exponential(0.5, 0.02), jo.Exponential(10, 1)
    net = jo.models.Kohonen(jo.Sheet((20, 20)), rate=rate, radius=radius)
    square, seeds = jo.stimuli.Uniform(2), settings.seed_range(settings.nets)
    over = {"kernel": [*HALF_HEIGHT], "radius.start": RADII}
    nets = jo.sweep(
        net, square, steps=NET_STEPS, seeds=seeds, over=over, measure={"ok": _is_ordered}
    )
    error = {"error": lambda _, state: jo.measures.quantization_error(state.weights, PROBES)}
    record = {"ordered": _is_ordered} | error
    phases = jo.sweep(net, square, steps=NET_STEPS, seeds=seeds[:8], record=record, every=10)
    return xr.Dataset(
        {
            "fold_free": (("kernel", "radius"), nets.ok.mean("seed").values),
            "time": (
                ("kernel", "width"),
                [_measure_ordering_time(k, settings) for k in HALF_HEIGHT],
            ),
            "ordered": phases.ordered.mean("seed"),
            "error": phases.error.mean("seed"),
        },
        {"kernel": [*HALF_HEIGHT], "radius": RADII, "width": WIDTHS},
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    fraction, time, source = data.fold_free, data.time, "Erwin, Obermayer & Schulten 1992"
    first_ordered_index = int(np.argmax(data.ordered.values == 1))
    gain = data.error[first_ordered_index] / data.error[-1]
    exponential_ratio = time.loc["exponential"].min() / time.loc["gaussian"].min()
    box_ratio = time.loc["box", 16] / time.loc["box"].min()
    claim_list = [
        Claim(
            "a box as wide as the chain is slower by", Source.regression(), None, box_ratio, low=5
        ),
        Claim(
            "best time to order, exponential ÷ Gaussian",
            Source.qualitative(source),
            None,
            exponential_ratio,
            low=1,
        ),
        Claim(
            "every net has been in order by step",
            Source.qualitative("Arbib 2001"),
            None,
            data.step[first_ordered_index],
            high=2000,
        ),
        Claim(
            "fine-tuning then divides the error by",
            Source.qualitative("Arbib 2001"),
            None,
            gain,
            low=3,
        ),
    ]
    for kernel in HALF_HEIGHT:
        wide, narrow = fraction.loc[kernel, 10], fraction.loc[kernel, 1]
        speed_up = time.loc[kernel, 1] / time.loc[kernel].min()
        claim_list += [
            Claim(
                f"{kernel}: fold-free from radius 10",
                Source.qualitative("Arbib 2001"),
                None,
                wide,
                low=0.8,
            ),
            Claim(
                f"control: {kernel}: fold-free from radius 1",
                Source.regression(),
                None,
                narrow,
                high=0.35,
            ),
            Claim(
                f"{kernel}: time to order at width 1 ÷ the best",
                Source.qualitative(source),
                None,
                speed_up,
                low=5,
            ),
        ]
    return claim_list


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abc", (11.5, 3.5))
    for kernel in HALF_HEIGHT:
        axes["a"].semilogx(RADII, data.fold_free.loc[kernel], "o-", label=kernel)
        axes["b"].loglog(WIDTHS, data.time.loc[kernel], "o-", label=kernel)
    axes["b"].axhline(CHAIN_STEPS, color="0.6", linestyle=":", label="end of the run")
    for name, ticks in (("a", RADII), ("b", WIDTHS)):
        axes[name].set_xticks(ticks, map(str, ticks))
        axes[name].minorticks_off()
    axes["a"].set(xlabel="first radius (lattice steps)", ylabel="share without a fold")
    axes["a"].set_title(f"Nets: {settings.nets} runs for each point")
    axes["b"].set(xlabel="half-height width (lattice steps)", ylabel="median steps to order")
    axes["b"].set_title(f"Chains: {settings.chains} runs for each point")
    axes["c"].plot(data.step, data.ordered, color="C3", label="share without a fold")
    axes["c"].plot(data.step, data.error / data.error.max(), color="C6", label="quantisation error")
    axes["c"].set(
        xscale="log",
        xlabel="step",
        ylabel="share of runs, or of the largest error",
        title="Ordering, then fine-tuning",
    )
    for panel in axes.values():
        panel.legend()
    return figure


if __name__ == "__main__":
    main()
