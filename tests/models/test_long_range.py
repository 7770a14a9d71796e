import numpy as np
import pytest

import jaxorg as jo
from jaxorg.measures import Pinwheels, measure_common_design
from jaxorg.measures.common_design import summarize_pinwheels
from jaxorg.models import LongRangeInteraction

SHEET = jo.Sheet((48, 40), wrap=True)


def integrate_equation(z, r, g, sigma, spacing, dt, steps):
    """Exponential Euler with the equation's two complex convolutions."""
    ky, kx = np.meshgrid(*(spacing * np.fft.fftfreq(side) for side in z.shape), indexing="ij")
    growth = r - (1 - kx**2 - ky**2) ** 2
    kernel = np.exp(-0.5 * (2 * np.pi * sigma) ** 2 * (kx**2 + ky**2))
    for _ in range(steps):
        power, square = (np.fft.ifft2(kernel * np.fft.fft2(f)) for f in (abs(z) ** 2, z**2))
        cubic = (1 - g) * abs(z) ** 2 * z - (2 - g) * (z * power + z.conj() * square / 2)
        forcing = np.expm1(growth * dt) / growth * np.fft.fft2(cubic)
        z = np.fft.ifft2(np.exp(growth * dt) * np.fft.fft2(z) + forcing)
    return z


@pytest.mark.parametrize("sigma", [0, 0.3, 1.7, 3.2])
def test_steps_equal_the_numpy_transcription(sigma, x64):
    """The last `sigma` uses the truncated Fourier series, and the others use the FFT."""
    model = LongRangeInteraction(SHEET, 0.2, 0.9, sigma, spacing=6.5, initial_power=0.5, dt=0.8)
    initial = np.asarray(jo.run(model, steps=0, key=0).state.z)
    assert np.mean(abs(initial) ** 2) == pytest.approx(0.1)
    expected = integrate_equation(initial, 0.2, 0.9, sigma, 6.5, 0.8, 23)
    np.testing.assert_allclose(jo.run(model, steps=23, key=0).state.z, expected, atol=1e-12)


@pytest.mark.parametrize("width", [4, 11, 12, 13.6, 40])
def test_the_wide_gaussian_is_accurate_in_float32(width):
    fields = np.random.default_rng(0).uniform(size=(2, 128, 96))
    gains = np.exp(-0.5 * (width * jo.measures.compute_wavenumbers((128, 96))) ** 2)
    expected = np.fft.ifft2(gains * np.fft.fft2(fields)).real
    actual = jo.parts.convolve_wide_gaussian(fields.astype(np.float32), width)
    np.testing.assert_allclose(actual, expected, atol=2e-6)


def test_a_plane_wave_settles_at_its_closed_form_amplitude(x64):
    """K removes z², so r + (1 − g)|z|² − (2 − g)|z|² = 0 gives |z|² = r."""
    wave = 0.2 * np.exp(2j * np.pi * np.indices(SHEET.shape)[1] / 8)
    z = jo.run(LongRangeInteraction(SHEET), steps=100, key=0, state=wave).state.z
    np.testing.assert_allclose(abs(z) ** 2, 0.1, rtol=1e-6)


def test_a_mode_with_zero_linear_growth_stays_finite(x64):
    """With r = 1 the uniform mode has λ = 0, so one step adds the cubic term, −1.5|z|²z."""
    model = LongRangeInteraction(SHEET, growth_rate=1, locality=1)
    z = jo.run(model, steps=1, key=0, state=np.full(SHEET.shape, 0.1 + 0j)).state.z
    np.testing.assert_allclose(z, 0.1 - 1.5e-3)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sheet": jo.Sheet((32, 32))}, "wrap=True"),
        ({"sheet": jo.Sheet(32, wrap=True)}, "wrap=True"),
        ({"sheet": SHEET, "spacing": 41}, "spacing is 41"),
    ],
)
def test_invalid_geometry_is_rejected(fields, message):
    with pytest.raises(jo.InputError, match=message):
        LongRangeInteraction(**fields)


def test_a_square_pinwheel_lattice_has_its_closed_form_statistics():
    y, x = (np.indices((64, 80)) + 0.3) * 2 * np.pi / 8
    design = measure_common_design(np.cos(x) + 1j * np.cos(y))
    assert design[:4] == pytest.approx([4, 0.5, np.sqrt(0.5), 0.5])


def test_a_poisson_process_has_its_closed_form_statistics():
    rng, sides = np.random.default_rng(0), np.array([200, 150])
    points = Pinwheels(rng.uniform(size=(90_000, 2)) * sides, rng.choice([-1, 1], 90_000))
    expected = [3, 0.5 / np.sqrt(3), 0.5 / np.sqrt(1.5), 0.5 / np.sqrt(1.5), 0.5, 1]
    assert summarize_pinwheels(points, sides) == pytest.approx(expected, rel=0.05)


def test_a_map_without_pinwheels_has_only_a_density():
    design = measure_common_design(np.exp(2j * np.pi * np.indices((64, 64))[0] / 8))
    assert design.density == 0
    assert np.isnan(design[1:]).all()
    with pytest.raises(jo.InputError, match="without NaN"):
        measure_common_design(np.full((8, 8), np.nan + 0j))
