"""`measure` and `compare` do not depend on how a map is stored."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import ndimage

import jaxorg as jo
from experiments.cortex._storage import FORMS, resample_map, save_and_read_map
from jaxorg.cli import main
from jaxorg.cortex import compare, measure, read_map
from jaxorg.cortex.reading import threshold_blurred_levels
from jaxorg.cortex.view import View

SPACING_UM, REFERENCE_RESOLUTION = 800, 16


def sample_map(seed, resolution, spacings_per_side=4):
    """Return the same region of one random field at `resolution` pixels per spacing."""
    periodic_map = jo.measures.random_field(
        (64, 64), jo.measures.make_band_pass_spectrum(8, 0.15), seed
    )
    return resample_map(periodic_map, 8 / resolution, spacings_per_side * resolution)


def analyse_map(imaged, resolution):
    um_per_pixel = SPACING_UM / resolution
    measures = measure(imaged, um_per_pixel, surrogates=20).measures
    return measures, compare(imaged, um_per_pixel, models=[], progress=False)


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=2)
@given(resolution=st.integers(8, 100), seed=st.integers(0, 1000))
@example(resolution=100, seed=0)
def test_results_do_not_depend_on_resolution_or_form(tmp_path_factory, form, resolution, seed):
    reference = read_map(sample_map(seed, REFERENCE_RESOLUTION))
    if form in ("angle", "palette"):
        reference = reference.angles_only()
    imaged = save_and_read_map(sample_map(seed, resolution), form, tmp_path_factory.mktemp(form))
    expected, expected_comparison = analyse_map(reference, REFERENCE_RESOLUTION)
    actual, actual_comparison = analyse_map(imaged, resolution)

    assert actual["spacing_mm"] == pytest.approx(expected["spacing_mm"], rel=0.03)
    # Of about 50 pinwheels, a few lie within one coarse pixel of the border or of each other.
    assert actual["density"] == pytest.approx(expected["density"], rel=0.2)
    assert actual["density_interval"] == pytest.approx(expected["density_interval"], rel=0.3)
    assert actual["spectral_width"] == pytest.approx(expected["spectral_width"], rel=0.05)
    # Without selectivity, strength_spread comes from the low-pass filter alone, whose σ is below
    # one pixel in a coarse map. The simulated fields share that bias, so p does not show it.
    if reference.has_selectivity or resolution >= REFERENCE_RESOLUTION:
        assert actual_comparison.observed["strength_spread"] == pytest.approx(
            expected_comparison.observed["strength_spread"], rel=0.05
        )
    assert actual_comparison.settings["p"].item() > 1e-3


@settings(max_examples=6)
@given(resolution=st.integers(8, 100), seed=st.integers(0, 1000))
def test_forms_with_the_same_information_give_the_same_statistics(
    tmp_path_factory, resolution, seed
):
    z, directory = sample_map(seed, resolution), tmp_path_factory.mktemp("forms")
    maps = {form: save_and_read_map(z, form, directory) for form in FORMS}

    def compute_statistics(imaged):
        return View.from_map(imaged, SPACING_UM / resolution).compute_statistics()

    for form, reference, tolerance in [
        ("stack", maps["complex"], 1e-4),
        ("angle", maps["complex"].angles_only(), 1e-4),
        ("palette", maps["angle"], 0.1),  # Quantisation to 8 bits can remove a pinwheel pair.
    ]:
        assert compute_statistics(maps[form]) == pytest.approx(
            compute_statistics(reference), rel=tolerance
        )


@pytest.mark.parametrize("resolution", [16, 36, 64])
@pytest.mark.parametrize("kind", ["angles", "two levels", "anti-aliased levels"])
def test_a_finely_sampled_random_field_is_not_rejected(kind, resolution):
    z = sample_map(0, resolution, 6)
    fields = {
        "angles": z / abs(z),
        "two levels": (z.real > 0) * 1.0,
        "anti-aliased levels": ndimage.gaussian_filter((z.real > 0) * 1.0, resolution / 20),
    }
    imaged = read_map(fields[kind])
    field = View.from_map(threshold_blurred_levels(imaged), SPACING_UM / resolution).field
    np.testing.assert_allclose(abs(field[np.isfinite(field)]), 1)
    comparison = compare(imaged, SPACING_UM / resolution, models=[], progress=False)
    assert comparison.survivors == ["random-field"]


def test_isolated_missing_pixels_do_not_erase_their_bins():
    z = sample_map(0, 100)
    is_missing = np.random.default_rng(0).random(z.shape) < 0.02
    actual, expected = (
        measure(field, 8, surrogates=20).measures for field in (np.where(is_missing, np.nan, z), z)
    )
    assert actual["pinwheels"] == expected["pinwheels"]


def test_the_noise_estimate_excludes_harmonics():
    rng = np.random.default_rng(0)
    fields = [sample_map(seed, 8, 8) for seed in range(9)]
    for expected in (0, 0.2):
        noise = rng.normal(size=(64, 64, 2)) @ [1, 1j] * np.sqrt(expected / (1 - expected) / 2)
        view = View.from_map(read_map(fields[0] + noise).angles_only(), 100)
        assert view.estimate_noise_fraction(fields[1:], rng) == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    "filters",
    [
        {"low_pass_um": 600},
        {"high_pass_um": 40},
        {"low_pass_um": 200, "high_pass_um": 200},
        {"low_pass_um": 1000, "high_pass_um": 5000},
        {"low_pass_um": -1},
        {"low_pass_um": np.nan},
    ],
    ids=str,
)
def test_filters_without_a_pass_band_are_rejected(filters):
    with pytest.raises(jo.InputError, match=r"low_pass_um is .* below both high_pass_um"):
        measure(sample_map(0, 16), 50, **filters)


def test_filter_dependence_stays_below_the_high_pass():
    measures = measure(sample_map(0, 16), 50, low_pass_um=280, surrogates=20).measures
    widths = [row["low_pass_um"] for row in measures["filter_dependence"]]
    assert widths == pytest.approx([0, 140, 280, 420])


def test_the_command_rejects_a_low_pass_above_the_default_high_pass(tmp_path, capsys):
    np.save(tmp_path / "z.npy", sample_map(0, 16))
    flags = ["--um-per-pixel", "50", "--low-pass-um", "600", "--out", str(tmp_path / "out")]
    assert main(["measure", str(tmp_path / "z.npy"), *flags]) == 2
    assert "low_pass_um is 600" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
