"""Checks on a factory's arguments. A traced value cannot be seen, and passes."""

import math
from typing import Any

import jax
import numpy as np
import optax


def check_non_negative(**values: Any) -> None:
    for name, value in values.items():
        _check(name, value, math.inf, "finite and at least 0")


def check_decays(**values: Any) -> None:
    for name, value in values.items():
        _check(name, value, 1, "at least 0 and below 1")


def as_optimizer(name: str, optimizer: Any) -> optax.GradientTransformationExtraArgs:
    """Check an argument, and make it accept extra arguments."""
    if isinstance(optimizer, optax.MultiSteps):  # which takes them, but does not say so
        return optax.GradientTransformationExtraArgs(optimizer.init, optimizer.update)
    if not isinstance(optimizer, optax.GradientTransformation):
        raise TypeError(f"{name} must be an optimizer, such as adam(1e-3), not {optimizer!r}.")
    return optax.with_extra_args_support(optimizer)


def _check(name: str, value: Any, bound: float, rule: str) -> None:
    if isinstance(value, jax.core.Tracer):
        return
    number = np.asarray(value)
    if not jax.dtypes.issubdtype(number.dtype, np.number):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not ((number >= 0) & (number < bound)).all():
        was_rounded = number.dtype.itemsize == 2 and (number == bound).any()
        raise ValueError(
            f"{name} must be {rule}, not {value}." + _ROUNDING_HINT * bool(was_rounded)
        )


_ROUNDING_HINT = (
    " It may have been rounded: give optax.inject_hyperparams `hyperparam_dtype=jnp.float32`."
)
