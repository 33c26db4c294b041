"""Matrix products that compute in their kernel's precision and accumulate in float32."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.layout import Layout, with_layout_constraint
from jaxtyping import Float


def _dot(a: Array, b: Array) -> Array:
    return jnp.dot(a, b, preferred_element_type=jnp.float32)


def transposed(x: Float[Array, "a b"]) -> Float[Array, "b a"]:
    """On a CPU, a copy: there a product with a transposed operand falls back to float32."""

    def copied(x: Array) -> Array:
        return with_layout_constraint(x.T, Layout(major_to_minor=(0, 1)))

    if x.dtype == jnp.float32:
        return x.T
    return lax.platform_dependent(x, cpu=copied, default=jnp.transpose)


def matmul_gradients(x: Array, flipped: Array, cotangent: Array) -> tuple[Array, Array]:
    """The float32 gradients of `x @ flipped.T`. Autodiff would run both products in float32."""
    x, cotangent = x.astype(flipped.dtype), cotangent.astype(flipped.dtype)
    return _dot(cotangent, flipped), _dot(transposed(x), cotangent)


@jax.custom_vjp
def _matmul(x: Array, kernel: Array, flipped: Array | None) -> Array:
    return _dot(x.astype(kernel.dtype), kernel)


def _matmul_backward(saved: tuple[Any, ...], cotangent: Array) -> tuple[Array, Array, None]:
    x, kernel, flipped = saved
    d_x, d_kernel = matmul_gradients(
        x, transposed(kernel) if flipped is None else flipped, cotangent
    )
    return d_x.astype(x.dtype), d_kernel.astype(kernel.dtype), None


_matmul.defvjp(lambda *operands: (_matmul(*operands), operands), _matmul_backward)


class Affine(NamedTuple):
    """`x @ kernel + bias` over the last axis."""

    kernel: Float[Array, "i o"]
    bias: Float[Array, " o"]

    def __call__(
        self, x: Float[Array, "*rows i"], flipped: Array | None = None
    ) -> Float[Array, "*rows o"]:
        y = _matmul(x.reshape(-1, x.shape[-1]), self.kernel, flipped) + self.bias[None]
        return y.reshape(*x.shape[:-1], -1)

    def for_a_backward_loop(self) -> Callable[[Array], Array]:
        """The same map, with its kernel transposed now and not at every step."""
        return partial(self.__call__, flipped=transposed(self.kernel))
