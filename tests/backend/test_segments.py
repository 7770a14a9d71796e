import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxorg.backend import gather_rows, map_in_chunks, sum_in_chunks, sum_segments
from tests.portability import list_portability_faults

pytestmark = pytest.mark.usefixtures("profile")


@settings(max_examples=6)
@given(st.sampled_from([(1, 1), (200, 7), (3000, 1), (3000, 600)]), st.integers(0, 99))
def test_segment_sums_equal_float64_sums(shape, seed):
    (row_count, segment_count), rng = shape, np.random.default_rng(seed)
    values, weights = rng.random((row_count, 3), np.float32), rng.random(row_count, np.float32)
    # Skewed, so that some segments are empty and others span many tiles; −1 is ignored.
    indices = (rng.random(row_count) ** 4 * (segment_count + 1)).astype(np.int32) - 1
    expected = np.zeros((segment_count + 1, 3))
    np.add.at(expected, indices, values.astype(float) * weights[:, None])
    sums = jax.jit(sum_segments, static_argnums=2)(values, indices, segment_count, weights)
    np.testing.assert_allclose(sums, expected[:-1], rtol=3e-6)


def test_a_long_segment_keeps_its_precision_under_vmap():
    values, indices = np.full((2, 10**6, 1), 1 / 9, np.float32), np.zeros(10**6, np.int32)
    sums = jax.jit(jax.vmap(lambda rows: sum_segments(rows, indices, 8)))(values)
    np.testing.assert_allclose(sums[:, 0], 10**6 / 9, rtol=1e-6)


@pytest.mark.parametrize("table_rows", [5, 1000])
def test_derivatives_of_gathers_and_sums_equal_those_of_indexing(table_rows):
    rng = np.random.default_rng(0)
    table, indices = rng.random((table_rows, 2), np.float32), rng.integers(table_rows, size=3000)

    def compute(table):
        return jnp.sum(sum_segments(gather_rows(table, indices) ** 2, indices, table_rows) ** 2)

    def compute_plainly(table):
        return jnp.sum(jax.ops.segment_sum(table[indices] ** 2, indices, table_rows) ** 2)

    expected = jax.jit(jax.grad(compute_plainly))(table)
    np.testing.assert_allclose(jax.jit(jax.grad(compute))(table), expected, rtol=1e-4)
    slope = jax.jit(lambda table: jax.jvp(compute, (table,), (table,))[1])(table)
    assert slope == pytest.approx(np.vdot(expected, table), rel=1e-4)
    assert not list_portability_faults(jax.grad(compute), table)


def test_a_sum_of_many_chunks_is_compensated():
    total = sum_in_chunks(jnp.sum, (jnp.full(200_003, 1 / 9),), 2)
    assert total == pytest.approx(200_003 / 9, rel=1e-6)


@pytest.mark.parametrize(("row_count", "max_length"), [(5, 8), (17, 8), (1000, 300)])
def test_mapping_in_chunks_covers_every_row(row_count, max_length):
    rows = jnp.arange(row_count)
    np.testing.assert_array_equal(map_in_chunks(jnp.square, rows, max_length), rows**2)
