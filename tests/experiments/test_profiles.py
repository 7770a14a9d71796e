"""The main jobs under the accelerator profile. The other tests run them under the device's own."""

import json

import pandas as pd
import pytest
from sklearn.datasets import load_wine

from experiments._catalogue import run_experiment
from jaxorg.backend import use_profile
from jaxorg.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _disable_compilation_cache(monkeypatch):
    monkeypatch.setattr("jaxorg.cli.support.enable_compilation_cache", lambda: None)


def test_an_infomax_population_holds_its_claims(tmp_path):
    with use_profile("accelerator"):
        assert run_experiment("infomax.water_filling", ["--quick", "--out", str(tmp_path)]) == 0
    report = json.loads((tmp_path / "water_filling.json").read_text())
    assert report["profile"] == "accelerator"
    assert report["device"]


def test_som_fit_assigns_the_same_units_under_both_profiles(tmp_path):
    load_wine(as_frame=True).data.to_csv(tmp_path / "wine.csv", index=False)
    units = []
    for profile in ("cpu", "accelerator"):
        with use_profile(profile):
            assert (
                main(["som", "fit", str(tmp_path / "wine.csv"), "--out", str(tmp_path / profile)])
                == 0
            )
        units.append(pd.read_csv(tmp_path / profile / "units.csv")["unit"])
    pd.testing.assert_series_equal(*units)
