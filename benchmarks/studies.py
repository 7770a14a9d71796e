"""Sample tables and resumed sweeps beside the equivalent grid, and a run at a new step count."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import jaxorg as jo
from benchmarks._harness import Row, time_call

MAP = jo.models.Kohonen(jo.Sheet((10, 10)), rate=jo.Exponential(0.5, 0.01))
SQUARE = jo.stimuli.Uniform(2)
SWEEPS = [
    ("256 maps of 10×10", MAP, SQUARE, ("rate.start", "radius"), 16, 1000),
    ("90,000 Oja cells", jo.models.Oja(), SQUARE, ("rate", "stimulus.high"), 300, 100),
]
MAX_COST_RATIO = 1.2


def iterate_sweep_rows() -> Iterator[Row]:
    for label, model, stimulus, names, side, steps in SWEEPS:
        over = dict.fromkeys(names, np.linspace(0.1, 0.6, side))
        sweep = partial(jo.sweep, model, stimulus, steps=steps, horizon=2 * steps)
        grid = time_call(partial(sweep, over=over))
        samples = pd.DataFrame(itertools.product(*over.values()), columns=pd.Index(names))
        cases = {
            "A sample table": ({"over": samples}, grid.output),
            "A resumed sweep": ({"resume": grid.output}, sweep(over=over, steps=2 * steps)),
        }
        for name, (options, expected) in cases.items():
            timing = time_call(partial(sweep, **options))
            weights = (table["weights"].to_numpy().ravel() for table in (timing.output, expected))
            difference = abs(np.subtract(*weights)).max()
            yield Row(
                f"{name}, {label}, {steps:,} steps",
                "ms",
                timing,
                {"the grid": grid},
                {"the grid": 1 / MAX_COST_RATIO},
                f"weights differ by {difference:.0e}",
                difference < 1e-5,
            )


def rows() -> Iterator[Row]:
    yield from iterate_sweep_rows()
    step_counts = itertools.count(1001)
    repeated = time_call(lambda: jo.run(MAP, SQUARE, steps=1000, key=0))
    varied = time_call(lambda: jo.run(MAP, SQUARE, steps=next(step_counts), key=0))
    work = "`run` of a 10×10 map at a new step count, from 1,001"
    yield Row(work, "ms", varied, {"a repeated call": repeated}, {"a repeated call": 1 / 3})
