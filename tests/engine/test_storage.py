import json
from pathlib import Path

import h5py
import jax
import numpy as np
import pytest
import xarray as xr

import jaxorg as jo
from jaxorg.engine import Setup, find_first_difference, serialize_settings

FIXTURES = Path(__file__).parents[1] / "fixtures"
SQUARE = jo.stimuli.Uniform(2)
MAP = jo.models.Kohonen(jo.Sheet((2, 3), "hexagonal"), rate=jo.Exponential(0.5, 0.01))


def test_a_table_comes_back_identical(tmp_path):
    over = {"kernel": ["box", "gaussian"], "rate.end": [0.1, 0.2]}
    table = jo.sweep(MAP, SQUARE, steps=3, seeds=2, over=over)
    jo.save(tmp_path / "table.nc", table)
    xr.testing.assert_identical(jo.load(tmp_path / "table.nc"), table)


def test_records_of_any_name_and_type_come_back(tmp_path):
    record = {"a/b": lambda _, s: s.weights > 0.5, "z": lambda _, s: {"mode": 1j * s.weights[0, 0]}}
    result = jo.run(MAP, SQUARE, steps=3, key=0, record=record)
    jo.save(tmp_path / "run.nc", result)
    np.testing.assert_equal(jo.load(tmp_path / "run.nc").records, result.records)


def test_format_1_still_opens_and_resumes():
    saved = jo.load(FIXTURES / "format-1-result.nc")
    assert (saved.step, saved.horizon, saved.model.sheet) == (10, 20, MAP.sheet)
    resumed = jo.run(MAP, SQUARE, steps=10, resume=saved)
    whole = jo.run(MAP, SQUARE, steps=20, key=0)
    np.testing.assert_allclose(resumed.state.weights, whole.state.weights, atol=1e-5)
    assert jo.load(FIXTURES / "format-1-table.nc")["weights"].shape == (2, 2, 2, 3, 2)


def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    jo.save(tmp_path / "model.nc", MAP)

    def fill_the_disk(self, content):
        self.write_text("half a file")
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        jo.save(tmp_path / "model.nc", jo.models.Oja())
    assert jo.load(tmp_path / "model.nc").sheet == MAP.sheet
    assert [path.name for path in tmp_path.iterdir()] == ["model.nc"]


def test_files_that_are_not_ours_are_named(tmp_path):
    (tmp_path / "text.nc").write_text("hello")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    xr.Dataset(attrs={"jaxorg_format": 99}).to_netcdf(tmp_path / "newer.nc", engine="h5netcdf")
    with h5py.File(tmp_path / "plain.nc", "w") as file:
        file["x"] = [1, 2]
    (tmp_path / "cut.nc").write_bytes((FIXTURES / "format-1-result.nc").read_bytes()[:2000])
    causes = {"text": "not a jaxorg", "other": "not a jaxorg", "plain": "not a jaxorg"}
    for name, cause in (
        causes | {"newer": "format 99", "cut": "damaged", "none": "no file"}
    ).items():
        with pytest.raises(jo.InputError, match=cause):
            jo.load(tmp_path / f"{name}.nc")


def test_a_table_with_slashes_and_half_precision_is_plain_netcdf(tmp_path):
    measure = {
        "train/loss": lambda _, s: s.weights[0, 0],
        "half": lambda _, s: s.weights.astype("f2"),
    }
    table = jo.sweep(MAP, SQUARE, steps=3, measure=measure, checkpoint=tmp_path / "c.nc")
    jo.save(tmp_path / "table.nc", table)
    xr.testing.assert_equal(jo.load(tmp_path / "table.nc"), table)
    assert jo.load(tmp_path / "c.nc").progress["columns"]["half"].dtype == np.float16
    for name in ("table.nc", "c.nc"):
        with h5py.File(tmp_path / name) as file:
            assert np.float16 not in [variable.dtype for variable in file.values()]


@pytest.mark.parametrize("shape", [(3,), (2, 3)])
def test_a_batched_result_comes_back_and_resumes(shape, tmp_path):
    def vectorize(function):
        return jax.vmap(function) if len(shape) == 1 else jax.vmap(jax.vmap(function))

    keys = jax.random.split(jax.random.key(0), shape)
    results = vectorize(lambda key: jo.run(MAP, SQUARE, steps=3, horizon=6, key=key))(keys)
    jo.save(tmp_path / "runs.nc", results)
    resume = vectorize(lambda result: jo.run(result.model, SQUARE, steps=3, resume=result))
    whole = vectorize(lambda key: jo.run(MAP, SQUARE, steps=6, key=key))(keys)
    resumed = resume(jo.load(tmp_path / "runs.nc"))
    np.testing.assert_allclose(resumed.state.weights, whole.state.weights, atol=1e-6)


def test_saving_preserves_permissions_and_links(tmp_path):
    target, link = tmp_path / "private.nc", tmp_path / "link.nc"
    target.touch(0o600)
    link.symlink_to(target)
    jo.save(link, MAP)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert jo.load(target).sheet == MAP.sheet


def test_a_format_1_result_warns_that_its_schedules_are_unknown():
    saved = jo.load(FIXTURES / "format-1-result.nc")
    with pytest.warns(UserWarning, match="without its schedules"):
        jo.run(saved.model, SQUARE, steps=1, resume=saved)


def test_format_2_opens_and_resumes():
    saved = jo.load(FIXTURES / "format-2-result.nc")
    resumed = jo.run(saved.model, SQUARE, steps=10, resume=saved)
    whole = jo.run(MAP, SQUARE, steps=20, key=0)
    np.testing.assert_allclose(resumed.state.weights, whole.state.weights, atol=1e-5)
    assert jo.load(FIXTURES / "format-2-table.nc")["train/loss"].shape == (2,)
    assert jo.load(FIXTURES / "format-2-som.nc").clusters(3).shape == (3, 4)


def test_format_3_opens_and_resumes():
    resumed = jo.sweep(MAP, SQUARE, steps=10, resume=jo.load(FIXTURES / "format-3-table.nc"))
    whole = jo.run(jo.replace(MAP, {"radius": jo.Linear(2, 1)}), SQUARE, steps=20, key=0)
    np.testing.assert_allclose(resumed["weights"][0, 0], whole.state.weights, atol=1e-5)
    saved = jo.load(FIXTURES / "format-3-result.nc")
    repeated = jo.run(saved.model, SQUARE, steps=10, key=0)
    np.testing.assert_allclose(repeated.state.weights, saved.state.weights, atol=1e-6)


def test_a_format_1_table_resumes():
    saved = jo.load(FIXTURES / "format-1-table.nc")
    member = saved.sel({"rate.end": 0.2, "seed": 1})
    steps = json.loads(saved.attrs["settings"])["steps"]
    options = {"state": member["weights"].values, "start_step": steps, "horizon": steps}
    expected = jo.run(jo.replace(MAP, {"rate.end": 0.2}), SQUARE, steps=5, key=1, **options)
    resumed = jo.sweep(MAP, SQUARE, steps=5, resume=saved)
    np.testing.assert_allclose(resumed["weights"][1, 1], expected.state.weights, atol=1e-6)


def test_a_checkpoint_outlives_a_field_that_was_added_with_its_default():
    def serialize(model):
        return serialize_settings(Setup(model, SQUARE), {})

    earlier = {name: text for name, text in serialize(MAP).items() if name != "kernel"}
    assert find_first_difference(earlier, serialize(MAP)) is None
    assert "kernel" in find_first_difference(earlier, serialize(jo.replace(MAP, {"kernel": "box"})))
