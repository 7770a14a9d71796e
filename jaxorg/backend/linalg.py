"""Linear algebra that not every platform can compile."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float

from jaxorg.backend.profiles import get_platform, get_profile


def compute_eigenpairs(
    matrix: Float[Array, "n n"],
) -> tuple[Complex[Array, " n"], Complex[Array, "n n"]]:
    """Return the eigenvalues and the column eigenvectors of a general matrix.

    Beside an accelerator they are computed on the host, because TPUs have no `eig`.
    """
    if get_platform() == get_profile().name == "cpu":
        return tuple(jnp.linalg.eig(matrix))  # pyright: ignore[reportReturnType]
    dtype = jnp.result_type(matrix, 1j)

    def compute_on_host(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        is_finite = np.isfinite(matrix).all()
        values, vectors = np.linalg.eig(matrix) if is_finite else (matrix[0] * np.nan, matrix)
        return np.asarray(values, dtype), np.asarray(vectors, dtype)

    shapes = tuple(jax.ShapeDtypeStruct(matrix.shape[:rank], dtype) for rank in (1, 2))
    return jax.pure_callback(compute_on_host, shapes, matrix, vmap_method="sequential")
