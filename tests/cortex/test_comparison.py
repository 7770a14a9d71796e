import json

import numpy as np
import pandas as pd
import pytest

import jaxorg as jo
from jaxorg.cli import main
from jaxorg.cortex import CONTESTANTS, ImagedMap, compare, measure
from jaxorg.cortex.null_distributions import run_hotelling_test
from jaxorg.cortex.species import SPECIES_DENSITIES, compare_with_species
from jaxorg.cortex.view import View

Z = jo.measures.random_field((128, 128), jo.measures.make_band_pass_spectrum(12, 0.15))[:60, :60]
ROWS, COLUMNS = np.indices(Z.shape)
GAIN = np.exp(COLUMNS / 40 + 0.4 * np.sin(ROWS / 5))


@pytest.mark.parametrize("field", [Z, Z.real], ids=["orientation", "ocular dominance"])
def test_a_gain_changes_only_the_spread_of_strength(field):
    expected, actual = (
        View.from_map(ImagedMap(x), 70).remove_gain().compute_test_statistics()
        for x in (field, GAIN * field)
    )
    # For independent factors, 1 + the squared coefficient of variation is multiplicative.
    ratio = (1 + actual.pop("strength_spread") ** 2) / (1 + expected.pop("strength_spread") ** 2)
    assert ratio == pytest.approx(1 + GAIN.var() / GAIN.mean() ** 2, rel=0.15)
    assert actual == pytest.approx(expected, rel=0.05, abs=0.03)


@pytest.mark.parametrize("field", [Z, Z.real], ids=["orientation", "ocular dominance"])
def test_a_gain_rules_out_the_true_model_only_if_even_illumination_is_assumed(field):
    assert compare(ImagedMap(GAIN * field), 70, []).survivors == ["random-field"]
    assert compare(ImagedMap(GAIN * field), 70, [], even_illumination=True).survivors == []


def test_a_saturated_map_still_rules_out_the_random_field():
    assert compare(Z / (0.1 + abs(Z)), 70, []).survivors == []


def test_the_one_sided_test_is_calibrated_and_ignores_only_an_excess():
    rng, names = np.random.default_rng(0), ["a", "b", "c"]
    mixing = np.array([[1, 0.5, 0.3], [0, 1, -0.4], [0, 0, 1]])

    def compute_p_value(log_shift):
        samples = np.exp(3 + rng.normal(size=(33, 3)) @ mixing)
        observed = dict(zip(names, samples[0] * np.exp([log_shift, 0, 0]), strict=True))
        return run_hotelling_test(pd.DataFrame(samples[1:], columns=names), observed, "a")["p"]

    null, excess, deficit = (
        np.mean([compute_p_value(shift) < 0.2 for _ in range(count)])
        for shift, count in [(0, 600), (6, 100), (-6, 100)]
    )
    assert null == pytest.approx(0.2, abs=0.05)  # three binomial standard deviations
    assert excess < 0.2 < 0.95 < deficit


def test_repeated_crops_do_not_count_as_further_samples():
    samples = pd.DataFrame(np.exp(np.random.default_rng(0).normal(size=(16, 3))))
    observed, repeated = dict(enumerate([10.0, 5.0, 0.2])), pd.concat([samples] * 4)
    expected = run_hotelling_test(samples, observed)
    assert run_hotelling_test(repeated, observed, independent_count=16) == pytest.approx(expected)
    assert run_hotelling_test(repeated, observed)["p"] < expected["p"] / 2


def test_a_map_without_pinwheels_has_a_poisson_upper_limit():
    """With no event, the limit is −ln 0.025 events; the map has about 25 squared spacings."""
    result = measure(np.exp(2j * np.pi * COLUMNS / 12), 70, surrogates=20)
    assert result.measures["density_interval"] == pytest.approx([0, -np.log(0.025) / 25], rel=0.2)
    assert "Poisson" in result.methods
    assert not any(entry["overlaps"] for entry in result.measures["species"].values())


def test_a_map_with_one_pinwheel_has_a_poisson_interval():
    dislocation = np.exp(1j * np.angle(COLUMNS - 29.5 + 1j * (ROWS - 29.5)))
    measures = measure(np.exp(2j * np.pi * COLUMNS / 12) * dislocation, 70, surrogates=20).measures
    assert measures["pinwheels"] == 1
    expected = measures["density"] * np.array([0.0253, 5.57])
    assert measures["density_interval"] == pytest.approx(expected, rel=0.2)


def test_species_scores_and_overlaps():
    species = compare_with_species(2.48, (2.3, 2.66))
    assert species["ferret"]["standard_score"] == pytest.approx(-2)
    assert [entry["overlaps"] for entry in species.values()] == [True, False, True]


def test_species_summaries_equal_the_published_maps(shared_data):
    path = shared_data / "published" / "experimental_data.json"
    published = json.loads(path.read_text("utf-8"))["Kaschube 2010"]
    for name, summary in SPECIES_DENSITIES.items():
        densities = published[name.capitalize()]["y"]
        expected = np.mean(densities), np.std(densities, ddof=1), len(densities)
        assert summary == pytest.approx(expected, abs=0.005)


@pytest.mark.slow
def test_the_command_recovers_a_planted_long_range_map(tmp_path, monkeypatch):
    monkeypatch.setattr("jaxorg.cli.support.enable_compilation_cache", lambda: None)
    z = CONTESTANTS["long-range"].grow(100, range(99, 100))[0]
    np.save(tmp_path / "z.npy", GAIN * z[:60, :60])
    flags = ["--um-per-pixel", "100", "--models", "long-range", "--seeds", "8"]
    assert main(["compare", str(tmp_path / "z.npy"), *flags, "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "comparison.json").read_text())
    low, high = summary["compatible"]["long-range"]["width_um"]
    assert low < 1.7 * 800 < high
    assert summary["species"].keys() == SPECIES_DENSITIES.keys()
    assert "tree shrew" in (tmp_path / "verdict.txt").read_text("utf-8")
