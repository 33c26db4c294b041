"""A stage's optimizer as a pytree: its floats are traced, and the rest is static."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array

from seqmix.config.optimizers import is_ready_made
from seqmix.optim.arguments import as_optimizer


class Schedule(struct.PyTreeNode):
    """A factor on the step that rises over the first updates, holds at 1, and then falls."""

    warmup_steps: int
    cooldown_steps: int
    steps: int
    is_cosine: bool = False

    def __call__(self, step: Array | int) -> Array:
        rising = (step + 1) / jnp.maximum(self.warmup_steps, 1)
        falling = jnp.minimum((self.steps - step) / jnp.maximum(self.cooldown_steps, 1), 1)
        falling = jnp.where(self.is_cosine, jnp.sin(falling * jnp.pi / 2) ** 2, falling)
        return jnp.minimum(rising, falling)


class Optimizer(struct.PyTreeNode):
    factory: Any = struct.field(pytree_node=False)  # or a ready-made transformation
    static: tuple[tuple[str, Any], ...] = struct.field(pytree_node=False)
    traced: dict[str, Any]  # floats, and inner optimizers
    schedule: Schedule
    rate: float | None  # the learning rate or step size, where the config shows one
    clip_norm: float | None
    weight_decay: float | None

    def transformation(self) -> optax.GradientTransformationExtraArgs:
        """Clip, apply the rule, decay the weights, and scale the whole step by the schedule."""
        links = [self._rule()]
        if self.clip_norm is not None:
            links.insert(0, _clip(self.clip_norm))
        if self.weight_decay is not None and self.rate is not None:
            links.append(optax.add_decayed_weights(-self.rate * self.weight_decay))
        return optax.chain(*links, optax.scale_by_schedule(self.schedule))

    def init(self, params: Any) -> optax.OptState:
        return _with_plain_keys(self.transformation().init(params))

    def update(
        self, gradient: Any, state: optax.OptState, params: Any, loss: Array
    ) -> tuple[Any, optax.OptState]:
        def as_it_was(x: Array, first: Any) -> Array:
            return (
                jax.random.wrap_key_data(x, impl=jax.random.key_impl(first))
                if _is_key(first)
                else x
            )

        init, update = self.transformation()
        state = jax.tree.map(as_it_was, state, init(params))
        updates, state = update(gradient, state, params, value=loss)
        return updates, _with_plain_keys(state)

    def figures(self, step: int) -> dict[str, float]:
        factor = float(self.schedule(step))
        return (
            {"rate_factor": factor} if self.rate is None else {"learning_rate": self.rate * factor}
        )

    def _rule(self) -> optax.GradientTransformation:
        if is_ready_made(self.factory):
            return as_optimizer("optimizer", self.factory)
        arguments = jax.tree.map(
            lambda x: x.transformation() if isinstance(x, Optimizer) else x,
            self.traced,
            is_leaf=lambda x: isinstance(x, Optimizer),
        )
        return as_optimizer("the factory's result", self.factory(**dict(self.static), **arguments))


def _clip(most: float) -> optax.GradientTransformation:
    """As `optax.clip_by_global_norm`, whose division would be a pass of its own over the memory."""

    def clip(gradient: Any, _: Any) -> Any:
        return optax.tree.scale(most / jnp.maximum(optax.tree.norm(gradient), most), gradient)

    return optax.stateless(clip)


def _with_plain_keys(state: optax.OptState) -> optax.OptState:
    """A typed random key, as in `optax.add_noise`, could be neither saved nor stacked."""
    return jax.tree.map(lambda x: jax.random.key_data(x) if _is_key(x) else x, state)


def _is_key(x: Any) -> bool:
    return isinstance(x, Array) and jnp.issubdtype(x.dtype, jax.dtypes.prng_key)
