"""Exponents α in: density of units ∝ (density of stimuli)^α."""


def compute_zador_exponent(dimensions: int) -> float:
    """Return the exponent of an optimal quantiser without a neighbourhood (Zador 1982).

    Args:
        dimensions: The dimension d of the stimuli.

    Returns:
        α = d/(d + 2).
    """
    return dimensions / (dimensions + 2)


def compute_ritter_exponent(reach: int) -> float:
    """Return the exponent of a chain with a box neighbourhood (Ritter 1991).

    Args:
        reach: The number of neighbours on each side.

    Returns:
        α, from 1/3 to 2/3.
    """
    return 2 / 3 - 1 / (3 * reach**2 + 3 * (reach + 1) ** 2)


def compute_heskes_exponent() -> float:
    """Return the exponent of a chain whose winner minimises the local error (Heskes 1999).

    Returns:
        α = 1/3, for any kernel.
    """
    return compute_zador_exponent(1)


def compute_equiprobable_exponent() -> float:
    """Return the exponent for units that win equally often, as under a conscience or infomax.

    Returns:
        α = 1.
    """
    return 1.0
