"""The update rules. Each turns a gradient into a direction, and knows no learning rate.

State and arithmetic are at least float32 whatever the parameters are, since bfloat16 rounds a decay
of 0.999 to 1. Updates take the gradient's dtype.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike


def _zeros(params: optax.Params) -> optax.Params:
    return jax.tree.map(lambda x: jnp.zeros_like(x, jnp.promote_types(x.dtype, "float32")), params)


def _average(
    mean: optax.Params, values: optax.Updates, decay: ArrayLike, power: int
) -> optax.Params:
    return jax.tree.map(
        lambda m, x: (decay * m + (1 - decay) * x.astype(m.dtype) ** power).astype(m.dtype),
        mean,
        values,
    )


class AdamState(NamedTuple):
    count: Array
    mean: optax.Updates
    mean_square: optax.Updates


def scale_by_adam(
    b1: ArrayLike = 0.9, b2: ArrayLike = 0.999, eps: ArrayLike = 1e-8
) -> optax.GradientTransformation:
    """`v / (sqrt(s) + eps)`, for averages `v` of `g` and `s` of `g^2`, each over `1 - b^t`."""

    def init(params: optax.Params) -> AdamState:
        return AdamState(jnp.zeros((), jnp.int32), _zeros(params), _zeros(params))

    def update(
        updates: optax.Updates, state: AdamState, params: optax.Params = None
    ) -> tuple[optax.Updates, AdamState]:
        count = optax.safe_increment(state.count)
        mean = _average(state.mean, updates, b1, 1)
        mean_square = _average(state.mean_square, updates, b2, 2)
        unbias_1, unbias_2 = 1 / (1 - b1**count), 1 / (1 - b2**count)
        direction = jax.tree.map(
            lambda g, v, s: (v * unbias_1 / (jnp.sqrt(s * unbias_2) + eps)).astype(g.dtype),
            updates,
            mean,
            mean_square,
        )
        return direction, AdamState(count, mean, mean_square)

    return optax.GradientTransformation(init, update)
