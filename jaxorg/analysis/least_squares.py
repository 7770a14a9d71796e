"""Nonlinear least squares by Levenberg and Marquardt's method, from many starts at once.

The data are independent blocks. Besides the shared parameters, each block may have unknowns of its
own, which are eliminated block by block, so that the cost is linear in the number of blocks.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxorg.backend import get_profile, jit_for_platform, map_in_chunks, vectorize

Residuals = Callable[[Array, Array, Any], Array]
"""Maps the shared parameters, a block's own unknowns and its data to a vector of residuals."""

TOLERANCE = 1e-7
"""A start has converged when an accepted step lowers its cost by less than this fraction."""
MIN_DAMPING, FIRST_DAMPING, MAX_DAMPING = 1e-12, 1e-2, 1e8
MIN_EIGENVALUE = 1e-14
"""Of the correlation of the Jacobian's columns. A direction below it is not determined at all."""


class Linearisation(NamedTuple):
    """Points with their costs and normal equations. Every array has the starts as its first axis.

    Attributes:
        shared, own: The parameters, of shapes (parameters,) and (blocks, unknowns).
        products: [J r]ᵀ[J r] of each block, with the columns shared, own, residual.
    """

    shared: np.ndarray
    own: np.ndarray
    products: np.ndarray

    @property
    def cost(self) -> np.ndarray:
        """The sum of squared residuals, or infinity if a derivative is not finite."""
        is_finite = np.isfinite(self.products).all((1, 2, 3))
        return np.where(is_finite, self.products[..., -1, -1].sum(-1), np.inf)


class LeastSquares:
    """Minimises the sum of squares of `residuals` over all blocks. It needs JAX's x64 mode."""

    def __init__(self, residuals: Residuals) -> None:
        def compute_products(shared: Array, own: Array, data: Any) -> Array:
            def evaluate(vector: Array) -> tuple[Array, Array]:
                values = residuals(vector[: len(shared)], vector[len(shared) :], data)
                return values, values

            jacobian, values = jax.jacfwd(evaluate, has_aux=True)(jnp.concatenate([shared, own]))
            columns = jnp.column_stack([jacobian, values])
            return columns.T @ columns

        def compute_all_products(shared: Array, own: Array, data: Any) -> Array:
            def compute_chunk(blocks: Any) -> Array:
                def compute_start(shared: Array, own: Array) -> Array:
                    return jax.vmap(compute_products, (None, 0, 0))(shared, own, blocks[1])

                return vectorize(compute_start, shared, blocks[0].swapaxes(0, 1)).swapaxes(0, 1)

            block_size = sum(leaf[0].size for leaf in jax.tree.leaves(data))
            size = block_size * (shared.size + own[:, 0].size)
            blocks = own.swapaxes(0, 1), data
            products = map_in_chunks(compute_chunk, blocks, get_profile().max_chunk_size // size)
            return products.swapaxes(0, 1)

        self._compute_products = jit_for_platform()(compute_all_products)

    def linearise(self, shared: np.ndarray, own: np.ndarray, data: Any) -> Linearisation:
        """Return the normal equations at each start's point."""
        return Linearisation(shared, own, np.asarray(self._compute_products(shared, own, data)))

    def minimise(
        self, shared: np.ndarray, own: np.ndarray, data: Any, iterations: int
    ) -> tuple[Linearisation, np.ndarray]:
        """Return the last point of each start, and whether it has converged."""
        current, damping = self.linearise(shared, own, data), np.full(len(shared), FIRST_DAMPING)
        has_converged = np.zeros(len(shared), bool)
        for _ in range(iterations):
            cost = current.cost
            if np.all(has_converged | np.isinf(cost)):
                break
            shared_step, own_step = _solve_steps(current, damping)
            trial = self.linearise(current.shared + shared_step, current.own + own_step, data)
            is_accepted = (trial.cost <= cost) & np.isfinite(cost)
            is_small = is_accepted & (trial.cost >= (1 - TOLERANCE) * cost) & (damping < 1)
            has_converged |= is_small | ((damping >= MAX_DAMPING) & np.isfinite(cost))
            damping = np.clip(damping * np.where(is_accepted, 0.1, 4), MIN_DAMPING, MAX_DAMPING)
            current = Linearisation._make(
                np.where(is_accepted.reshape(-1, *[1] * (new.ndim - 1)), new, old)
                for new, old in zip(trial, current, strict=True)
            )
        return current, has_converged


def estimate_covariances(
    optimum: Linearisation, start: int, variance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return two covariances of the shared parameters, with the blocks' own unknowns eliminated.

    The first assumes independent residuals of this `variance`. The second is the sandwich estimate
    from the differences between blocks, which allows for any correlation within one.
    """
    reduced, _ = _eliminate_own(optimum.products[start], optimum.shared.shape[1], MIN_DAMPING)
    curvature, gradients = reduced[:, :-1, :-1].sum(0), reduced[:, :-1, -1]
    scale = np.sqrt(np.maximum(np.diag(curvature), 1e-200))
    eigenvalues, vectors = np.linalg.eigh(curvature / np.outer(scale, scale))
    vectors = vectors / scale[:, None]
    inverse = vectors / np.maximum(eigenvalues, MIN_EIGENVALUE) @ vectors.T
    influences = gradients @ inverse
    return variance * inverse, influences.T @ influences


def _eliminate_own(products: np.ndarray, count: int, damping: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the Schur complement over (shared, residual), and each own unknown's dependence."""
    kept = np.r_[:count, -1]
    coupling = products[..., count:-1, :][..., kept]
    dependence = np.linalg.solve(_damp(products[..., count:-1, count:-1], damping), coupling)
    return products[..., kept, :][..., kept] - coupling.swapaxes(-1, -2) @ dependence, dependence


def _solve_steps(current: Linearisation, damping: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, is_finite = current.shared.shape[1], np.isfinite(current.cost)
    products = np.where(is_finite[:, None, None, None], current.products, 0)
    reduced, dependence = _eliminate_own(products, count, damping[:, None, None, None])
    reduced = reduced.sum(1)
    shared_step = -np.linalg.solve(
        _damp(reduced[:, :-1, :-1], damping[:, None, None]), reduced[:, :-1, -1:]
    )
    own_step = -(dependence[..., :-1] @ shared_step[:, None] + dependence[..., -1:])
    return shared_step[..., 0], own_step[..., 0]


def _damp(matrices: np.ndarray, damping: Any) -> np.ndarray:
    """Add a multiple of the diagonal, which keeps a step independent of the parameters' units."""
    identity = np.eye(matrices.shape[-1])
    diagonal = np.maximum(matrices * identity, 0)
    return matrices + damping * diagonal + identity * (diagonal == 0)
