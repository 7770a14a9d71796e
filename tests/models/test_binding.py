import jax
import numpy as np
import pytest

import jaxorg as jo
from jaxorg.parts import Weights


@pytest.mark.parametrize("sharpness", [0.25, 0.5])
def test_control_unit_column_converges_to_a_power_of_its_input(sharpness):
    inputs = np.array([0.2, 0.9, 0.5])
    similarity = np.tile(inputs[:, None], (2, 1, 1))
    model = jo.models.ControlUnits(similarity, jo.Sheet(2), support=0.0, sharpness=sharpness)
    steady_activity = jo.run(model, steps=40, key=0).state.activity[0, :, 0]
    assert steady_activity == pytest.approx(
        jo.theory.binding.compute_resting_activity(inputs, sharpness), abs=1e-4
    )


@pytest.mark.usefixtures("x64")
def test_growing_control_units_have_the_predicted_spectrum():
    model = jo.models.SelfOrganisingControlUnits(5, alpha=0.3)
    compute_jacobian = jax.jit(jax.jacfwd(lambda w: model.drift(Weights(w), None).weights))
    rates = np.linalg.eigvals(compute_jacobian(np.ones((5, 5, 5))).reshape(125, 125)).real
    gamma = jo.theory.retinotopy.compute_ring_coefficients(5, 1.0)
    predicted = jo.theory.binding.compute_control_growth_rates(0.3, gamma)
    assert np.sort(rates) == pytest.approx(np.sort(predicted.ravel()), abs=1e-6)


def test_elastic_graph_score_increases_and_high_stiffness_keeps_it_rigid():
    similarity = np.random.default_rng(0).uniform(size=(3, 12, 5, 5))
    model = jo.models.ElasticGraph(similarity, jo.Sheet((3, 4)), stiffness=0.02)
    record = {"score": lambda model, state: model.score(state)}
    increments = np.diff(jo.run(model, steps=6, key=0, record=record).records["score"], axis=0)
    assert increments.min() > -1e-6
    assert increments.max() > 0.01
    stiff_result = jo.run(jo.replace(model, {"stiffness": 10.0}), steps=6, key=0, record=record)
    assert np.ptp(np.asarray(stiff_result.state.shift), axis=1).max() == 0


def test_si_sdr_is_the_ratio_of_signal_to_orthogonal_noise_at_any_scale():
    assert jo.measures.compute_si_sdr(np.array([30.0, 3.0]), np.array([1.0, 0.0])) == pytest.approx(
        20
    )


def test_visual_cells_excite_those_that_share_a_position_or_a_feature():
    rng = np.random.default_rng(0)
    features, activity = rng.integers(3, size=(7, 2)), rng.random(14)
    model = jo.models.VisualSegmentation(features, feature_link=1, position_link=10)
    position, modality = np.divmod(np.arange(14), 2)
    similarity = np.equal.outer(features.ravel(), features.ravel()) & np.equal.outer(
        modality, modality
    )
    links = (similarity + 10 * np.equal.outer(position, position)) * (1 - np.eye(14))
    state = jo.replace(model.init(None, jo.stimuli.Onsets([0] * 14)), {"activity": activity})
    np.testing.assert_allclose(model.excitation(state), links @ activity, rtol=1e-5)
