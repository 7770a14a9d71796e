import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxorg as jo
from jaxorg import theory


@given(st.integers(0, 1000), st.integers(0, 2))
def test_one_over_p_is_a_fixed_point_for_any_independent_patterns(seed, event):
    rng = np.random.default_rng(seed)
    x, p = np.eye(3) + rng.uniform(0, 0.3, (3, 3)), rng.dirichlet([5] * 3)
    weights = np.linalg.solve(x, np.eye(3)[event] * theory.bcm.compute_response(p[event]))[None]
    with jax.enable_x64(True):
        rule = jo.averaged(jo.models.BCM(rate=1, memory=None))
        initial_state = {"weights": weights, "moment": np.zeros(1)}
        next_state = jo.run(
            rule, jo.stimuli.Patterns(x, p), steps=1, key=0, state=initial_state
        ).state
    np.testing.assert_allclose(next_state.weights, weights, atol=1e-9)
    c = x @ np.asarray(next_state.weights[0])
    assert -(p @ c**3) / 3 + (p @ c**2) ** 2 / 4 == pytest.approx(theory.bcm.compute_risk(p[event]))


@pytest.mark.parametrize("scale", [1, 1000])
def test_find_events_estimates_the_probabilities_of_noisy_clusters(scale):
    rng = np.random.default_rng(0)
    centres, labels = rng.random((3, 10)), rng.choice(3, 1500, p=[0.6, 0.3, 0.1])
    events = jo.models.find_events(
        scale * (centres[labels] + rng.normal(0, 0.02, (1500, 10))), cells=40
    )
    nearest = np.linalg.norm(events["event"].to_numpy()[:, None] / scale - centres, axis=-1).argmin(
        1
    )
    assert set(nearest) == {0, 1, 2}
    np.testing.assert_allclose(
        events["surprise"], -np.log(np.bincount(labels) / 1500)[nearest], atol=0.03
    )


def test_online_rule_requires_memory():
    with pytest.raises(jo.InputError, match="averaged"):
        jo.run(jo.models.BCM(memory=None), jo.stimuli.Uniform(2), steps=5, key=0)


def test_a_new_default_does_not_make_an_inherited_keyword_positional():
    assert jo.models.MaximumEntropyCode([0, 1, 2], 0.5).mean == 0.5
