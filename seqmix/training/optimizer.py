"""An optimizer's config as a pytree: its floats are traced, and the rest is static."""

import inspect
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array

from seqmix.config.optimizers import Wrapping, is_ready_made
from seqmix.config.section import suggestion
from seqmix.errors import SeqmixError
from seqmix.protocol import Params
from seqmix.training.factories import find_factory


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
            links.insert(0, optax.clip_by_global_norm(self.clip_norm))
        if self.weight_decay is not None:
            rate = 1.0 if self.rate is None else self.rate
            links.append(optax.add_decayed_weights(-rate * self.weight_decay))
        return optax.chain(*links, optax.scale_by_schedule(self.schedule))

    def figures(self, step: int) -> dict[str, float]:
        factor = float(self.schedule(step))
        return (
            {"rate_factor": factor} if self.rate is None else {"learning_rate": self.rate * factor}
        )

    def _rule(self) -> optax.GradientTransformation:
        if is_ready_made(self.factory):
            return optax.with_extra_args_support(self.factory)
        arguments = jax.tree.map(
            lambda x: x.transformation() if isinstance(x, Optimizer) else x,
            self.traced,
            is_leaf=lambda x: isinstance(x, Optimizer),
        )
        rule = self.factory(**dict(self.static), **arguments)
        if not is_ready_made(rule):
            raise TypeError(f"the factory gave a {type(rule).__name__}, not an (init, update) pair")
        return rule


def build_optimizer(config: Wrapping, steps: int, params: Params, key: str) -> Optimizer:
    """The optimizer for a stage of `steps` updates, tried out on the shapes of `params`.

    `key` is its place in the config, for messages.
    """
    factory, arguments = find_factory(config.kind, f"{key}.kind"), config.arguments()
    accepted = {} if is_ready_made(factory) else inspect.signature(factory).parameters
    _check_names(arguments, accepted, key)
    weight_decay = config.weight_decay
    if weight_decay is not None and "weight_decay" in accepted:
        arguments["weight_decay"], weight_decay = weight_decay, None

    inner: dict[str, Any] = {}
    for name, value in arguments.items():
        if isinstance(value, Wrapping):
            inner[name] = build_optimizer(value, steps, params, f"{key}.{name}")
        elif isinstance(value, list) and value and isinstance(value[0], Wrapping):
            inner[name] = [
                build_optimizer(x, steps, params, f"{key}.{name}.{i}") for i, x in enumerate(value)
            ]
    plain = {name: _frozen(x) for name, x in arguments.items() if name not in inner}
    schedule = Schedule(
        config.warmup_steps or 0,
        round(config.cooldown * steps),
        steps,
        config.cooldown_shape == "cosine",
    )

    def tracing(floats: dict[str, float]) -> Optimizer:
        static = tuple(item for item in plain.items() if item[0] not in floats)
        rate = _rate(plain, inner)
        return Optimizer(
            factory, static, floats | inner, schedule, rate, config.clip_norm, weight_decay
        )

    try:
        _try_out(tracing({}), params)  # with concrete numbers, so that the factory can check them
    except Exception as error:
        raise SeqmixError(f"{key} does not work: {type(error).__name__}: {error}") from error
    try:
        return _try_out(tracing({k: x for k, x in plain.items() if isinstance(x, float)}), params)
    except jax.errors.JAXTypeError:  # it branches on a number, so each value compiles anew
        return tracing({})


def _try_out(optimizer: Optimizer, params: Params) -> Optimizer:
    def two_steps(optimizer: Optimizer, params: Params) -> None:
        init, update = optimizer.transformation()
        jax.lax.scan(
            lambda state, _: update(params, state, params, value=1.0)[::-1], init(params), length=2
        )

    jax.eval_shape(two_steps, optimizer, params)
    return optimizer


def _check_names(arguments: Mapping, accepted: Mapping[str, inspect.Parameter], key: str) -> None:
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        return
    for name in arguments:
        if name not in accepted:
            hint = suggestion(name, [*accepted, *Wrapping.model_fields])
            raise SeqmixError(f"{key}.{name}: unknown key. {hint}")


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _rate(plain: dict[str, Any], inner: dict[str, Any]) -> float | None:
    """Its own rate, or else that of the last inner optimizer that sets the step's length."""
    sizing = [inner["magnitude"]] if "magnitude" in inner else inner.get("links", [])
    rates = [plain.get("learning_rate"), plain.get("step_size"), *(x.rate for x in sizing[::-1])]
    return next((float(rate) for rate in rates if isinstance(rate, int | float)), None)
