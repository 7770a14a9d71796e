"""A map learns a robot arm's inverse kinematics from its own random movements.

The arm has two links of length 1 and 0.8, and its elbow bends one way. The map sees where the hand
went and learns the joint angles. The score is how far the hand then lands from new targets.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import jaxorg as jo
from jaxorg.validation import validate_integer

from .._runner import BaseSettings, Claim, main
from ._scores import build_regression_claims, build_score_array, fit_regressions, plot_score_bars

LINKS, LOW, HIGH = np.array([1.0, 0.8]), (0, 0.3), (np.pi, 2.6)


@dataclass(frozen=True)
class Settings(BaseSettings):
    movements: int = 3000
    steps: int = 60_000


QUICK = {"steps": 30_000}


def _compute_joint_positions(angles: np.ndarray) -> np.ndarray:
    """Shoulder, elbow and hand, as (poses, 3, 2)."""
    directions = angles.cumsum(1)
    links = LINKS[:, None] * np.stack([np.cos(directions), np.sin(directions)], -1)
    return np.pad(links.cumsum(1), [(0, 0), (1, 0), (0, 0)])


def simulate(settings: Settings) -> xr.Dataset:
    validate_integer("--movements", settings.movements, low=5)
    rng = np.random.default_rng(settings.seed)
    angles = rng.uniform(LOW, HIGH, (settings.movements, 2))
    targets = _compute_joint_positions(rng.uniform(LOW, HIGH, (1000, 2)))[:, -1]
    predictions = fit_regressions(
        _compute_joint_positions(angles)[:, -1], angles, targets, settings.steps, settings.seed
    )
    errors = {
        n: np.linalg.norm(_compute_joint_positions(a)[:, -1] - targets, axis=1)
        for n, a in predictions.items()
    }
    return xr.Dataset(
        {
            "target": (("trial", "axis"), targets),
            "pose": (("trial", "joint"), predictions["locally linear map"]),
            "error": build_score_array({name: error.mean() for name, error in errors.items()}),
        }
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    return build_regression_claims(data.error, "Ritter, Martinetz & Schulten 1989")


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("ab", (10, 3.8), width_ratios=[3, 2])
    axes["a"].scatter(*data.target.values.T, s=2, color="0.75", label="new targets")
    axes["a"].plot(*_compute_joint_positions(data.pose.values[:6]).T, "o-", color="C0")
    axes["a"].plot(*data.target.values[:6].T, "C1o", ms=10, mfc="none", label="six of them")
    axes["a"].set(aspect="equal", xlabel="x", ylabel="y", title="Poses from the locally linear map")
    axes["a"].legend(loc="lower right")
    plot_score_bars(axes["b"], data.error, "mean miss (upper arm = 1)", "{:.3f}")
    return figure


if __name__ == "__main__":
    main()
