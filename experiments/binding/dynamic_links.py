"""Running blobs unfold all-to-all links into a map; control units find it hundreds of times sooner.

Each node shows one of ten labels, so a label alone leaves many candidates. The image holds the
stored pattern, shifted and sheared, among other labels. Both networks see the same similarities and
may choose any node of the image. The links must learn slowly, over many passes of the blob: at the
rate that serves for faces, about half of the runs freeze in a patchwork of part-maps.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import jaxorg as jo

from .._runner import BaseSettings, Claim, Source, main
from ._grids import draw_grid

STORED, IMAGE = jo.Sheet((10, 10)), jo.Sheet((12, 12))
STEPS, RECORD_INTERVAL, TARGET_ACCURACY = 5000, 200, 0.7
SLOW_RATE, FAST_RATE = 0.01, 0.05


@dataclass(frozen=True)
class Settings(BaseSettings):
    seeds: int = 12


QUICK = {"seeds": 4}


def generate_problem(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the similarities of image and stored nodes, and the stored nodes' true positions."""
    rng, nodes = np.random.default_rng(seed), STORED.positions.astype(int)
    truth = nodes + np.stack([np.full(100, rng.integers(3)), (nodes[:, 0] + 1) // 4], 1)
    stored, image = rng.integers(10, size=100), rng.integers(10, size=IMAGE.shape)
    image[tuple(truth.T)] = stored
    return np.where(image.reshape(-1, 1) == stored, 1, 0.1), truth


def match_with_links(similarity: np.ndarray, seed: int, rate: float) -> np.ndarray:
    model = jo.models.DynamicLinks(similarity[None], STORED, IMAGE, rate=rate)
    return IMAGE.positions[
        jo.run(model, steps=STEPS, key=seed, record=_LINK_RECORD, every=RECORD_INTERVAL).records[
            "ends"
        ]
    ]


def match_with_control_units(similarity: np.ndarray, support: float = 4.0) -> np.ndarray:
    targets = STORED.positions.astype(int)[:, None] + np.indices((21, 21)).reshape(2, -1).T - 9
    padded = np.pad(similarity.reshape(12, 12, -1), [(9, 9), (9, 9), (0, 0)])
    table = padded[targets[..., 0] + 9, targets[..., 1] + 9, np.arange(100)[:, None], None]
    model = jo.models.ControlUnits(table, STORED, support)
    return targets[
        np.arange(100), jo.run(model, steps=20, key=0, record=_CONTROL_RECORD).records["open"]
    ]


_LINK_RECORD = {"ends": lambda model, state: model.correspondence(state)[0]}
_CONTROL_RECORD = {"open": lambda _, state: state.activity[..., 0].argmax(1)}


def simulate(settings: Settings) -> xr.Dataset:
    runs = []
    for seed in settings.seed_range(settings.seeds):
        similarity, truth = generate_problem(seed)
        maps = {
            "links": (("step",), match_with_links(similarity, seed, SLOW_RATE)),
            "hasty": (("step",), match_with_links(similarity, seed, FAST_RATE)),
            "frozen": (("step",), match_with_links(similarity, seed, 0.0)),
            "control": (("turn",), match_with_control_units(similarity)),
            "unsupported": (("turn",), match_with_control_units(similarity, 0.0)),
        }
        run = xr.Dataset(
            {k: (d, (abs(m - truth).max(2) <= 1).mean(1)) for k, (d, m) in maps.items()}
        )
        run["grid"] = ("step", "node", "axis"), maps["links"][1]
        run["truth"] = ("node", "axis"), truth
        runs.append(run)
    data = xr.concat(runs, "seed")
    uncoupled_model = jo.models.DynamicLinks(np.ones((1, 100, 100)), STORED, STORED, coupling=0.0)
    record = {"blob": lambda _, state: state.image.activity}
    blob = jo.run(uncoupled_model, steps=4000, key=settings.key, record=record).records["blob"]
    data["blob"] = ("moment", "node"), np.asarray(blob)[100:]
    return data.assign_coords(
        step=np.arange(RECORD_INTERVAL, STEPS + 1, RECORD_INTERVAL), turn=np.arange(1, 21)
    )


def claims(data: xr.Dataset, settings: Settings) -> list[Claim]:
    mean, active = data.mean("seed"), data.blob > 0
    link_steps = mean.step.where(mean.links >= TARGET_ACCURACY).min()
    control_steps = mean.turn.where(mean.control >= TARGET_ACCURACY).min()
    links, control = "Wiskott & von der Malsburg 1996", "Wolfrum et al. 2008"
    return [
        Claim.near("nodes in a free blob", Source.regression(), 8, active.sum("node").mean(), 2),
        Claim.near(
            "the same, against the paper's six or so",
            Source.published(links),
            6,
            active.sum("node").mean(),
            1,
            is_reproducible=False,
        ),
        Claim(
            "share of nodes that it visits",
            Source.qualitative(links),
            1,
            active.any("moment").mean(),
            1,
        ),
        Claim(
            "strongest links within one node of the truth",
            Source.qualitative(links),
            None,
            mean.links[-1],
            TARGET_ACCURACY,
        ),
        Claim(
            "control: the same without link learning",
            Source.qualitative(links),
            None,
            mean.frozen[-1],
            high=0.3,
        ),
        Claim(
            "the same for control units", Source.qualitative(control), None, mean.control[-1], 0.9
        ),
        Claim(
            "control: the same without support",
            Source.qualitative(control),
            None,
            mean.unsupported[-1],
            high=0.3,
        ),
        Claim(
            "steps to 70%: links over control units",
            Source.qualitative("von der Malsburg 2021"),
            None,
            link_steps / control_steps,
            100,
        ),
    ]


def draw(data: xr.Dataset, settings: Settings) -> Figure:
    figure, axes = jo.plots.create_figure("abcd;eeff", (10.5, 6))
    for name, step in zip("abc", (RECORD_INTERVAL, 1000, STEPS), strict=True):
        draw_mapping(axes[name], data.grid[0].sel(step=step), f"Strongest links at step {step}")
    draw_mapping(axes["d"], data.truth[0], "The true map")
    blob = data.blob[:400].to_numpy()
    path = blob @ STORED.positions / np.maximum(blob.sum(1, keepdims=True), 1e-9)
    figure.colorbar(axes["e"].scatter(*path.T[::-1], c=100 + np.arange(400), s=8), label="step")
    axes["e"].set(xlabel="column", ylabel="row", title="The centre of a free blob")
    curves = {
        "control": ("C0", "control units"),
        "unsupported": ("C0:", "without support"),
        "links": ("C1", "dynamic links"),
        "hasty": ("C1--", "learning five times as fast"),
        "frozen": ("C1:", "without learning"),
    }
    for name, (style, label) in curves.items():
        curve = data[name].mean("seed")
        axes["f"].semilogx(curve[curve.dims[0]], curve, style, label=label)
    axes["f"].set(xlabel="step", ylabel="share within one node", title="Finding the map")
    axes["f"].legend(loc="center left", bbox_to_anchor=(0.1, 0.6))
    return figure


def draw_mapping(panel: Axes, targets: xr.DataArray, title: str) -> None:
    draw_grid(panel, targets.to_numpy().reshape(10, 10, 2), "C0")
    panel.set(xlim=(-1, 12), ylim=(12, -1), aspect=1, title=title, xlabel="column", ylabel="row")


if __name__ == "__main__":
    main()
