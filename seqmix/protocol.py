"""What training and decoding ask of a model."""

from dataclasses import dataclass
from typing import Any, Protocol

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from seqmix.products import Affine
from seqmix.tokens import END, Sequences

Params = Any
Memory = Any  # what the encoder leaves for the decoder; leaves are batch-first
State = Any  # what the decoder carries from step to step; leaves are batch-first


class Model(Protocol):
    """The methods of a Flax module that seqmix calls. `key` is None when dropout is off.

    A module may add `parallel(memory, embedded, lengths, key)`, which returns at once the features
    that `step` gives position by position.
    """

    def encode(self, source: Sequences, key: Array | None) -> Memory: ...

    def start(self, memory: Memory, max_length: int) -> State: ...

    def embed(self, tokens: Int[Array, "*rows"]) -> Float[Array, "*rows width"]: ...

    def step(
        self, memory: Memory, state: State, embedded: Array, position: Array, key: Array | None
    ) -> tuple[State, Float[Array, "batch width"]]:
        """The next state, and the features from which the token at `position` is predicted."""

    def readout(self) -> Affine:
        """The map from features to logits."""


@dataclass(frozen=True)
class _Bound:
    module: nn.Module
    params: Params

    def __getattr__(self, method: str) -> Any:
        getattr(self.module, method)  # so that `hasattr` speaks for the module
        return lambda *args: self.module.apply({"params": self.params}, *args, method=method)


def bind(module: nn.Module, params: Params) -> Model:
    """The module's methods as pure functions, which are safe to call inside `lax` loops."""
    return _Bound(module, params)


def params_of(model: Model) -> Params:
    assert isinstance(model, _Bound)
    return model.params


def with_params(model: Model, params: Params) -> Model:
    assert isinstance(model, _Bound)
    return bind(model.module, params)


def frozen(model: Model) -> Model:
    """The same bound model, through which no gradient flows."""
    return with_params(model, jax.lax.stop_gradient(params_of(model)))


def initialise(module: nn.Module, key: Array) -> Params:
    """Fresh parameters, found by taking one step."""

    def touch_everything(model: Any) -> None:
        one = Sequences(jnp.full((1, 1), END), jnp.ones(1, int))
        memory = model.encode(one, None)
        model.step(memory, model.start(memory, 1), model.embed(one.ids[:, 0]), jnp.int32(0), None)
        model.readout()

    return module.init(key, method=touch_everything)["params"]


def teacher_force(
    model: Model, memory: Memory, target: Sequences, key: Array | None
) -> Float[Array, "batch time width"]:
    """The features that predict each token of `target` from those before it."""
    embedded = model.embed(jnp.pad(target.ids[:, :-1], ((0, 0), (1, 0)), constant_values=END))
    if hasattr(model, "parallel"):
        return model.parallel(memory, embedded, target.lengths, key)
    _, features = jax.lax.scan(
        lambda state, inputs: model.step(memory, state, inputs[0], inputs[1], key),
        model.start(memory, target.width),
        (embedded.swapaxes(0, 1), jnp.arange(target.width)),
    )
    return features.swapaxes(0, 1)
