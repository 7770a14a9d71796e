import jax
import jax.numpy as jnp
import numpy as np


def test_large_batched_reductions_are_right():
    """jax 0.10.2 gets this wrong, silently, above 32,768 rows."""
    rng = np.random.default_rng(0)
    w, x = rng.normal(size=(3, 4)).astype("f4"), rng.normal(size=(40_000, 4)).astype("f4")
    energies = jax.jit(jax.vmap(lambda w, x: jnp.sum((w @ x) ** 2), (None, 0)))(w, x)
    np.testing.assert_allclose(energies, np.sum((x @ w.T) ** 2, 1), rtol=1e-3, atol=1e-4)
