"""A measured pinwheel density beside the published densities of three species."""

from typing import Any, NamedTuple


class SpeciesDensity(NamedTuple):
    """The mean and standard deviation of pinwheel density over one species' maps."""

    mean: float
    standard_deviation: float
    map_count: int


SPECIES_DENSITIES = {
    "ferret": SpeciesDensity(3.12, 0.32, 82),
    "tree shrew": SpeciesDensity(3.13, 0.18, 26),
    "galago": SpeciesDensity(3.11, 0.26, 9),
}
"""From Kaschube et al. 2010, Science 330:1113, as digitised by Stevens et al. 2013."""


def compare_with_species(
    density: float, interval: tuple[float, float] | None = None
) -> dict[str, dict[str, Any]]:
    """Return each species' summary, with the `standard_score` of `density` among its maps.

    Given the density's `interval`, `overlaps` says whether that reaches within two standard
    deviations of the species' mean.
    """
    results = {}
    for name, species in SPECIES_DENSITIES.items():
        mean, deviation, _ = species
        results[name] = species._asdict() | {"standard_score": (density - mean) / deviation}
        if interval is not None:
            low, high = interval
            results[name]["overlaps"] = bool(low - 2 * deviation <= mean <= high + 2 * deviation)
    return results


def describe_species(density: float) -> str:
    """Return a sentence that gives the standard score of `density` for each species."""
    template = "{standard_score:+.1f} for the {} ({mean} ± {standard_deviation}, {map_count} maps)"
    scores = [template.format(name, **row) for name, row in compare_with_species(density).items()]
    return (
        f"In standard deviations from the species' means in Kaschube et al. 2010, a density of "
        f"{density:.2f} is {', '.join(scores[:-1])} and {scores[-1]}."
    )
