from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxorg as jo
from jaxorg.backend import use_profile

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_the_published_size_has_the_published_geometry():
    model = jo.models.GCAL(density=98, area=1.5)
    stimulus = model.make_gaussians()
    assert model.cortex.shape == (147, 147)
    assert (model.afferents.radius, model.laterals.radius) == (6, 22)
    assert (stimulus.shape, stimulus.number, stimulus.reach) == (model.retina.shape, 4, 24)
    chex.assert_trees_all_equal(jo.models.GCAL().make_gaussians(), jo.stimuli.OrientedGaussians())


@pytest.mark.parametrize("area", [0, -1.5, np.inf, np.nan, "1", True])
def test_an_invalid_area_is_refused(area):
    with pytest.raises(jo.InputError, match="area"):
        jo.models.GCAL(area=area)


@pytest.mark.slow
def test_sparse_strides_equal_dense_steps_also_from_unnormalised_weights():
    model = jo.models.GCAL(density=32)
    stimulus = model.make_gaussians()
    state = jo.run(model, stimulus, steps=0, key=0).state
    state = jo.replace(state, {"afferent": state.afferent / 2, "inhibitory": 2 * state.inhibitory})
    assert model.get_stride(state, None) == 100
    actual = jo.run(model, stimulus, steps=100, key=0, state=state).state
    with use_profile("accelerator"):
        assert model.get_stride(state, None) == 1
        expected = jo.run(model, stimulus, steps=100, key=0, state=state).state
    chex.assert_trees_all_close(actual, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("wrap", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_only_a_torus_commutes_with_a_shift_across_its_edges(wrap):
    torus = jo.models.GCAL(12, retinal_density=12, settling=3, threshold=0.05, wrap=True)
    model, side = jo.replace(torus, {"wrap": wrap}), torus.retina.shape[0]

    @jax.jit
    def compute_responses():
        image = torus.make_gaussians().sample(jax.random.key(0))
        shifted = image[np.ix_(*2 * [(np.arange(side) - 5) % 12])]
        state = model.init(jax.random.key(0), torus.make_gaussians())
        uniform = {
            "afferent": model.afferents.normalised(1.0 * model.afferents.present),
            "inhibitory": model.laterals.normalised(1.0 * model.laterals.present),
        }
        return jax.vmap(model.respond, (None, 0))(
            jo.replace(state, uniform), jnp.stack([image, shifted])
        )

    response, shifted_response = compute_responses()
    assert response.max() > 0.05
    assert np.allclose(np.roll(response, 5, (0, 1)), shifted_response, atol=1e-4) == wrap


def test_each_eye_and_frame_has_its_channels_and_the_eyes_share_the_gain_control():
    single = jo.models.GCAL(8, retinal_density=8)
    model = jo.replace(single, {"eyes": 2, "frames": 3})
    image = np.random.default_rng(0).random(single.retina.shape)
    clip = np.zeros(model.input_shape)
    clip[1, 2] = image
    actual = jax.jit(lambda: model.lgn(clip))()
    expected = jax.jit(lambda: jo.replace(single, {"gain_control": 0.3}).lgn(image))()
    np.testing.assert_allclose(actual[-2:], expected, atol=1e-4)
    assert actual.shape == (12, *image.shape)
    assert not actual[:-2].any()


def test_the_radii_set_the_fields_and_the_margin():
    model = jo.models.GCAL(afferent_radius=0.4, inhibitory_radius=0.1, lgn_radius=0.5)
    assert (model.afferents.radius, model.laterals.radius) == (9, 4)
    assert model.retina.shape == (24 + 2 * (1 + 11 + 5 + 9),) * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wrap": True}, "period=24"),
        ({"eyes": 2}, r"\(2, 64, 64\)"),
        ({"eyes": 3}, "eyes"),
        ({"wrap": True, "area": 1.1}, "integers"),
        ({"wrap": True, "inhibitory_radius": 0.6}, "inhibitory_radius"),
        ({"pool_radius": 0}, "pool_radius"),
    ],
)
def test_inconsistent_options_are_refused(options, message):
    with pytest.raises(jo.InputError, match=message):
        jo.run(jo.models.GCAL(8, **options), jo.stimuli.OrientedGaussians(), steps=1, key=0)


def test_a_released_result_resumes_as_it_did_in_that_release():
    early, expected = (jo.load(FIXTURES / f"format-1-gcal-{steps}.nc") for steps in (5, 10))
    stimulus = jo.stimuli.OrientedGaussians(early.model.retina.shape[0], length=2, reach=3)
    actual = jo.run(early.model, stimulus, steps=5, resume=early)
    assert abs(expected.state.afferent - early.state.afferent).max() > 1e-4
    chex.assert_trees_all_close(actual.state, expected.state, atol=1e-6)
