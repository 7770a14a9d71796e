import jax
import numpy as np
import pytest

import jaxorg as jo
from jaxorg.parts import ConnectionFields
from jaxorg.parts.outgoing import OutgoingWeights


@pytest.mark.parametrize(
    ("wrap", "target", "rate"),
    [
        ((True, False), (9, 14), 0.1),
        # Without rescaling, the unscaled weights would overflow within five steps.
        pytest.param(False, (21, 6), 1e9, marks=pytest.mark.slow),
    ],
)
def test_sparse_steps_equal_dense_steps(wrap, target, rate):
    fields = ConnectionFields(jo.Sheet((9, 14), wrap=wrap), jo.Sheet(target), 3, channels=2)
    rng = np.random.default_rng(0)
    pres = np.maximum(rng.normal(-0.5, 1, (12, 2, 9, 14)), 0).astype(np.float32)
    posts = rate * np.maximum(rng.normal(0, 1, (12, *target)), 0).astype(np.float32)

    def run_step(carry, activities):
        (dense, outgoing), (pre, post) = carry, activities
        outputs = fields.transmit(dense, pre), outgoing.transmit(pre)
        dense = fields.normalised(dense + fields.hebbian(pre, post))
        return (dense, outgoing.update(pre, post)), outputs

    @jax.jit
    def compute_both():
        initial = 3 * fields.random(jax.random.key(0))
        carry = initial, OutgoingWeights.from_synapses(fields, initial)
        (dense, outgoing), outputs = jax.lax.scan(run_step, carry, (pres, posts))
        return (dense, outgoing.to_synapses(initial)), outputs

    for expected, actual in compute_both():
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-7)
