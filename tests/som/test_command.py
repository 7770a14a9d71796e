import io
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jaxorg import SOM
from jaxorg.cli import main

pytestmark = pytest.mark.slow
FIXTURES = Path(__file__).parents[1] / "fixtures" / "tables"


@pytest.fixture(autouse=True)
def _disable_compilation_cache(monkeypatch):
    monkeypatch.setattr("jaxorg.cli.support.enable_compilation_cache", lambda: None)


@pytest.fixture
def table(tmp_path):
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(60, 2)) * [1, 100], columns=["<b>x</b>", "y"]
    )
    frame["kind"] = np.where(frame["y"] > 0, "=1+1", "<script>alert(1)</script>")
    frame.loc[3, ["<b>x</b>", "y"]] = np.nan
    frame.to_csv(tmp_path / "table.csv", index=False)
    frame[["y", "kind", "<b>x</b>"]].to_csv(
        tmp_path / "reordered.csv", sep=";", decimal=",", index=False
    )
    return tmp_path / "table.csv"


def run_som(*arguments):
    return main(["som", *map(str, arguments)])


def test_fit_then_project_with_text_kept_as_text(table, tmp_path, capsys):
    assert run_som("fit", table, "--out", tmp_path / "out", "--label", "kind") == 0
    units = pd.read_csv(tmp_path / "out" / "units.csv")
    html = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert (len(units), units["unit"][3]) == (60, -1)
    assert set(units["label"]) == {"'=1+1", "<script>alert(1)</script>"}
    assert "&lt;script&gt;" in html
    assert not any(text in html for text in ("<script>alert", "<b>", "http:", "https:"))
    capsys.readouterr()
    assert run_som("project", tmp_path / "out" / "map.nc", tmp_path / "reordered.csv") == 0
    projected = pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(projected, units.drop(columns="label"))


def test_output_is_not_overwritten_by_default(table, tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    assert run_som("fit", table, "--out", tmp_path) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "report.html").read_text() == "mine"
    assert run_som("fit", table, "--out", tmp_path, "--overwrite", "--seeds", 2) == 0


@pytest.mark.parametrize(
    ("name", "flags", "rows"),
    [
        ("penguins", ["--label", "species"], 344),
        ("winequality-red", ["--label", "quality"], 1599),
        ("democracy_index", [], 167),
        ("AirQualityUCI", ["--missing", "-200"], 9357),
    ],
)
def test_real_tables(name, flags, rows, shared_data, tmp_path):
    assert run_som("fit", shared_data / "tables" / f"{name}.csv", "--out", tmp_path, *flags) == 0
    assert len(pd.read_csv(tmp_path / "units.csv")) == rows


def test_a_code_for_missing_values_is_named(shared_data, tmp_path, capsys):
    assert run_som("fit", shared_data / "tables" / "AirQualityUCI.csv", "--out", tmp_path) == 2
    assert "--missing -200" in capsys.readouterr().err


def test_a_terminal_without_unicode_gets_the_summary(table, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert run_som("fit", table, "--out", tmp_path / "out") == 0
    terminal.seek(0)
    assert "Quantisation error" in terminal.read()


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize("locked_name", ["map.nc", "codebook.csv", "report.html"])
@pytest.mark.parametrize("existing_names", [["map.nc", "units.csv", "report.html"], []])
def test_a_failed_replacement_changes_no_output(
    table, tmp_path, monkeypatch, capsys, locked_name, existing_names
):
    (output_directory := tmp_path / "out").mkdir()
    for name in existing_names:
        (output_directory / name).write_text(f"previous {name}")
    expected, replace = read_directory(output_directory), os.replace

    def replace_unless_locked(source, target):
        if Path(target).name == locked_name:
            raise PermissionError(f"{target} is locked")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_locked)
    assert run_som("fit", table, "--out", output_directory, "--overwrite") == 2
    assert f"{locked_name} is locked" in capsys.readouterr().err
    assert read_directory(output_directory) == expected


def test_redirected_output_is_utf8(tmp_path, monkeypatch):
    SOM.from_weights([[[0], [9]]], ["東京", "Łódź"]).save(tmp_path / "map.nc")
    (tmp_path / "t.csv").write_text("x\n0.5\n8.5\n")
    monkeypatch.setattr("sys.stdout", stdout := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert run_som("project", tmp_path / "map.nc", tmp_path / "t.csv") == 0
    stdout.flush()
    units = pd.read_csv(io.BytesIO(stdout.buffer.getvalue()), encoding="utf-8")
    assert units["unit_label"].tolist() == ["東京", "Łódź"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require Unicode file names")
def test_latin1_file_names(table, tmp_path):
    name = os.fsdecode("café".encode("latin-1"))
    table = table.rename(tmp_path / f"{name}.csv")
    assert run_som("fit", table, "--out", tmp_path / name) == 0
    assert "A map of caf" in (tmp_path / name / "report.html").read_text("utf-8")
    assert run_som("project", tmp_path / name / "map.nc", table) == 0


def test_an_oversized_shape_is_refused(table, tmp_path, capsys):
    assert run_som("fit", table, "--out", tmp_path / "out", "--shape", 1, 200_000) == 2
    message = "error: The longer side of --shape is 200000; it must lie between 1 and 10,000.\n"
    assert capsys.readouterr().err == message


def test_som_pak_weights_are_used(tmp_path):
    (tmp_path / "t.dat").write_text("1\n0.5 weight=3\n4.5\n")
    assert run_som("fit", tmp_path / "t.dat", "--out", tmp_path, "--shape", 1, 1) == 0
    assert SOM.load(tmp_path / "map.nc").weights_.item() == pytest.approx((3 * 0.5 + 4.5) / 4)


def test_project_applies_the_stored_markers_of_each_column(tmp_path, capsys):
    frame = pd.read_csv(FIXTURES / "zero_code_and_real_zero.csv")
    frame.assign(site="unknown").to_csv(tmp_path / "t.csv", index=False)
    flags = ["--missing", "f2=0", "--missing", "site=unknown"]
    assert run_som("fit", tmp_path / "t.csv", "--out", tmp_path, *flags) == 0
    capsys.readouterr()
    assert run_som("project", tmp_path / "map.nc", FIXTURES / "zero_code_and_real_zero.csv") == 0
    expected = SOM.load(tmp_path / "map.nc").place(frame.replace({"f2": {0: np.nan}}))
    projected = pd.read_csv(io.StringIO(capsys.readouterr().out))
    np.testing.assert_allclose(projected[list(expected)], expected)


def test_a_format_1_map_projects_the_same_rows(capsys):
    """It was fitted with --missing 0 --real -999, on a row index and a serial number too."""
    assert run_som("project", FIXTURES / "format-1-map.nc", FIXTURES / "format-1-input.csv") == 0
    projected = pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(projected, pd.read_csv(FIXTURES / "format-1-units.csv"))


def test_columns_are_selected_for_a_map_without_names(tmp_path, capsys):
    SOM.from_weights([[[0, 50], [70_000, 50]]]).save(tmp_path / "map.nc")
    arguments = ["project", tmp_path / "map.nc", FIXTURES / "ids.csv"]
    assert run_som(*arguments) == 2
    assert "--columns" in capsys.readouterr().err
    assert run_som(*arguments, "--columns", "zip", "spend") == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["unit"][:3].tolist() == [1, 1, 0]


def read_text_csv(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def test_outputs_join_the_input_and_are_in_its_units(table, tmp_path, capsys):
    frame = pd.read_csv(table).rename(columns={"kind": "cluster"})
    frame["code"] = [f"{7 * i % 60:03}" for i in range(60)]
    frame["member"] = np.where(frame["y"] > 50, "Yes", "no")
    frame.to_csv(table, index=False)
    kept = ["--id", "code", "--keep", "y", "--keep", "cluster"]
    assert run_som("fit", table, "--out", tmp_path, *kept, "--clusters", 3) == 0
    assert "Columns used: <b>x</b>, y." in capsys.readouterr().out
    units, source = read_text_csv(tmp_path / "units.csv"), read_text_csv(table)
    pd.testing.assert_frame_equal(units[["code", "y"]], source[["code", "y"]])
    assert set(units["cluster_input"]) == {"'=1+1", "<script>alert(1)</script>"}
    assert run_som("project", tmp_path / "map.nc", table, *kept) == 0
    pd.testing.assert_frame_equal(read_text_csv(io.StringIO(capsys.readouterr().out)), units)

    expected = frame.groupby(units["cluster"].astype(int))["y"].agg(["size", "mean"]).drop(-1)
    profiles = pd.read_csv(tmp_path / "clusters.csv")
    assert len(profiles) == 3
    np.testing.assert_allclose(profiles[["rows", "y"]], expected, rtol=1e-5)
    codebook = pd.read_csv(tmp_path / "codebook.csv")
    np.testing.assert_allclose(codebook["y"], SOM.load(tmp_path / "map.nc").weights_[..., 1].flat)


def test_project_flags_distant_rows_and_warns_if_most_are(table, tmp_path, capsys):
    assert run_som("fit", table, "--out", tmp_path) == 0
    for distant_count, has_warning in [(5, False), (50, True)]:
        frame = pd.read_csv(table).dropna()
        frame["y"] += 5000 * (np.arange(len(frame)) < distant_count)
        frame.to_csv(tmp_path / "new.csv", index=False)
        capsys.readouterr()
        assert run_som("project", tmp_path / "map.nc", tmp_path / "new.csv") == 0
        output = capsys.readouterr()
        assert pd.read_csv(io.StringIO(output.out))["outlier"].tolist() == list(frame["y"] > 2000)
        assert (f"warning: {distant_count} of 59 rows are far" in output.err) == has_warning


def test_categories_and_weights_reach_project(table, tmp_path, capsys):
    frame = pd.read_csv(table).drop(columns="<b>x</b>")
    frame.assign(kind=np.where(frame["y"] > 0, "TRUE", "FALSE")).to_csv(table, index=False)
    assert run_som("fit", table, "--out", tmp_path, "--categorical", "kind", "--weight", "y=0") == 0
    (tmp_path / "new.csv").write_text("kind,y\nyes,-900\nTrue,900\nno,900\nmaybe,1\n")
    capsys.readouterr()
    assert run_som("project", tmp_path / "map.nc", tmp_path / "new.csv") == 0
    output = capsys.readouterr()
    shares = pd.read_csv(tmp_path / "codebook.csv")["kind"]
    assert shares[pd.read_csv(io.StringIO(output.out))["unit"][:3]].round().tolist() == [1, 1, 0]
    assert "not fitted on 'maybe' in column 'kind'" in output.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--id", "kinds"], "no column 'kinds'. Did you mean 'kind'"),
        (["--weight", "y"], "COLUMN=FACTOR"),
        (["--weight", "kind=2"], "'kind', which is not among the columns used"),
        (["--weight", "y=-1"], "weight of column 'y' is -1"),
        (["--clusters", 500], "cannot be 500 clusters"),
        (["--min-cluster-size", -1], "--min-cluster-size is -1"),
    ],
)
def test_an_invalid_flag_is_named_and_nothing_is_written(table, tmp_path, capsys, flags, message):
    assert run_som("fit", table, "--out", tmp_path / "out", *flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_table_read_in_blocks_gives_the_same_files(table, tmp_path, monkeypatch):
    flags = ["--label", "kind", "--keep", "y"]
    assert run_som("fit", table, "--out", tmp_path / "whole", *flags) == 0
    monkeypatch.setattr("jaxorg.io.tables.text_blocks.BLOCK_CHARACTERS", 600)
    assert run_som("fit", table, "--out", tmp_path / "blocks", *flags) == 0
    whole, blocks = (read_directory(tmp_path / name) for name in ("whole", "blocks"))
    assert [name for name in whole if whole[name] != blocks[name]] in ([], ["map.nc"])
