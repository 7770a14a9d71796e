"""The figures of results and sweeps show the data that they were given."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import jaxorg as jo
from jaxorg.cli.models import list_model_classes
from jaxorg.engine import call_measure

MAP, SQUARE = jo.models.Kohonen(jo.Sheet((4, 5))), jo.stimuli.Uniform(2)
SPREAD = {"spread": lambda model, state: state.weights.std()}


class Counter(jo.Model):
    takes_input = False

    def init(self, key, stimulus):
        return {"grid": jnp.zeros((9, 11)), "count": jnp.zeros(())}

    def step(self, state, x, key):
        return {"grid": state["grid"] + jnp.arange(11), "count": state["count"] + 1}


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def get_panels(figure):
    figure.canvas.draw()
    return {axes.get_title(): axes for axes in figure.axes}


def test_a_map_appears_as_its_net_beside_its_records():
    result = jo.run(MAP, SQUARE, steps=100, key=0, record=SPREAD, record_at=[1, 10, 100])
    panels = get_panels(jo.plots.plot_result(result))
    points = panels["prototypes in input space"].lines[0].get_xydata()
    np.testing.assert_array_equal(points, result.state.weights.reshape(-1, 2))
    np.testing.assert_array_equal(panels["spread"].lines[0].get_ydata(), result.records["spread"])
    assert panels["spread"].get_xscale() == "log"


def test_a_users_state_appears_by_its_shapes():
    figure = jo.plots.plot_result(jo.run(Counter(), steps=3, key=0))
    assert get_panels(figure)["grid (9, 11)"].images[0].get_array()[0, -1] == 30
    assert "count = 3" in [text.get_text() for axes in figure.axes for text in axes.texts]


def test_sweeps_appear_as_planes_scatters_and_thumbnails():
    over = {"rate": np.linspace(0.1, 0.5, 5), "radius": np.arange(1, 7)}
    table = jo.sweep(MAP, SQUARE, steps=10, seeds=2, over=over, measure=SPREAD, keep_state=True)
    mesh = get_panels(jo.plots.plot_sweep(table))["spread"].collections[0]
    np.testing.assert_allclose(mesh.get_array(), table["spread"].mean("seed"))
    assert len(jo.plots.plot_sweep(table.isel(rate=[0], radius=[0, 1]), "weights").axes) == 4

    samples = pd.DataFrame({"rate": [0.1, 0.2, 0.3], "radius": [3, 1, 2]})
    figure = jo.plots.plot_sweep(jo.sweep(MAP, SQUARE, steps=10, over=samples, measure=SPREAD))
    assert [axes.get_xlabel() for axes in figure.axes] == ["rate", "radius"]
    with pytest.raises(jo.InputError, match="plot_sweep"):
        jo.plots.plot_result(table)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "title", "measure"),
    [
        ("Linsker", "weights (25, 25)", "mean_weight"),
        ("InfomaxFilter", "gain at each frequency", "objective"),
        ("BCM", "weights (1, 8)", "selectivity"),
        ("SwindalePinwheels", "orientation map", "pinwheel_density"),
        ("SwindaleStripes", "ocular dominance", "monocularity"),
        ("SperryAddresses", "terminals on the tectum", "map_order"),
        ("MarrPoggio", "index of the most active disparity", "mean"),
        ("CompetitiveLayers", "activity (30, 4)", "energy"),
        ("Hopfield", "activity (1, 500)", "overlap"),
    ],
)
def test_each_family_has_a_figure_and_measures(name, title, measure):
    model, stimulus = jo.models.build_default(list_model_classes()[name])
    result = jo.run(model, stimulus, steps=5, key=0)
    assert get_panels(jo.plots.plot_result(result))[title].has_data()
    assert np.isfinite(
        call_measure(jo.analysis.list_measures(model, stimulus)[measure], result, stimulus)
    )
