"""What training and decoding ask of a model."""

from dataclasses import dataclass
from typing import Any, Protocol

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from seqmix.products import Affine
from seqmix.tokens import END, Sequences, Source

Params = Any
Memory = Any  # what the encoder leaves for the decoder; leaves are batch-first
State = Any  # what the decoder carries from step to step; leaves are batch-first

METHODS = ("encode", "start", "embed", "step", "readout")


class Model(Protocol):
    """The methods of a Flax module that seqmix calls. `key` is None when dropout is off.

    A module may add `parallel(memory, embedded, lengths, key)`, which returns at once the features
    that `step` gives position by position. One whose state grows with `max_length` may add
    `lengthen(state, max_length)`, so that beam search can begin with a short state.
    """

    def encode(self, source: Source, key: Array | None) -> Memory: ...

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


def in_float32(model: Model) -> Model:
    """For a scan that autodiff differentiates, which sums a weight's gradient in its own dtype."""
    return with_params(model, jax.tree.map(lambda x: x.astype(jnp.float32), params_of(model)))


def initialise(module: nn.Module, key: Array, source: Source | None = None) -> Params:
    """Fresh parameters, found by taking one step. A model of features needs an example `source`."""

    def touch_everything(model: Any) -> None:
        example = source or Sequences(jnp.full((1, 1), END), jnp.ones(1, int))
        memory, first = model.encode(example, None), jnp.full(len(example.lengths), END)
        model.step(memory, model.start(memory, 1), model.embed(first), jnp.int32(0), None)
        model.readout()

    return nn.meta.unbox(module.init(key, method=touch_everything)["params"])


def step_by_step(model: Model, memory: Memory, embedded: Array, key: Array | None) -> Array:
    """The features for these inputs, [batch, time, width], without a parallel pass."""
    _, features = jax.lax.scan(
        lambda state, inputs: model.step(memory, state, inputs[0], inputs[1], key),
        model.start(memory, embedded.shape[1]),
        (embedded.swapaxes(0, 1), jnp.arange(embedded.shape[1])),
    )
    return features.swapaxes(0, 1)


def embed_inputs(model: Model, target: Sequences) -> Float[Array, "batch time width"]:
    """What the decoder is fed: END, and then each token of `target` but the last."""
    return model.embed(jnp.pad(target.ids[:, :-1], ((0, 0), (1, 0)), constant_values=END))


def teacher_force(
    model: Model, memory: Memory, target: Sequences, key: Array | None
) -> Float[Array, "batch time width"]:
    """The features that predict each token of `target` from those before it."""
    embedded = embed_inputs(model, target)
    if hasattr(model, "parallel"):
        return model.parallel(memory, embedded, target.lengths, key)
    return step_by_step(in_float32(model), memory, embedded, key)
