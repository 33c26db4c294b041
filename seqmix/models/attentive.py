"""What the recurrent decoders share: dot-product attention, and one cell for both kinds of pass."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial
from jaxtyping import Bool, Float

from seqmix.axes import for_all_mapped
from seqmix.models.layers import EncoderDecoder, Weights, attention_weights
from seqmix.models.recurrence import Maps, Step, recur
from seqmix.noise import dropout
from seqmix.protocol import State

Sizes = Mapping[str, tuple[int, int]]  # of affine maps, by name


class Memory(NamedTuple):
    keys: Float[Array, "batch source width"]
    values: Float[Array, "batch source width"]
    mask: Bool[Array, "batch source"]


class Context(NamedTuple):
    """What a decoder's step reads beside its weights."""

    mask: Bool[Array, "batch source"]
    key: Array | None
    rate: float | Array  # of dropout

    def drop(self, x: Array, purpose: str, position: Array) -> Array:
        return dropout(x, self.rate, self.key, purpose, position)


class AttentiveDecoder(EncoderDecoder):
    """A subclass gives the sizes of its maps, and its decoder's step as a plain function."""

    def encoder_sizes(self) -> Sizes:
        return {}

    def decoder_sizes(self) -> Sizes:
        raise NotImplementedError

    def decoder_step(self) -> Step:
        raise NotImplementedError

    def start(self, memory: Memory, max_length: int) -> State:
        raise NotImplementedError

    def setup(self) -> None:
        super().setup()
        for name, size in {**self.encoder_sizes(), **self.decoder_sizes()}.items():
            setattr(self, name, Weights(*size))

    def maps(self, sizes: Sizes) -> dict[str, Any]:
        return {name: getattr(self, name)() for name in sizes}

    def step(
        self, memory: Memory, state: State, embedded: Array, position: Array, key: Array | None
    ) -> tuple[State, Array]:
        maps, context = self._decoder_maps(memory), Context(memory.mask, key, self.dropout)
        return self.decoder_step()(maps, context, state, embedded, position)

    def parallel(self, memory: Memory, embedded: Array, lengths: Array, key: Array | None) -> Array:
        return recur(
            self.decoder_step(),
            self._decoder_maps(memory),
            Context(memory.mask, key, self.dropout),
            self.start(memory, embedded.shape[1]),
            embedded.swapaxes(0, 1),
            for_all_mapped(lengths.max()),
        ).swapaxes(0, 1)

    def _decoder_maps(self, memory: Memory) -> Maps:
        attention = {"match": Partial(_match, memory.keys), "blend": Partial(_blend, memory.values)}
        return self.maps(self.decoder_sizes()) | attention


def attend(maps: Maps, mask: Array, query: Array) -> Array:
    return maps["blend"](attention_weights(maps["match"](query), mask))


def _match(keys: Array, query: Array) -> Array:
    return jnp.einsum("bsw,...bw->...bs", keys, query)


def _blend(values: Array, attention: Array) -> Array:
    # Not `einsum`: mapped over a beam, that makes the beam the last axis, which is slow.
    rows = jnp.moveaxis(attention.reshape(-1, *attention.shape[-2:]), 0, 1) @ values
    return jnp.moveaxis(rows, 1, 0).reshape(*attention.shape[:-1], -1)
