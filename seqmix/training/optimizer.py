"""A stage's optimizer: clipping, an update rule and a schedule, with every number traced."""

from collections.abc import Callable

import jax.numpy as jnp
import optax
from flax import struct
from jax import Array


class Schedule(struct.PyTreeNode):
    """Rises in a line over the first updates, holds, and falls in a line over the last."""

    peak: float
    warmup_steps: int
    cooldown_steps: int
    steps: int

    def __call__(self, step: Array) -> Array:
        rising = (step + 1) / jnp.maximum(self.warmup_steps, 1)
        falling = (self.steps - step) / jnp.maximum(self.cooldown_steps, 1)
        return self.peak * jnp.minimum(jnp.minimum(rising, falling), 1)


class Optimizer(struct.PyTreeNode):
    factory: Callable[..., optax.GradientTransformation] = struct.field(pytree_node=False)
    numbers: dict[str, float]
    schedule: Schedule
    clip_norm: float | None

    def transformation(self) -> optax.GradientTransformation:
        clip = [] if self.clip_norm is None else [optax.clip_by_global_norm(self.clip_norm)]
        return optax.chain(*clip, self.factory(self.schedule, **self.numbers))
