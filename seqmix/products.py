"""Matrix products that compute in their kernel's precision and accumulate in float32."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float


def _dot(a: Array, b: Array) -> Array:
    return jnp.dot(a, b, preferred_element_type=jnp.float32)


def matmul_gradients(x: Array, kernel: Array, cotangent: Array) -> tuple[Array, Array]:
    """The float32 gradients of `x @ kernel`. Autodiff would run both products in float32."""
    x, cotangent = x.astype(kernel.dtype), cotangent.astype(kernel.dtype)
    return _dot(cotangent, kernel.T), _dot(x.T, cotangent)


@jax.custom_vjp
def matmul(x: Float[Array, "row i"], kernel: Float[Array, "i o"]) -> Float[Array, "row o"]:
    return _dot(x.astype(kernel.dtype), kernel)


def _matmul_backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    x, kernel = saved
    d_x, d_kernel = matmul_gradients(x, kernel, cotangent)
    return d_x.astype(x.dtype), d_kernel.astype(kernel.dtype)


matmul.defvjp(lambda x, kernel: (matmul(x, kernel), (x, kernel)), _matmul_backward)


class Affine(NamedTuple):
    """`x @ kernel + bias` over the last axis."""

    kernel: Float[Array, "i o"]
    bias: Float[Array, " o"]

    def __call__(self, x: Float[Array, "*rows i"]) -> Float[Array, "*rows o"]:
        y = matmul(x.reshape(-1, x.shape[-1]), self.kernel) + self.bias[None]
        return y.reshape(*x.shape[:-1], -1)
