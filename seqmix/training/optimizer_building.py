"""From an optimizer's config to an `Optimizer`, with its mistakes found before training."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import jax
import optax
from jax import Array

from seqmix import optim
from seqmix.config.code import load_code, look_up, names_code
from seqmix.config.optimizers import OPTAX_PREFIX, Wrapping, is_ready_made
from seqmix.config.section import hashable
from seqmix.errors import SeqmixError, suggestion
from seqmix.protocol import Params
from seqmix.training import hosts
from seqmix.training.optimizer import Optimizer, Schedule

_CLASSICS = ("sgd", "momentum", "adagrad", "rmsprop", "adadelta", "adam")


def stage_optimizer(config: Wrapping, steps: int, shapes: Params, key: str) -> Optimizer:
    """The optimizer for a stage of `steps` updates, tried out on parameters of these shapes.

    `key` is its place in the config, for messages.
    """
    optimizer = _build(config, steps, shapes, key)
    if config.kind not in _CLASSICS and _compiled_drift(hosts.zeros(shapes), optimizer) > 0:
        raise SeqmixError(f"{key} steps uphill. Does it lack a learning rate?")
    return optimizer


def _build(config: Wrapping, steps: int, shapes: Params, key: str) -> Optimizer:
    factory, arguments = _find_factory(config.kind, f"{key}.kind"), config.arguments()
    accepted = {} if is_ready_made(factory) else inspect.signature(factory).parameters
    _check_names(arguments, accepted, key)
    weight_decay = config.weight_decay
    if weight_decay is not None and "weight_decay" in accepted:
        arguments["weight_decay"], weight_decay = weight_decay, None

    inner: dict[str, Any] = {}
    for name, value in arguments.items():
        if isinstance(value, Wrapping):
            inner[name] = _build(value, steps, shapes, f"{key}.{name}")
        elif isinstance(value, list) and value and isinstance(value[0], Wrapping):
            inner[name] = [
                _build(x, steps, shapes, f"{key}.{name}.{i}") for i, x in enumerate(value)
            ]
    plain = {name: hashable(x) for name, x in arguments.items() if name not in inner}
    schedule = Schedule(
        config.warmup_steps or 0,
        round(config.cooldown * steps),
        steps,
        config.cooldown_shape == "cosine",
    )

    rate = _rate(plain, inner)
    if weight_decay and rate is None:
        raise SeqmixError(
            f"{key}.weight_decay is multiplied by the learning rate, and this optimizer shows "
            "none. Give it a learning_rate, or decay the weights inside it."
        )

    def tracing(floats: dict[str, float]) -> Optimizer:
        static = tuple(item for item in plain.items() if item[0] not in floats)
        return Optimizer(
            factory, static, floats | inner, schedule, rate, config.clip_norm, weight_decay
        )

    concrete, traced = (
        tracing({}),
        tracing({k: x for k, x in plain.items() if isinstance(x, float)}),
    )
    if config.kind in _CLASSICS:  # the schema has checked their numbers
        return traced
    try:
        jax.eval_shape(partial(_drift, shapes), concrete)  # here the factory can check its numbers
    except Exception as error:
        raise SeqmixError(f"{key} does not work: {type(error).__name__}: {error}") from error
    try:
        jax.eval_shape(partial(_drift, shapes), traced)
    except jax.errors.JAXTypeError:  # it branches on a number, so each value compiles anew
        return concrete
    return traced


def _find_factory(kind: Any, key: str) -> Any:
    """The function, or the ready-made transformation, that `kind` stands for."""
    if not isinstance(kind, str):
        return kind
    if names_code(kind):
        found = load_code(kind, key)
    elif kind.startswith(OPTAX_PREFIX):
        found = look_up(optax, kind.removeprefix(OPTAX_PREFIX), "optax", key)
    else:
        found = _chain if kind == "chain" else getattr(optim, kind)
    if not (callable(found) or is_ready_made(found)):
        raise SeqmixError(f"{key}: '{kind}' is not an optimizer or a factory of one.")
    return found


def _chain(links: list[optax.GradientTransformation]) -> optax.GradientTransformation:
    return optax.chain(*links)


def _drift(shapes: Params, optimizer: Optimizer) -> Array:
    """The sum of the first few updates, where every parameter and gradient is 1."""
    ones, (init, update) = optax.tree.ones_like(shapes), optimizer.transformation()

    def step(state: optax.OptState, _: None) -> tuple[optax.OptState, Array]:
        updates, state = update(ones, state, ones, value=1.0)
        return state, optax.tree.sum(updates)

    return jax.lax.scan(step, init(ones), length=4)[1].sum()


_compiled_drift = jax.jit(_drift)


def _check_names(arguments: Mapping, accepted: Mapping[str, inspect.Parameter], key: str) -> None:
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        return
    for name in arguments:
        if name not in accepted:
            hint = suggestion(name, [*accepted, *Wrapping.model_fields])
            raise SeqmixError(f"{key}.{name}: unknown key. {hint}")


def _rate(plain: dict[str, Any], inner: dict[str, Any]) -> float | None:
    """Its own rate, or else that of the last inner optimizer that sets the step's length."""
    sizing = [inner["magnitude"]] if "magnitude" in inner else inner.get("links", [])
    rates = [plain.get("learning_rate"), plain.get("step_size"), *(x.rate for x in sizing[::-1])]
    return next((float(rate) for rate in rates if isinstance(rate, int | float)), None)
