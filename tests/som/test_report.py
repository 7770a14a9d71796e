"""The report in a browser, the figure, and the tables of a map."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxorg as jo
from jaxorg.plots.sheets import compute_cell_outlines, compute_group_borders

MARKUP = '</script><img src=x onerror="document.title=1"><!-- $\\frac$ {{7*7}}'
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=[MARKUP, "=A1", "z"])
TABLE["z"] += 20 * (TABLE.index < 80)
TABLE.index = [f"{MARKUP}{i}" for i in range(200)]
LABELS = np.where(TABLE["z"] > 10, MARKUP, "_low")


@pytest.fixture(scope="module")
def som():
    return jo.SOM((4, 4), epochs=10, random_state=0).fit(TABLE, LABELS)


@pytest.fixture
def browser(tmp_path):
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        pytest.skip("chromium and chromedriver are not on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = binary
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync window-size=1400,1000"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in [*flags.split(), f"user-data-dir={tmp_path / 'profile'}"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.mark.slow
def test_the_report_shows_units_in_a_browser_and_text_stays_text(som, browser, tmp_path):
    from selenium.webdriver import ActionChains

    def find_elements(selector):
        return browser.find_elements("css selector", selector)

    def read_texts(selector):
        return [element.text for element in find_elements(selector)]

    som.save_report(tmp_path / "report.html", TABLE, title=MARKUP)
    browser.get((tmp_path / "report.html").as_uri())
    cells, assigned = find_elements(".cells polygon"), som.place(TABLE).sort_values("distance")
    unit = int(assigned["unit"][TABLE.index[0]])
    ActionChains(browser, 0).move_to_element(cells[unit]).perform()
    assert read_texts("#details h2") == [f"Unit {unit}"]
    assert read_texts("#details li") == list(assigned.index[assigned["unit"] == unit])
    values = dict(zip(read_texts("#details th"), read_texts("#details td"), strict=True))
    assert values["Labels"] == MARKUP
    shown = [float(values[name]) for name in TABLE]
    np.testing.assert_allclose(shown, som.weights_.reshape(16, 3)[unit], rtol=1e-3)

    ActionChains(browser, 0).click(cells[16 + 5]).move_to_element(cells[6]).perform()
    assert read_texts("#details h2") == ["Unit 5"]
    ActionChains(browser, 0).click(cells[5]).move_to_element(cells[6]).perform()
    assert read_texts("#details h2") == ["Unit 6"]

    assert read_texts("#profiles tr:nth-child(2) td") == ["120", "80"]
    assert len(find_elements("#curve polyline")[0].get_dom_attribute("points").split()) == 10
    border_widths = (
        "return [...document.querySelectorAll('#planes use')].map(u => u.getBBox().width)"
    )
    assert [width > 0 for width in browser.execute_script(border_widths)] == [True] * 3
    assert (browser.title, find_elements("img"), browser.get_log("browser")) == (MARKUP, [], [])
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


@pytest.mark.slow
def test_the_figure_draws_each_plane_with_its_name_as_text(som, tmp_path):
    figure = som.plot()
    figure.savefig(tmp_path / "map.png", dpi=20)  # parsed as mathematics, the name would raise
    axes = {axes.get_title(): axes for axes in figure.axes}
    np.testing.assert_array_equal(axes["z"].collections[0].get_array(), som.weights_[..., 2].flat)
    np.testing.assert_array_equal(axes["Learning curve"].lines[0].get_ydata(), som.learning_curve_)
    assert len(axes["z"].collections[-1].get_segments()) >= 4
    assert [text.get_text() for text in axes["Labels"].get_legend().get_texts()][1] == "_low"


@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
def test_the_border_of_one_unit_is_its_outline(lattice):
    sheet = jo.Sheet((3, 3), lattice)
    ends = compute_group_borders(sheet, np.arange(9) == 4).reshape(-1, 2)
    corners, counts = np.unique(ends.round(6), axis=0, return_counts=True)
    np.testing.assert_allclose(corners, np.unique(compute_cell_outlines(sheet)[4].round(6), axis=0))
    assert set(counts) == {2}


def test_the_learning_curve_is_the_error_after_each_epoch(som):
    stepped = jo.SOM((4, 4), epochs=10)
    expected = [stepped.partial_fit(TABLE).quantization_error(TABLE) for _ in range(10)]
    for curve in (som.learning_curve_, stepped.learning_curve_):
        assert list(curve.index) == list(range(1, 11))
        np.testing.assert_allclose(curve, expected, rtol=1e-6)


def test_a_table_suffix_gives_the_codebook_and_never_hdf5(som, tmp_path):
    jo.save(tmp_path / "map.csv", som)
    codebook = pd.read_csv(tmp_path / "map.csv", index_col="unit")
    np.testing.assert_allclose(codebook[[MARKUP, "'=A1", "z"]], som.weights_.reshape(16, 3))
    np.testing.assert_array_equal(codebook["hits"], som.hits(TABLE).flat)
    with pytest.raises(jo.InputError, match="a table, not a saved map"):
        jo.SOM.load(tmp_path / "map.csv")
    with pytest.raises(jo.InputError, match="cannot be saved as .xlsx"):
        som.save(tmp_path / "map.xlsx")


def test_maps_without_training_rows_or_from_earlier_formats_have_reports(tmp_path):
    fixtures = Path(__file__).parents[1] / "fixtures"
    maps = [jo.load(fixtures / f"format-{version}-som.nc") for version in (1, 2)]
    for som in [*maps, jo.SOM.from_weights(np.ones((1, 1, 1)))]:
        som.save_report(tmp_path / "report.html")
        html = (tmp_path / "report.html").read_text("utf-8")
        assert ("Cluster profiles" in html, "Learning curve" in html) == (som.hits_.any(), False)
