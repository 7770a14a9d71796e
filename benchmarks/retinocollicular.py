"""Koulakov's and Gierer's models at the published size, against a time limit for one run."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import jaxorg as jo
from benchmarks._harness import Row, Timing, time_call

MOUSE = jo.models.MouseAnatomy.from_genotype("Isl2-EphA3 ki/+")


def time_full_run(work: str, model: Any, steps: int) -> Row:
    timing = time_call(lambda: jo.run(model, steps=steps, key=0).state)
    weights = np.asarray(model.count_synapses(timing.output))
    is_wild_type = ~np.asarray(timing.output.is_isl2)
    order = jo.measures.measure_lattice_order(
        weights[is_wild_type], MOUSE.retina.positions[is_wild_type], MOUSE.colliculus.positions
    )
    check = f"{order.node_fraction:.0%} of the lattice is ordered"
    limit = "the limit"
    return Row(work, "s", timing, {limit: Timing(20)}, {limit: 1}, check, order.node_fraction > 0.9)


def rows() -> Iterator[Row]:
    yield time_full_run("Koulakov, 2,000 cells, 2·10⁷ iterations", jo.models.Koulakov(MOUSE), 10)
    yield time_full_run("Gierer, 2,000 cells, 10,000 epochs", jo.models.Gierer(MOUSE), 10_000)
