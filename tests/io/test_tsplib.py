import gzip

import pytest

import jaxorg as jo
from experiments.competitive.salesman import MARGINS, OPTIMA
from jaxorg.io import tsplib

CLEAN = """NAME: three
TYPE: TSP
DIMENSION: 3
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 2.5 0
3 0 1.2
EOF
"""


@pytest.fixture
def read(tmp_path):
    def call(content):
        path = tmp_path / "cities.tsp"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tsplib.read_problem(path)

    return call


@pytest.mark.parametrize(
    ("rule", "length"), [("EUC_2D", 7), ("CEIL_2D", 8), ("MAN_2D", 8), ("MAX_2D", 7), ("ATT", 3)]
)
def test_each_edge_is_rounded_by_the_files_rule(read, rule, length):
    assert read(CLEAN.replace("EUC_2D", rule)).length([0, 1, 2]) == length


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace(" ", "\t").replace(":", " :").replace("EOF\n", ""),
        CLEAN.replace("1 0 0\n2 2.5 0", "2 25e-1 0\n1 0 0"),
        ("COMMENT: Grötschel: 1977\n" + CLEAN).encode("latin-1"),
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content).coordinates.tolist() == [[0, 0], [2.5, 0], [0, 1.2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "EDGE_WEIGHT_TYPE is missing"),
        ("x,y\n1,2", "line 1"),
        (CLEAN.replace("3 0 1.2\n", ""), "2 cities, but its DIMENSION is 3"),
        (CLEAN.replace("3 0 1.2", "2 0 1.2"), "lacks city 3"),
        (CLEAN.replace("2.5 0", "2,5 0"), "line 7"),
        (CLEAN.replace("2.5 0", "nan 0"), "line 7"),
        (CLEAN.replace("2.5 0", "2.5"), "line 7: a city needs"),
        (CLEAN.replace("EUC_2D", "EXPLICIT"), "coordinates"),
        (CLEAN.replace("TSP", "ATSP"), "TYPE ATSP"),
        (gzip.compress(CLEAN.encode(), mtime=0), "Unpack"),
        pytest.param(" " * (tsplib.MAX_FILE_BYTES + 1), "limit of 16 MiB", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(jo.InputError, match=message):
        read(content)


def test_a_tour_must_visit_each_city_once(read):
    with pytest.raises(jo.InputError, match="each of the 3 cities"):
        read(CLEAN).length([0, 1, 1])


@pytest.mark.parametrize("name", OPTIMA)
def test_optimal_tours_score_their_listed_lengths(shared_data, name):
    problem = tsplib.read_problem(shared_data / "tsplib" / f"{name}.tsp")
    tour = tsplib.read_tour(shared_data / "tsplib" / f"{name}.opt.tour")
    assert problem.length(tour) == OPTIMA[name]


def test_gr24_has_no_coordinates(shared_data):
    with pytest.raises(jo.InputError, match="not by coordinates"):
        tsplib.read_problem(shared_data / "tsplib" / "gr24.tsp")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["berlin52", "eil51", "kroA100"])
def test_elastic_net_comes_near_the_optimum(shared_data, name):
    problem = tsplib.read_problem(shared_data / "tsplib" / f"{name}.tsp")
    assert problem.length(jo.models.elastic_tour(problem.plane)) < OPTIMA[name] * (
        1 + MARGINS[name]
    )
