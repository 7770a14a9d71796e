"""Surgeries, measures and invariants that the retinotopy experiments do not cover."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxorg as jo
from jaxorg import measures, models
from jaxorg.io.injections import read_injections

CHAINS = models.Anatomy.intact(20, 20)


def test_surgeries_are_involutions_and_preserve_cell_labels():
    plane = models.Anatomy.intact((10, 4), (10, 6))
    for name in ("rotated eye", "rotated graft", "translocated graft"):
        once = models.SURGERIES[name](plane)
        assert not np.array_equal(once.animal_map(), plane.animal_map())
        twice = models.SURGERIES[name](once)
        assert np.array_equal(twice.animal_map(), plane.animal_map())
        assert not twice.turned.any()
    mutant = plane.knock_in(1)
    assert np.array_equal(mutant.rotated_eye().addresses, mutant.addresses[::-1])


@pytest.mark.parametrize(
    ("make_invalid_call", "cause"),
    [
        (lambda: models.Anatomy.intact(5, (5, 5)), "same number of axes"),
        (lambda: CHAINS.half_tectum().rotated_graft(), "within the tectum"),
        (lambda: CHAINS.translocated_graft(0.1, 0.2), "overlap"),
        (lambda: models.ArrowModel(CHAINS.half_tectum()), "a site for each"),
        (lambda: models.Haussler(jo.Sheet((4, 4, 4)), (2, 2)), "must partition"),
        (lambda: measures.map_order(np.ones((9, 2))), "rows, columns, 2"),
    ],
)
def test_invalid_input_errors_name_the_cause(make_invalid_call, cause):
    with pytest.raises(jo.InputError, match=cause):
        make_invalid_call()


@settings(deadline=None, max_examples=20, derandomize=True)
@given(st.floats(0, 6.3), st.floats(0.1, 1))
def test_measures_of_a_rotated_and_scaled_map(angle, scale):
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    net = scale * jo.Sheet((5, 5)).positions.reshape(5, 5, 2) / 5 @ rotation
    assert measures.map_order(net) == pytest.approx(1)
    assert np.allclose(measures.map_magnification(net[::-1]), -(scale**2))
    assert measures.map_folds(net) == 0
    assert measures.map_folds(net[[0, 1, 2, 3, 2]]) == 0.25


def test_coverage_polarity_and_field_size():
    line = np.linspace(0.4, 0.1, 7)[:, None]
    assert measures.map_coverage(line, 0.5) == pytest.approx(0.6)
    assert measures.map_polarity(line) == pytest.approx([-1])
    assert measures.receptive_field_size(np.eye(7)[:1] + np.eye(7)[-1:], line) == pytest.approx(
        0.15
    )


@pytest.mark.slow
def test_three_rings_grow_at_the_product_of_their_coefficients(x64):
    model = models.Haussler(jo.Sheet((6, 5, 7), wrap=True), alpha=0.1, width=1)
    eigenvalue = jo.analysis.stability(model, at={"weights": np.ones((6, 5, 7))}).eigenvalues[0]
    product = np.prod([jo.theory.retinotopy.compute_ring_coefficients(n, 1)[1] for n in (6, 5, 7)])
    assert eigenvalue.real == pytest.approx(product - 0.1, abs=1e-9)


@pytest.mark.slow
def test_frasers_energy_never_increases(x64):
    model = models.FraserAdhesion(models.Anatomy.intact((5, 5), (8, 8)).rotated_graft(), eyes=2)
    energy = jo.run(model, steps=60, key=0, record={"e": type(model).energy}).records["e"]
    assert np.diff(energy).max() <= 1e-9
    assert energy[-1] < energy[0] - 1


def test_injection_files_are_parsed_or_rejected(tmp_path):
    path = tmp_path / "mouse.csv"
    path.write_text("\ufeff10,90,70,NaN\r\n80,,,15\r\n", encoding="utf-8")
    assert np.allclose(read_injections(path), [[0.1, 0.7, 0.9], [0.8, 0.15, 0.15]])
    for text in ("", "retina,tectum\n1,2", "10,NaN", "10,200", "10;20"):
        path.write_text(text)
        with pytest.raises(jo.InputError, match="mouse.csv"):
            read_injections(path)
