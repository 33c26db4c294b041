"""Optimizers that take a step's direction from one source and its length from another."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from seqmix.optim.arguments import as_optimizer, check_non_negative
from seqmix.optim.transforms import scale_by_learning_rate, widen


class GraftState(NamedTuple):
    direction: optax.OptState
    magnitude: optax.OptState


def scale_to_unit_length(per_tensor: bool = False) -> optax.GradientTransformation:
    """Divide by the Euclidean length, of each tensor or of the whole tree. Zero stays zero."""
    return optax.stateless(lambda updates, _: _rescale(updates, None, per_tensor))


def normalized(
    step_size: optax.ScalarOrSchedule,
    direction: optax.GradientTransformation | None = None,
    per_tensor: bool = False,
) -> optax.GradientTransformation:
    """The step of the optimizer `direction`, or of plain descent, rescaled to length `step_size`.

    The steps do not shrink near a minimum, so to converge `step_size` must be a falling schedule.
    """
    if not callable(step_size):
        check_non_negative(step_size=step_size)
    # An optimizer's step points downhill already, and the last link turns what it gets around.
    uphill = [] if direction is None else [as_optimizer("direction", direction), optax.scale(-1)]
    return optax.chain(*uphill, scale_to_unit_length(per_tensor), scale_by_learning_rate(step_size))


def graft(
    direction: optax.GradientTransformation,
    magnitude: optax.GradientTransformation,
    per_tensor: bool = True,
) -> optax.GradientTransformation:
    """The step of `direction`, at the length of the step of `magnitude` (Agarwal et al., 2020).

    Both optimizers get the same gradient, parameters and extra arguments. A zero direction gives a
    zero step.
    """
    direction, magnitude = (
        as_optimizer("direction", direction),
        as_optimizer("magnitude", magnitude),
    )

    def init(params: optax.Params) -> GraftState:
        return GraftState(direction.init(params), magnitude.init(params))

    def update(
        updates: optax.Updates, state: GraftState, params: optax.Params = None, **extra: Any
    ) -> tuple[optax.Updates, GraftState]:
        heading, direction_state = direction.update(updates, state.direction, params, **extra)
        stride, magnitude_state = magnitude.update(updates, state.magnitude, params, **extra)
        step = optax.tree.cast_like(_rescale(heading, stride, per_tensor), updates)
        return step, GraftState(direction_state, magnitude_state)

    return optax.GradientTransformationExtraArgs(init, update)


def _length(tree: optax.Updates) -> tuple[Array, Array]:
    """The Euclidean length as `peak * rest`. The square of 1e-25 or 1e25 is beyond float32."""
    leaves = [jnp.abs(widen(x)) for x in jax.tree.leaves(tree)]
    peak = jnp.array([x.max(initial=0) for x in leaves]).max(initial=0)
    peak = jnp.where(peak == 0, 1, peak)
    return peak, jnp.sqrt(sum(jnp.square(x / peak).sum() for x in leaves))


def _rescale(tree: optax.Updates, like: optax.Updates | None, per_tensor: bool) -> optax.Updates:
    """`tree` at the length of `like`, or at length 1."""
    if per_tensor:
        like = jax.tree.map(lambda _: None, tree) if like is None else like
        return jax.tree.map(lambda x, y: _rescale(x, y, False), tree, like)
    peak, rest = _length(tree)
    new_peak, new_rest = (1, 1) if like is None else _length(like)
    factor = jnp.where(rest == 0, 0, new_rest / rest * new_peak)
    return jax.tree.map(lambda x: (widen(x) / peak * factor).astype(jnp.result_type(x)), tree)
