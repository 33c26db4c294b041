"""The update rules. Each turns a gradient `g` into a direction, and knows no learning rate.

All state starts at zero. State and arithmetic are at least float32 whatever the parameters are,
since bfloat16 rounds a decay of 0.999 to 1. Updates take the gradient's dtype.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from seqmix.optim.arguments import check_decays, check_non_negative


class MomentumState(NamedTuple):
    velocity: optax.Updates


class AdagradState(NamedTuple):
    sum_of_squares: optax.Updates


class RmspropState(NamedTuple):
    mean_square: optax.Updates


class AdadeltaState(NamedTuple):
    mean_square: optax.Updates
    mean_square_step: optax.Updates


class AdamState(NamedTuple):
    count: Array  # type: ignore[assignment]  # optax's name for it, which hides tuple.count
    mean: optax.Updates
    mean_square: optax.Updates


def scale_by_momentum(
    decay: ArrayLike = 0.9, nesterov: bool = False
) -> optax.GradientTransformation:
    """`v = decay v + g`. The direction is `v`, or with `nesterov` `decay v + g`."""
    check_decays(decay=decay)

    def rule(g: Array, v: Array) -> tuple[Array, ...]:
        v = decay * v + g
        return (decay * v + g if nesterov else v), v

    return _tensor_by_tensor(rule, MomentumState)


def scale_by_adagrad(eps: ArrayLike = 1e-7) -> optax.GradientTransformation:
    """`s = s + g^2`. The direction is `g / sqrt(s + eps)`."""
    check_non_negative(eps=eps)

    def rule(g: Array, s: Array) -> tuple[Array, ...]:
        s = s + _square(g)
        return _over_root(g, s, eps), s

    return _tensor_by_tensor(rule, AdagradState)


def scale_by_rmsprop(decay: ArrayLike = 0.9, eps: ArrayLike = 1e-8) -> optax.GradientTransformation:
    """`s = decay s + (1 - decay) g^2`. The direction is `g / sqrt(s + eps)`."""
    check_decays(decay=decay)
    check_non_negative(eps=eps)

    def rule(g: Array, s: Array) -> tuple[Array, ...]:
        s = _average(s, _square(g), decay)
        return _over_root(g, s, eps), s

    return _tensor_by_tensor(rule, RmspropState)


def scale_by_adadelta(
    decay: ArrayLike = 0.9, eps: ArrayLike = 1e-6
) -> optax.GradientTransformation:
    """`s` as in RMSProp. The direction is `u = g sqrt(d + eps) / sqrt(s + eps)`.

    Then `d = decay d + (1 - decay) u^2`. `eps` sets the size of the first steps, so at 0 it never
    moves.
    """
    check_decays(decay=decay)
    check_non_negative(eps=eps)

    def rule(g: Array, s: Array, d: Array) -> tuple[Array, ...]:
        s = _average(s, _square(g), decay)
        u = _over_root(g, s, eps) * jnp.sqrt(d + eps)
        return u, s, _average(d, _square(u), decay)

    return _tensor_by_tensor(rule, AdadeltaState)


def scale_by_adam(
    b1: ArrayLike = 0.9, b2: ArrayLike = 0.999, eps: ArrayLike = 1e-8
) -> optax.GradientTransformation:
    """The direction is `v / (sqrt(s) + eps)`.

    `v` and `s` are moving averages of `g` and `g^2`, each divided by `1 - b^t`, with `t` from 1.
    """
    check_decays(b1=b1, b2=b2)
    check_non_negative(eps=eps)

    def rule(g: Array, t: Array, v: Array, s: Array) -> tuple[Array, ...]:
        v, s = _average(v, g, b1), _average(s, _square(g), b2)
        unbias_v, unbias_s = (1 / (1 - jnp.asarray(b, g.real.dtype) ** t) for b in (b1, b2))
        root = jnp.sqrt(s * unbias_s) + eps
        return jnp.where(root == 0, 0, v * unbias_v / root), v, s

    return _tensor_by_tensor(rule, AdamState)


def scale_by_learning_rate(learning_rate: optax.ScalarOrSchedule) -> optax.GradientTransformation:
    """Multiply by `-learning_rate`, which is a number, a traced value or a schedule.

    Unlike optax's, it keeps bfloat16 updates in bfloat16 when the rate is a float32 array.
    """
    if callable(learning_rate):
        return optax.scale_by_learning_rate(learning_rate)
    check_non_negative(learning_rate=learning_rate)
    return optax.stateless_with_tree_map(
        lambda g, _: jnp.asarray(-learning_rate * g, jnp.result_type(g))
    )


def widen(x: ArrayLike) -> Array:
    return jnp.asarray(x, jnp.promote_types(jnp.result_type(x), jnp.float32))


def _square(x: Array) -> Array:
    return x * x.conj()


def _average(mean: Array, x: Array, decay: ArrayLike) -> Array:
    # Rounded first, so that the two weights sum to 1 and Adam's correction is for the same decay.
    decay = jnp.asarray(decay, mean.real.dtype)
    return decay * mean + (1 - decay) * x


def _over_root(g: Array, s: Array, eps: ArrayLike) -> Array:
    """`g / sqrt(s + eps)`. An `eps` of 0 counts as the least normal float, so 0 never gives NaN."""
    return g * jax.lax.rsqrt(s + jnp.maximum(eps, jnp.finfo(s.dtype).tiny))


def _tensor_by_tensor(
    rule: Callable[..., tuple[Array, ...]], state_type: Any
) -> optax.GradientTransformation:
    """Lift `rule(g, *state) -> (direction, *moments)` from one tensor to a tree of them.

    The state's fields are moments, after a `count` of steps if it has one.
    """
    counters = int(state_type._fields[0] == "count")

    def init(params: optax.Params) -> Any:
        def zeros() -> optax.Updates:
            return jax.tree.map(lambda x: jnp.zeros_like(widen(x)), params)

        return state_type(*(jnp.int32(0) if f == "count" else zeros() for f in state_type._fields))

    def update(updates: optax.Updates, state: Any, params: optax.Params = None) -> tuple[Any, Any]:
        count = [optax.safe_increment(field) for field in state[:counters]]

        def apply(g: Array, *moments: Array) -> tuple[Array, ...]:
            results = rule(jnp.asarray(g, moments[0].dtype), *count, *moments)
            olds = (g, *moments)
            return tuple(
                x.astype(jnp.result_type(old)) for x, old in zip(results, olds, strict=True)
            )

        results = jax.tree.map(apply, updates, *state[counters:])
        direction, *moments = (
            jax.tree.map(lambda _, result, place=place: result[place], updates, results)
            for place in range(1 + len(state) - counters)
        )
        return direction, state_type(*count, *moments)

    return optax.GradientTransformation(init, update)
