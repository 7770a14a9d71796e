"""A training call that fails or is interrupted leaves the estimator as it was."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest

from jaxorg import SOM
from jaxorg.som import MissingValuesWarning

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "c"])
OTHER = TABLE.set_axis(["x", "y", "z"], axis=1) + 1
METHODS = ["fit", "partial_fit", "search"]
INVALID_CALLS = {
    "infinity": lambda table: ({}, [table.mask(table > 2, np.inf)]),
    "no rows": lambda table: ({}, [table[:0]]),
    "one axis": lambda table: ({}, [np.arange(5.0)]),
    "dates": lambda table: ({}, [table.astype("int64").astype("datetime64[s]")]),
    "overflow": lambda table: ({}, [table.mask(table == table.iloc[1], 1e300)]),
    "short y": lambda table: ({}, [table, [1, 2]]),
    "negative weights": lambda table: ({}, [table, None, -np.ones(len(table))]),
    "warning as error": lambda table: ({}, [table.mask(table > 2)]),
    "method": lambda table: ({"method": "unknown"}, [table]),
    "kernel": lambda table: ({"kernel": "unknown"}, [table]),
    "radius": lambda table: ({"radius": (1, -1)}, [table]),
    "device": lambda table: ({"device": "unknown"}, [table]),
}


@pytest.fixture(scope="module")
def pickled_som():
    som = SOM((4, 4), epochs=10, random_state=0).search(TABLE, TABLE["a"] > 0, seeds=1)
    return pickle.dumps(som)


def take_snapshot(som):
    """Return the identity of each attribute, and the content of the map."""
    identities = {name: id(value) for name, value in vars(som).items()}
    arrays = som.weights_, som.hits_, som.unit_labels_, som.feature_names_in_, som.predict(TABLE)
    return identities, [array.tolist() for array in arrays], som.describe(), som.runs_.to_dict()


@pytest.mark.filterwarnings("error::jaxorg.som.MissingValuesWarning")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", INVALID_CALLS)
def test_an_invalid_call_preserves_the_earlier_state(pickled_som, method, case):
    settings, arguments = INVALID_CALLS[case](TABLE + 1 if method == "partial_fit" else OTHER)
    fitted, unfitted = pickle.loads(pickled_som), SOM()
    expected, valid_settings = take_snapshot(fitted), fitted.get_params()
    for som in (fitted, unfitted):
        with pytest.raises((ValueError, MissingValuesWarning)):
            getattr(som.set_params(**settings), method)(*arguments)
    assert take_snapshot(fitted.set_params(**valid_settings)) == expected
    assert vars(unfitted).keys() == vars(SOM()).keys()


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_an_interrupt_in_any_function_preserves_the_earlier_state(pickled_som, method):
    som, interrupted_functions = pickle.loads(pickled_som), set()
    expected = take_snapshot(som)
    table = TABLE + 1 if method == "partial_fit" else OTHER
    options = {"seeds": 1, "over": {"radius": [(2, 1)]}} if method == "search" else {}

    def interrupt_new_function(frame, event, argument):
        is_som_code = frame.f_globals.get("__name__", "").startswith("jaxorg.som.")
        is_generator = frame.f_code.co_name == "<genexpr>"  # its finaliser ignores exceptions
        if is_som_code and not is_generator and frame.f_code not in interrupted_functions:
            interrupted_functions.add(frame.f_code)
            raise KeyboardInterrupt

    previous_tracer = sys.gettrace()
    while True:
        sys.settrace(interrupt_new_function)
        try:
            getattr(som, method)(table, table.iloc[:, 0] > 0, **options)
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(previous_tracer)
        assert take_snapshot(som) == expected
    assert len(interrupted_functions) > 20
    assert som.weights_.tolist() != expected[1][0]
