"""The Ising magnet, reaction-diffusion sheets, and a large Network of Networks."""

import multiprocessing
import os
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np

import jaxorg as jo
from benchmarks._harness import Row, Timing, import_optional, read_peak_memory_gb, time_call

SIDE, SWEEPS, TEMPERATURE = 128, 500, 3.0


def _pin_to_one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def time_ising() -> Row:
    sheet = jo.Sheet((SIDE, SIDE), wrap=True)
    ising, update_count = jo.models.Ising(sheet, TEMPERATURE), SIDE**2 * SWEEPS
    jaxorg_timing = time_call(
        lambda: float(ising.energy(jo.run(ising, steps=SWEEPS, key=0).state)), update_count
    )
    peer, energies = None, [jaxorg_timing.output]
    if thrml := import_optional("thrml"):
        nodes = [thrml.SpinNode() for _ in range(SIDE**2)]
        pairs = sheet.edges()
        models = import_optional("thrml.models")
        model = models.IsingEBM(
            nodes,
            [(nodes[a], nodes[b]) for a, b in pairs],
            jnp.zeros(SIDE**2),
            jnp.ones(len(pairs)),
            jnp.array(1 / TEMPERATURE),
        )
        colour = np.indices(sheet.shape).sum(0).ravel() % 2
        blocks = [thrml.Block([nodes[i] for i in np.flatnonzero(colour == c)]) for c in (0, 1)]
        program = models.IsingSamplingProgram(model, blocks, clamped_blocks=[])
        key = jax.random.key(0)
        start = models.hinton_init(key, model, blocks, ())
        schedule = thrml.SamplingSchedule(SWEEPS, 1, 1)
        sample = jax.jit(
            lambda key: thrml.sample_states(key, program, schedule, start, [], [thrml.Block(nodes)])
        )
        thrml_timing = time_call(lambda: sample(key), update_count)
        spins = 2.0 * np.ravel(thrml_timing.output[0]) - 1
        peer, energies = (
            Timing(thrml_timing.seconds),
            [*energies, -spins[pairs].prod(1).sum() / SIDE**2],
        )
    check = f"energy {', '.join(f'{e:.2f}' for e in energies)}", bool(np.ptp(energies) < 0.05)
    return Row(
        f"Ising, {SIDE}², one core",
        "ns per spin and sweep",
        jaxorg_timing,
        {"THRML": peer},
        {"THRML": 3},
        *check,
    )


def time_turing() -> Row:
    model, steps = jo.models.Schnakenberg(jo.Sheet((SIDE, SIDE), wrap=True)), 1000
    start = jo.sweep(model, steps=0, seeds=16)

    def integrate_numpy() -> np.ndarray:
        def compute_laplacian(a: np.ndarray) -> np.ndarray:
            return sum(np.roll(a, d, axis) for d in (1, -1) for axis in (1, 2)) - 4 * a

        u, v = start["first"].to_numpy(), start["second"].to_numpy()
        for _ in range(steps):
            reaction = u * u * v
            u = u + 0.005 * (0.1 - u + reaction + compute_laplacian(u))
            v = v + 0.005 * (0.9 - reaction + 40 * compute_laplacian(v))
        return u

    jaxorg_timing = time_call(
        lambda: jo.sweep(model, steps=steps, seeds=16)["first"].to_numpy(), 16 * steps
    )
    peer = time_call(integrate_numpy, 16 * steps)
    difference = float(abs(jaxorg_timing.output - peer.output).max())
    work, check = (
        f"16 Turing sheets of {SIDE}²",
        (f"fields differ by {difference:.0e}", difference < 1e-3),
    )
    return Row(
        work,
        "µs per sheet and step",
        jaxorg_timing,
        {"batched NumPy": peer},
        {"batched NumPy": 3},
        *check,
    )


def time_network_of_networks() -> Row:
    rng, module_count, steps = np.random.default_rng(0), 10_000, 10
    links = np.c_[
        np.arange(module_count).repeat(8), rng.integers(module_count, size=8 * module_count)
    ]
    network = jo.models.NetworkOfNetworks(
        jo.parts.Wiring(module_count, links), rate=0.01, start=0.1
    )
    cues = jo.stimuli.Dataset(rng.normal(size=(2, module_count, 32)))
    timing = time_call(
        lambda: float(jo.run(network, cues, steps=steps, key=0).state.activity.std()), steps
    )
    memory = read_peak_memory_gb()
    work = "Network of Networks, learning: 10,000 modules of 32 units, 8 links each"
    return Row(
        work, "ms per step", timing, {}, {}, f"peak memory {memory:.2f} GB (target 2)", memory < 2
    )


def rows() -> Iterator[Row]:
    spawn = multiprocessing.get_context("spawn")
    with spawn.Pool(1, _pin_to_one_core) as pool:
        yield pool.apply(time_ising)
    with spawn.Pool(1) as pool:
        yield pool.apply(time_network_of_networks)
    yield time_turing()
