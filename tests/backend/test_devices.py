import re
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest
import xarray as xr

import jaxorg as jo
from jaxorg.backend import devices, memory, use_profile
from jaxorg.cli import main
from jaxorg.engine.sweeps.group import Group

MAP, SQUARE = jo.models.Kohonen(jo.Sheet((4, 4))), jo.stimuli.Uniform(2)


@pytest.fixture
def group_sizes(monkeypatch):
    """The size of each group that runs. One above `group_sizes.limit` runs out of memory."""
    log, evolve = SimpleNamespace(sizes=[], limit=np.inf), Group.evolve

    def evolve_or_fail(group, *arguments):
        if len(group.seeds) > log.limit:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        log.sizes.append(len(group.seeds))
        return evolve(group, *arguments)

    monkeypatch.setattr(Group, "evolve", evolve_or_fail)
    return log


def test_only_the_backend_package_asks_for_the_platform():
    root = Path(jo.__file__).parents[1]
    pattern = re.compile(
        r"default_backend|local_devices|jax\.devices|\.platform\b(?! == \"win32\")"
    )
    paths = [*root.glob("jaxorg/**/*.py"), *root.glob("experiments/**/*.py")]
    matches = {path.parent.name for path in paths if pattern.search(path.read_text("utf-8"))}
    assert matches == {"backend"}


def test_launch_bound_work_goes_to_the_cpu(monkeypatch):
    cpus, gpus = jax.local_devices(backend="cpu"), [SimpleNamespace(platform="gpu")] * 2
    monkeypatch.setattr(
        jax, "local_devices", lambda backend=None: cpus if backend == "cpu" else gpus
    )

    def select(model, stimulus, run_count=1):
        work = jo.engine.estimate_run_cost(jo.engine.Setup(model, stimulus)).parallel_work
        return devices.select_devices(None, work * run_count)

    assert select(MAP, SQUARE) == cpus
    assert select(MAP, SQUARE, 10_000) == gpus
    assert select(jo.models.Kohonen(jo.Sheet((64, 64))), jo.stimuli.Uniform(784)) == gpus
    assert devices.select_devices("gpu:1", 1) == gpus[1:]
    with jax.default_device(cpus[0]):
        assert select(MAP, SQUARE, 10_000) == cpus[:1]


@pytest.mark.parametrize(
    ("device", "message"),
    [("tpu", r"jax\[tpu\]"), ("cpu:9", "highest index"), (0, "must be 'cpu'")],
)
def test_an_absent_device_is_named(device, message):
    for attempt in (
        lambda: jo.run(MAP, SQUARE, steps=1, key=0, device=device),
        lambda: jo.sweep(MAP, SQUARE, steps=1, device=device),
        lambda: jo.SOM(device=device).fit(np.eye(3)),
    ):
        with pytest.raises(jo.InputError, match=message):
            attempt()


def test_every_device_gives_the_same_run_and_can_resume_another():
    whole = jo.run(jo.models.Oja(), SQUARE, steps=20, key=0, device="cpu")
    for device in jax.local_devices():
        first = jo.run(jo.models.Oja(), SQUARE, steps=10, key=0, device=device)
        assert first.state.weights.devices() == {device}
        committed = jax.device_put(first, device)
        second = jo.run(jo.models.Oja(), SQUARE, steps=10, resume=committed, device="cpu")
        np.testing.assert_allclose(second.state.weights, whole.state.weights, atol=1e-6)


def test_groups_shrink_after_an_out_of_memory_error(group_sizes):
    expected = jo.sweep(MAP, SQUARE, steps=5, seeds=16, group_size=16)
    assert group_sizes.sizes == [16]
    group_sizes.limit = 5
    xr.testing.assert_allclose(jo.sweep(MAP, SQUARE, steps=5, seeds=16, group_size=16), expected)
    assert group_sizes.sizes == [16, 4, 4, 4, 4]


def test_groups_are_sized_by_their_compiled_temporaries(group_sizes, monkeypatch):
    # A run's state has 3 kB, but its scores have 8 MB.
    model = jo.models.BatchKohonen(jo.Sheet((10, 10)))
    rows = jo.stimuli.Dataset(np.random.default_rng(0).random((20_000, 8)))
    monkeypatch.setattr(memory, "get_memory_limit", lambda *_, **__: 50e6)
    with use_profile("accelerator"):
        table = jo.sweep(model, rows, steps=1, seeds=24, device="cpu")
    assert max(group_sizes.sizes) <= 4
    assert len(np.unique(table["weights"].sum(["weights_0", "weights_1", "weights_2"]))) == 24


def test_a_fit_uploads_its_rows_once(monkeypatch):
    rows, uploads = np.random.default_rng(0).random((5000, 4), np.float32), []
    jit_call, device_put = jo.backend.compilation.PlatformJit.__call__, jax.device_put

    def record_upload(tree):
        arrays = [leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, np.ndarray)]
        uploads.extend(array.size for array in arrays if array.size >= 512)

    def call(function, *arguments, **keywords):
        record_upload(arguments)
        return jit_call(function, *arguments, **keywords)

    monkeypatch.setattr(jax, "device_put", lambda tree: record_upload(tree) or device_put(tree))
    monkeypatch.setattr(jo.backend.compilation.PlatformJit, "__call__", call)
    with use_profile("accelerator"):
        som = jo.SOM((4, 4), scaling="standard").fit(rows)
    assert sum(uploads) == rows.size
    assert som.hits_.sum() == len(rows)


def test_a_command_reports_an_unused_gpu_in_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("jaxorg.cli.support.enable_compilation_cache", lambda: None)
    monkeypatch.setattr(devices, "get_platform", lambda: "cpu")
    monkeypatch.setattr(devices, "get_requested_platforms", lambda: None)
    monkeypatch.setattr(devices, "NVIDIA_DEVICE_FILE", tmp_path)
    command = ["sweep", "Oja", "--steps", "1", "--out", str(tmp_path / "table.nc"), "--overwrite"]
    assert main(command) == 0
    assert re.fullmatch(r'.*GPU.*pip install "jax\[cuda13\]"\n', capsys.readouterr().err)
    assert main([*command, "--device", "cpu"]) == 0
    assert not capsys.readouterr().err
