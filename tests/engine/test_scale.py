"""Checkpoints, memory limits, and the same sweep on several devices and hosts."""

import dataclasses
import os
import signal
import socket
import subprocess
import sys
import time

import jax
import numpy as np
import pytest
import xarray as xr

import jaxorg as jo
from jaxorg.backend import get_profile, use_profile
from jaxorg.cli import main
from jaxorg.engine import Setup, count_bytes, estimate_run_cost
from jaxorg.engine.simulation import segments
from jaxorg.files import lock_output_file

ROWS = jo.stimuli.Dataset(1e3 + np.random.default_rng(0).random((50, 16)))
MAP = jo.models.Kohonen(jo.Sheet((3, 3)), rate=jo.Exponential(0.5, 0.01))


def compute_variance(model, state):
    return state.weights.var()


@pytest.fixture
def short_blocks():
    """Makes the small runs of these tests count as long."""
    profile = dataclasses.replace(get_profile(), max_block_work=30_000, min_step_work=64)
    with use_profile(profile):
        yield


@pytest.fixture
def interrupt(monkeypatch):
    """`interrupt(n)` raises KeyboardInterrupt at the nth segment, of any or of one `kernel`."""
    original, countdown = segments.plan_segment, {"count": 0, "kernel": None}

    def plan_segment(config, cost, *progress):
        if countdown["kernel"] is None or cost.model.kernel == countdown["kernel"]:
            countdown["count"] -= 1
            if countdown["count"] == 0:
                raise KeyboardInterrupt
        return original(config, cost, *progress)

    monkeypatch.setattr(segments, "plan_segment", plan_segment)
    monkeypatch.setattr(segments, "SEGMENT_SECONDS", 1e-9)
    return lambda count, kernel=None: countdown.update(count=count, kernel=kernel)


@pytest.mark.slow
@pytest.mark.parametrize("every", [None, 7, 1201])
def test_an_interrupted_run_goes_on_to_the_same_result(every, interrupt, tmp_path, short_blocks):
    options = {"steps": 5003, "key": 0} | (
        {"record": {"spread": compute_variance}, "every": every} if every else {}
    )
    for number in (4, 3):
        interrupt(number)
        with pytest.raises(KeyboardInterrupt):
            jo.run(MAP, ROWS, checkpoint=tmp_path / "c.nc", **options)
        assert 0 < jo.load(tmp_path / "c.nc").progress["done"] < 5003
    resumed = jo.run(MAP, ROWS, checkpoint=tmp_path / "c.nc", **options)
    plain = jo.run(MAP, ROWS, **options)
    for actual, expected in zip(
        *(
            jax.tree.leaves((r.state, r.records, r.recorded_steps, r.model))
            for r in (resumed, plain)
        ),
        strict=True,
    ):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.slow
def test_an_interrupted_sweep_keeps_finished_and_unfinished_groups(
    interrupt, tmp_path, short_blocks
):
    options = {
        "steps": 3000,
        "seeds": 3,
        "over": {"kernel": ["box", "gaussian"], "radius": [1, 2]},
        "record": {"spread": compute_variance},
        "every": 500,
        "measure": {"w": lambda _, s: s.weights},
    }
    interrupt(17, "gaussian")
    with pytest.raises(KeyboardInterrupt):
        jo.sweep(MAP, ROWS, checkpoint=tmp_path / "c.nc", **options)
    assert 0 < jo.load(tmp_path / "c.nc").progress["done"].sum() < 12
    xr.testing.assert_allclose(
        jo.sweep(MAP, ROWS, checkpoint=tmp_path / "c.nc", **options),
        jo.sweep(MAP, ROWS, **options),
        rtol=1e-12,
    )
    assert [path.name for path in tmp_path.iterdir()] == ["c.nc"]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (jo.replace(MAP, {"rate.end": 0.02}), {}, "rate.end was 0.01, and is now 0.02"),
        (MAP, {"steps": 6}, "steps was 5"),
        (MAP, {"key": 1}, "clock was"),
    ],
)
def test_a_checkpoint_of_other_settings_is_refused(model, options, message, tmp_path):
    jo.run(MAP, ROWS, steps=5, key=0, checkpoint=tmp_path / "c.nc")
    with pytest.raises(jo.InputError, match=message):
        jo.run(model, ROWS, **{"steps": 5, "key": 0} | options, checkpoint=tmp_path / "c.nc")


def test_a_checkpoint_never_replaces_another_file(tmp_path):
    jo.save(tmp_path / "model.nc", MAP)
    with pytest.raises(jo.InputError, match="no checkpoint"):
        jo.run(MAP, ROWS, steps=5, key=0, checkpoint=tmp_path / "model.nc")


def test_what_cannot_fit_is_refused_with_the_estimate():
    huge, states = jo.models.Kohonen(jo.Sheet((1000, 1000))), {"w": lambda _, state: state.weights}
    with pytest.raises(
        jo.InputError, match=r"1,000,000 runs needs about 64,000.0 GB .* smaller measures"
    ):
        jo.sweep(huge, ROWS, steps=10**6, seeds=10**6)
    with pytest.raises(jo.InputError, match="GB .* raise `every`"):
        jo.run(huge, ROWS, steps=10**6, key=0, record=states)
    assert count_bytes(estimate_run_cost(Setup(huge, ROWS)).state) == 64e6


SWEEP = """
import jaxorg as jo, numpy as np
table = jo.sweep(
    jo.models.Oja(), jo.stimuli.Gaussian([2, 1]), steps=50, seeds=7, over={"rate": [0.01, 0.02, 9]},
    measure={"w": lambda _, s: s.weights, "n": lambda _, s: np.linalg.norm(np.asarray(s.weights))},
)
"""


def start_python(program, *arguments, **environment):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | {"JAX_PLATFORMS": "cpu"} | environment)


def wait_for_success(*processes):
    try:
        assert [process.wait(120) for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.kill()  # JAX catches SIGTERM


def assert_is_the_sweep(path):
    here = {}
    exec(SWEEP, here)
    finite = here["table"]["diverged_at"] < 0
    xr.testing.assert_equal(jo.load(path)["diverged_at"], here["table"]["diverged_at"])
    xr.testing.assert_allclose(jo.load(path).where(finite), here["table"].where(finite), atol=1e-6)


@pytest.mark.slow
def test_several_devices_give_the_same_table(tmp_path):
    program = f"import jax, sys\nassert jax.device_count() == 4{SWEEP}jo.save(sys.argv[1], table)"
    wait_for_success(start_python(program, tmp_path / "table.nc", JAX_NUM_CPU_DEVICES="4"))
    assert_is_the_sweep(tmp_path / "table.nc")


@pytest.mark.slow
def test_unequal_hosts_share_the_runs_and_each_get_the_table(tmp_path):
    """Host 0 has one core and host 1 two; results travel in many short messages."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    program = f"""
import jax, os, sys
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: 1 + int(sys.argv[1])])
jax.distributed.initialize(
    "{address}", 2, int(sys.argv[1]), coordinator_bind_address="{address}",
    cluster_detection_method="deactivate",
)
import jaxorg.backend.hosts
jaxorg.backend.hosts.MAX_MESSAGE_BYTES = 500
{SWEEP}jo.save(sys.argv[2], table)
variants = {{"rate": [jo.Linear(0.1, end) for end in range(4)]}}
measure = {{"host": lambda model, state: jax.process_index()}}
hosts = jo.sweep(jo.models.Oja(), jo.stimuli.Uniform(2), steps=0, over=variants, measure=measure)
assert hosts["host"].sum() == 2
"""
    wait_for_success(*(start_python(program, host, tmp_path / f"{host}.nc") for host in (0, 1)))
    for host in (0, 1):
        assert_is_the_sweep(tmp_path / f"{host}.nc")


@pytest.mark.slow
def test_the_command_survives_a_kill_and_ctrl_c(tmp_path):
    def sweep(name):
        program = "import sys, signal; signal.signal(2, signal.default_int_handler)\n"
        program += "from jaxorg.cli import main; sys.exit(main())"
        arguments = [
            "sweep",
            "kohonen",
            "sheet.shape=10x10",
            "radius.start=1,4",
            "--steps",
            25_000_000,
        ]
        return start_python(
            program,
            *arguments,
            "--out",
            tmp_path / name,
            XLA_FLAGS="",
            JAX_COMPILATION_CACHE_DIR=str(tmp_path / "cache"),
        )

    for interruption, status in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        start_time, process = time.time(), sweep("stopped.nc")
        while not any(p.stat().st_mtime > start_time for p in tmp_path.glob("stopped.nc.check*")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(interruption)
        assert process.wait(60) == status
    wait_for_success(sweep("stopped.nc"), sweep("whole.nc"))
    xr.testing.assert_identical(jo.load(tmp_path / "stopped.nc"), jo.load(tmp_path / "whole.nc"))
    assert not list(tmp_path.glob("*checkpoint*"))


@pytest.mark.slow
def test_the_commands_list_sweep_and_refuse(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("jaxorg.cli.support.enable_compilation_cache", lambda: None)
    assert main(["models"]) == 0
    assert "ratio" in capsys.readouterr().out
    command = [
        "sweep",
        "Linsker",
        "k1=0:1:3",
        "k2=-2",
        "--seeds",
        "2",
        "--out",
        str(tmp_path / "t.nc"),
    ]
    assert main([*command, "--steps", "9"]) == 0
    direct = jo.sweep(jo.models.Linsker(k2=-2), steps=9, seeds=2, over={"k1": [0, 0.5, 1]})
    xr.testing.assert_allclose(jo.load(tmp_path / "t.nc"), direct)
    for extra, cause in (
        (["--steps", "8"], "steps was 9"),
        (["k3=1"], "no parameter 'k3'"),
        (["k1"], "name=values"),
    ):
        assert main([*command, *extra]) == 2
        assert cause in capsys.readouterr().err


def test_a_sweep_that_fails_at_once_leaves_no_checkpoint_to_refuse_its_correction(tmp_path):
    model, options = jo.models.WaveOrientation(), {"steps": 2, "seeds": 2}
    with pytest.raises(jo.InputError):
        jo.sweep(model, jo.stimuli.RetinalWaves(8), checkpoint=tmp_path / "c.nc", **options)
    assert not list(tmp_path.iterdir())


def test_a_sweep_stopped_before_any_run_ends_refuses_another_in_its_place(
    tmp_path, interrupt, short_blocks
):
    options = {"steps": 200, "checkpoint": tmp_path / "c.nc"}
    interrupt(1)
    with pytest.raises(KeyboardInterrupt):
        jo.sweep(jo.models.Linsker(), seeds=1, **options)
    with pytest.raises(jo.InputError, match="other settings"):
        jo.sweep(jo.models.Linsker(), seeds=8, **options)


def test_a_second_job_on_one_output_is_refused(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("jaxorg.cli.support.enable_compilation_cache", lambda: None)
    with lock_output_file(tmp_path / "out.nc"):
        assert main(["sweep", "Oja", "--out", str(tmp_path / "out.nc")]) == 2
        with pytest.raises(jo.InputError, match="Another job"):
            jo.run(MAP, ROWS, steps=5, key=0, checkpoint=tmp_path / "out.nc")
    assert "Another job" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "rows.csv", "--table", "rows.csv", "--overwrite"], "the input itself"),
        (["--out", "."], "is a directory"),
        (["--out", "t.nc", "--table", "rows.csv"], "Column 'b' has 1 missing"),
    ],
)
def test_the_sweep_command_names_a_bad_file(flags, cause, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("jaxorg.cli.support.enable_compilation_cache", lambda: None)
    monkeypatch.chdir(tmp_path)
    content = "a,b\n0.5,\n0.1,2.5\n0.7,1.5\n"
    (tmp_path / "rows.csv").write_text(content)
    assert main(["sweep", "Oja", *flags]) == 2
    assert cause in capsys.readouterr().err
    assert (tmp_path / "rows.csv").read_text() == content
