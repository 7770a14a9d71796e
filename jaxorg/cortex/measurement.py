"""The statistics of an imaged map."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from jaxorg import measures
from jaxorg.cortex import figures
from jaxorg.cortex.reading import ImagedMap, read_map
from jaxorg.cortex.species import compare_with_species
from jaxorg.cortex.view import View, bin_pixels
from jaxorg.errors import InputError
from jaxorg.measures.cortex import compute_wavenumbers, eye_borders, make_band_pass_spectrum
from jaxorg.measures.window import LOW_PASS, Window, compute_neighbour_distances
from jaxorg.validation import MAX_SEED, validate_integer

SPARSE_FRACTION = 0.5
"""A map is sparse if it has less than this fraction of a random field's pinwheel density."""


@dataclasses.dataclass(frozen=True)
class Measurement:
    """The result of `measure`.

    Attributes:
        measures: The values that `jaxorg measure` writes as JSON.
        methods: A sentence that describes the procedure, for a paper's methods section.
        view: The cropped and binned map, with its filters.
    """

    measures: dict[str, Any]
    methods: str
    view: View

    def figure(self) -> Figure:
        """Plot the filtered map, its spectrum and, for an orientation map, its pinwheels."""
        return figures.plot_overlay(self.view, self.measures)


def measure(
    source: Any,
    um_per_pixel: float,
    *,
    ocular: Any = None,
    low_pass_um: float | None = None,
    high_pass_um: float | None = None,
    surrogates: int = 200,
    seed: int = 0,
) -> Measurement:
    """Measure a map's column spacing and, for an orientation map, its pinwheels.

    Args:
        source: A complex map, a file, or an `ImagedMap` from `read_map`.
        um_per_pixel: The side of a pixel, in µm.
        ocular: An ocular dominance map of the same pixels, for crossing angles.
        low_pass_um: The low-pass filter's σ in µm; by default a fifteenth of the spacing. It must
            be below both `high_pass_um` and half the spacing.
        high_pass_um: The high-pass filter's σ in µm; by default 0.6 of the spacing.
        surrogates: The number of masked random fields that calibrate the density's interval; at
            least 20.
        seed: The random seed for those fields.

    Returns:
        The measures, with a description of the method.

    Raises:
        InputError: If a map cannot be read or has no column spacing, or an argument is out of
            range.

    Examples:
        >>> import jaxorg as jo
        >>> z = jo.measures.random_field((200, 200), jo.measures.make_band_pass_spectrum(20, 0.15))
        >>> round(jo.cortex.measure(z, um_per_pixel=40, surrogates=40).measures["spacing_mm"], 1)
        0.8
    """
    imaged, rng = (
        read_map(source),
        np.random.default_rng(validate_integer("seed", seed, 0, MAX_SEED)),
    )
    validate_integer("surrogates", surrogates, low=20)
    view = View.from_map(imaged, um_per_pixel, low_pass_um, high_pass_um)
    statistics, binned_um = view.compute_statistics(), view.um_per_pixel
    if np.isnan(statistics["spacing"]):
        raise InputError(
            f"Cannot estimate the column spacing with low_pass_um={view.low_pass * binned_um:.4g} "
            f"and high_pass_um={view.high_pass * binned_um:.4g}."
        )
    result: dict[str, Any] = {
        "kind": "orientation" if imaged.is_orientation else "ocular dominance",
        "spacing_mm": statistics["spacing"] * binned_um / 1000,
        "area_mm2": np.isfinite(imaged.field).sum() * (um_per_pixel / 1000) ** 2,
        "spectral_width": statistics["spectral_width"],
        "low_pass_um": view.low_pass * binned_um,
        "high_pass_um": view.high_pass * binned_um,
        "um_per_pixel": um_per_pixel,
    }
    methods = (
        f"The map was high-pass filtered within its mask "
        f"(Gaussian, σ = {view.high_pass * binned_um:.0f} µm), "
        f"and column spacing ({result['spacing_mm']:.3g} mm) was read from the first zero of its "
        "autocorrelation"
    )
    if imaged.is_orientation:
        result |= _describe_pinwheels(view, statistics, um_per_pixel)
        low, high, is_sparse = _estimate_density_interval(view, statistics, surrogates, rng)
        result["density_interval"] = [low, high]
        methods += (
            f"; after low-pass filtering (σ = {view.low_pass * binned_um:.0f} µm), "
            f"{result['pinwheels']} "
            f"pinwheels were found as phase windings in {result['area_mm2']:.3g} mm², a density "
            f"of {result['density']:.2f} per squared spacing (95% interval {low:.2f} to "
            f"{high:.2f}, from {surrogates} Gaussian random fields seen through the same mask and "
            f"filters{', and from Poisson statistics of the low count' * is_sparse})"
        )
        result["species"] = compare_with_species(result["density"], (low, high))
    if ocular is not None:
        result["crossing_angles"] = _measure_crossing_angles(
            view, imaged, read_map(ocular, values="ocular")
        )
    return Measurement(
        _convert_to_json_types(result | {"notes": imaged.notes}), methods + ".", view
    )


def _describe_pinwheels(
    view: View, statistics: dict[str, float], um_per_pixel: float
) -> dict[str, Any]:
    """Return the pinwheel entries of `Measurement.measures`, with positions in original pixels."""
    pinwheels = measures.pinwheels(view.apply_filters(view.field))
    positions = view.corner + (pinwheels.positions + 0.5) * view.binning - 0.5
    low_passes = (
        view.low_pass * np.array([0, 0.5, 1, 1.5, 2])
        if view.low_pass
        else statistics["spacing"] * LOW_PASS * np.arange(3)
    )
    return {
        "pinwheels": len(positions),
        "density": statistics["density"],
        "pinwheel_positions": [
            {
                "row": row,
                "column": column,
                "x_mm": column * um_per_pixel / 1000,
                "y_mm": row * um_per_pixel / 1000,
                "sign": sign,
            }
            for (row, column), sign in zip(positions, pinwheels.charges, strict=True)
        ],
        "neighbour_distance_mm": {
            name: view.um_per_pixel / 1000 * distances.mean() if distances.size else None
            for name, distances in compute_neighbour_distances(pinwheels).items()
        },
        "filter_dependence": [
            {
                "low_pass_um": low_pass * view.um_per_pixel,
                "density": view.compute_statistics(low_pass=low_pass)["density"],
            }
            for low_pass in low_passes[low_passes < view.high_pass]
        ],
    }


def _estimate_density_interval(
    view: View, statistics: dict[str, float], surrogate_count: int, rng: np.random.Generator
) -> tuple[float, float, bool]:
    """Return a 95% interval from the errors on random fields of known density, π⟨k²⟩/⟨k⟩².

    Their relative errors do not describe a map with far fewer pinwheels, or none. The interval of
    such a map also includes the exact one for a Poisson count, and the third value is then True.
    """

    def sample_fields(bandwidth: float, count: int) -> Iterator[np.ndarray]:
        power = make_band_pass_spectrum(statistics["spacing"], bandwidth)(view.window.k)
        return (view.sample_random_field(power, rng) for _ in range(count))

    def sample_statistic(name: str, bandwidth: float, count: int) -> np.ndarray:
        rows = (
            view.compute_statistics(view.simulate_imaging(field, noise_fraction, rng))
            for field in sample_fields(bandwidth, count)
        )
        return np.array([row[name] for row in rows if name in row])

    noise_fraction = view.estimate_noise_fraction(sample_fields(0.25, 4), rng)
    # A mask broadens a spectrum, so match the measured spectral width, not the nominal one.
    bandwidths = np.array([0.05, 0.15, 0.25, 0.35, 0.5])
    widths = np.maximum.accumulate(
        [sample_statistic("spectral_width", bandwidth, 6).mean() for bandwidth in bandwidths]
    )
    bandwidth = float(np.interp(statistics["spectral_width"], widths, bandwidths))
    k = compute_wavenumbers((512, 512))
    power = make_band_pass_spectrum(16, bandwidth)(k)
    true_density = np.pi * np.average(k**2, weights=power) / np.average(k, weights=power) ** 2
    ratios = sample_statistic("density", bandwidth, surrogate_count) / true_density
    # A further draw falls between Weibull's quantiles at the stated rate, however few the fields.
    quantiles = np.quantile(ratios, [0.975, 0.025], method="weibull")
    low, high = statistics["density"] / np.maximum(quantiles, 1e-3)
    detected_fraction = max(float(np.median(ratios)), 1e-3)
    if statistics["density"] >= SPARSE_FRACTION * detected_fraction * true_density:
        return low, high, False
    windings = measures.compute_windings(view.apply_filters(view.field))
    count, area = np.nansum(abs(windings)), np.isfinite(windings).sum() / statistics["spacing"] ** 2
    limits = np.nan_to_num(stats.gamma.ppf([0.025, 0.975], [count, count + 1]))
    limits /= area * detected_fraction
    return min(low, limits[0]), max(high, limits[1]), True


def _measure_crossing_angles(
    view: View, imaged: ImagedMap, ocular_map: ImagedMap
) -> dict[str, Any]:
    if not imaged.is_orientation or ocular_map.field.shape != imaged.field.shape:
        raise InputError(
            f"Crossing angles need an orientation map and an ocular map of the same shape, "
            f"not {imaged.field.shape} and {ocular_map.field.shape}."
        )
    (top, left), (rows, columns) = view.corner, view.field.shape
    n = bin_pixels(ocular_map.field[top:, left:], view.binning)[:rows, :columns]
    common_window = Window(np.isfinite(n) & view.window.mask)
    n = common_window.smooth_field(
        common_window.detrend_field(n, view.high_pass), max(view.low_pass, 1)
    )
    angles = measures.crossing_angles(view.apply_filters(view.field), n)
    on_borders = angles[eye_borders(n) & np.isfinite(angles)]
    if not on_borders.size:
        raise InputError("ocular has no border between the eyes inside the orientation map's mask.")
    return {
        "mean_degrees": on_borders.mean(),
        "chance_degrees": 45,
        "shares_per_15_degrees": np.histogram(on_borders, 6, (0, 90))[0] / len(on_borders),
    }


def _convert_to_json_types(value: Any) -> Any:
    """Convert NumPy types to JSON-serialisable ones, recursively."""
    if isinstance(value, dict):
        return {name: _convert_to_json_types(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(_convert_to_json_types, value))
    return value.item() if isinstance(value, np.generic) else value
