"""A layer of online BCM cells."""

from collections.abc import Iterator

import numpy as np

import jaxorg as jo
from benchmarks._harness import Row, time_call

CELLS, INPUTS, STEPS, RATE, MEMORY = 256, 169, 20_000, 1e-3, 100


def rows() -> Iterator[Row]:
    x = np.random.default_rng(0).exponential(0.05, (STEPS, INPUTS)).astype(np.float32)
    rule = jo.models.BCM(CELLS, RATE, MEMORY, start_low=-0.1, start_high=0.2)
    start = jo.run(rule, jo.stimuli.Dataset(x, shuffle=False), steps=0, key=0).state

    def train_numpy() -> np.ndarray:
        w, theta = np.array(start.weights), np.array(start.moment)
        for sample in x:
            c = w @ sample
            w += np.outer(RATE * c * (c - theta), sample)
            theta += (c * c - theta) / MEMORY
        return w

    jaxorg_timing = time_call(
        lambda: (
            jo.run(rule, jo.stimuli.Dataset(x, shuffle=False), steps=STEPS, key=0).state.weights
        ),
        CELLS * STEPS,
    )
    peer = time_call(train_numpy, CELLS * STEPS)
    difference = float(abs(jaxorg_timing.output - peer.output).max())
    work, check = f"BCM, {CELLS} cells, {INPUTS} inputs", f"weights differ by {difference:.0e}"
    yield Row(
        work,
        "ns per cell and step",
        jaxorg_timing,
        {"batched NumPy": peer},
        {"batched NumPy": 8},
        check,
        difference < 1e-3,
    )
