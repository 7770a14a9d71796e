"""GCAL on one core, beside the same model with dense matrices, and as its sheet grows.

The dense reference runs at density 48; at the published size its matrices would need 2 GB each.
GCAL skips inactive cells, so the large sheets are timed after the first, more active, steps.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxorg as jo
from benchmarks._harness import Row, Timing, read_peak_memory_gb, time_call
from jaxorg.parts import ConnectionFields, blur, unit_sum

DENSE, SMALL = "dense masked JAX", "48² cells"
WARM_UP_STEPS, TIMED_STEPS = 1500, 500


def build_dense_matrix(fields: ConnectionFields, weights: jax.Array) -> np.ndarray:
    """The same connections as a (target, source) matrix."""
    shape = fields.channels * fields.source.units
    matrix = jax.jit(jax.jacrev(lambda x: fields.transmit(weights, x).ravel()))(jnp.zeros(shape))
    return np.asarray(matrix)


def pin_to_one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def compare_with_dense(steps: int = 100) -> Row:
    model = jo.models.GCAL()
    images = jo.stimuli.OrientedGaussians().samples(jax.random.key(0), steps).reshape(steps, -1)
    stimulus = jo.stimuli.Dataset(images, shuffle=False)
    start = jo.run(model, stimulus, steps=0, key=0).state
    afferent = build_dense_matrix(model.afferents, start.afferent)
    connected_indices = np.flatnonzero(afferent.any(0))
    matrices = jax.device_put(
        (afferent[:, connected_indices], build_dense_matrix(model.laterals, start.inhibitory))
    )

    @jax.jit
    def run_reference(matrices: Any) -> jax.Array:
        masks, rates = [m > 0 for m in matrices], (0.1 / 137, 0.3 / 421)

        def present_image(state: Any, image: jax.Array) -> tuple[Any, None]:
            (afferent, inhibitory), threshold, average = state
            lgn = model.lgn(image).ravel()[connected_indices]
            driven = 1.5 * (afferent @ lgn) - threshold

            def apply_lateral_interaction(_: int, y: jax.Array) -> jax.Array:
                excited = blur(model.cortex, 1.2, y.reshape(48, 48)).ravel()
                return jax.nn.relu(driven + 1.7 * excited - 1.4 * (inhibitory @ y))

            y = jax.lax.fori_loop(0, 15, apply_lateral_interaction, jax.nn.relu(driven))
            projections = zip(state[0], rates, masks, (lgn, y), strict=True)
            learned = tuple(
                unit_sum(w + r * mask * jnp.outer(y, pre)) for w, r, mask, pre in projections
            )
            average = 0.009 * y + 0.991 * average
            return (learned, threshold + 0.01 * (average - 0.024), average), None

        initial_state = matrices, start.threshold.ravel(), start.average.ravel()
        return jax.lax.scan(present_image, initial_state, images)[0][2]

    jaxorg_timing = time_call(
        lambda: jo.run(model, stimulus, steps=steps, key=0).state.average, steps
    )
    peer = time_call(lambda: run_reference(matrices), steps)
    difference = abs(jaxorg_timing.output.ravel() - peer.output).max()
    check = f"mean activities differ by {difference:.0e}", bool(difference < 1e-4)
    return Row(
        "GCAL at density 48, one core",
        "ms per presentation",
        jaxorg_timing,
        {DENSE: peer},
        {DENSE: 7},
        *check,
    )


def count_synapses(model: Any) -> int:
    """Return the afferent and inhibitory synapses, without those that an edge truncates."""
    return sum(
        int(jax.jit(lambda f=f: f.present.sum())()) for f in (model.afferents, model.laterals)
    )


def time_synapse(density: int, area: float) -> tuple[Timing, float, float]:
    """Return the time per synapse and step, and the peak GB of a run and of its continuation."""
    model = jo.models.GCAL(density, area)
    stimulus = model.make_gaussians()
    early = jax.block_until_ready(jo.run(model, stimulus, steps=WARM_UP_STEPS, key=0))
    run_peak_gb = read_peak_memory_gb()

    def resume_run() -> None:
        jax.block_until_ready(jo.run(model, stimulus, steps=TIMED_STEPS, resume=early))

    timing, resumed_peak_gb = time_call(resume_run, TIMED_STEPS, 0.1), read_peak_memory_gb()
    seconds = timing.seconds / count_synapses(model)
    return Timing(seconds, timing.compilation), run_peak_gb, resumed_peak_gb


def call_on_one_core(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1, pin_to_one_core) as pool:
        return pool.apply(function, arguments)


def rows() -> Iterator[Row]:
    unit = "ns per synapse and presentation"
    default_row = call_on_one_core(compare_with_dense)
    yield default_row
    dense = Timing(default_row.peers[DENSE].seconds / count_synapses(jo.models.GCAL()))
    published, peak_gb, resumed_peak_gb = call_on_one_core(time_synapse, 98, 1.5)
    check = f"peak memory {peak_gb:.2f} GB (target 2); {resumed_peak_gb:.2f} GB when resumed"
    yield Row(
        "GCAL at the published size",
        unit,
        published,
        {DENSE: dense},
        {DENSE: 10},
        check,
        peak_gb < 2,
    )
    small, large = (call_on_one_core(time_synapse, 48, area)[0] for area in (1, 3))
    yield Row("GCAL with 144² cells", unit, large, {SMALL: small}, {SMALL: 1})
