import jax.numpy as jnp
import numpy as np
import pytest

import jaxorg as jo


def test_a_filter_that_moves_upward_prefers_upward_motion_and_horizontal_stripes():
    frames, rows, _ = np.indices((4, 20, 20))
    field = np.cos(2 * np.pi * 0.1 * (rows + 2 * frames))

    def respond(model, state, clip):
        return jnp.stack([jnp.sum(field * clip), jnp.sum(field[0] * clip[-1])])

    direction, orientation = jo.analysis.measure_motion_maps(
        None, None, field.shape, respond=respond
    )
    assert np.angle(direction[0]) == pytest.approx(np.pi / 2, abs=0.01)
    assert abs(direction[0]) > 0.5
    np.testing.assert_allclose(np.angle(orientation), 0, atol=0.05)
    # The second cell has no lags.
    assert abs(direction[1]) < 0.03
    with pytest.raises(jo.InputError, match="speed"):
        jo.analysis.measure_motion_maps(None, None, field.shape, speed=5, respond=respond)
