"""A Transformer (Vaswani et al., 2017), normalised before each block, with a key-value cache.

Activations are time-major. A step is the parallel pass over one position, with the earlier keys and
values read from the cache.
"""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float

from seqmix.models.layers import (
    EMBEDDING_SPREAD,
    EncoderDecoder,
    Weights,
    attention_weights,
    normalise,
)
from seqmix.tokens import Source

Activations = Float[Array, "time batch width"]
Dropout = Callable[[Activations, str], Activations]


class KeysAndValues(NamedTuple):
    keys: Float[Array, "batch head time depth"]
    values: Float[Array, "batch head time depth"]


class Memory(NamedTuple):
    layers: tuple[KeysAndValues, ...]  # the source, as each decoder layer sees it
    mask: Bool[Array, "batch source"]


Cache = tuple[KeysAndValues, ...]


class Attention(nn.Module):
    width: int
    heads: int

    def setup(self) -> None:
        self.query = Weights(self.width, self.width)
        self.key_and_value = Weights(self.width, 2 * self.width)
        self.combine = Weights(self.width, self.width)

    def project(self, x: Activations) -> KeysAndValues:
        return KeysAndValues(*map(self._split_heads, jnp.split(self.key_and_value()(x), 2, -1)))

    def __call__(self, x: Activations, seen: KeysAndValues, mask: Array) -> Activations:
        """`mask` broadcasts to [batch, query, key]."""
        queries = self._split_heads(self.query()(x)) / (self.width // self.heads) ** 0.5
        scores = jnp.einsum("bhqd,bhkd->bhqk", queries, seen.keys)
        # Not `einsum`: mapped over a beam, that makes the beam the last axis, which is slow.
        mixed = attention_weights(scores, mask[:, None]) @ seen.values
        return self.combine()(mixed.transpose(2, 0, 1, 3).reshape(x.shape))

    def _split_heads(self, x: Activations) -> Array:
        return x.reshape(*x.shape[:2], self.heads, -1).transpose(1, 2, 0, 3)


class Layer(nn.Module):
    """An encoder's layer, or with `source` a decoder's."""

    width: int
    heads: int
    expansion: int

    def setup(self) -> None:
        self.own = Attention(self.width, self.heads)
        self.cross = Attention(self.width, self.heads)
        self.widen = Weights(self.width, self.expansion * self.width)
        self.narrow = Weights(self.expansion * self.width, self.width)

    def __call__(
        self,
        x: Activations,
        mask: Array,
        drop: Dropout,
        source: tuple[KeysAndValues, Array] | None = None,
        remember: Callable[[KeysAndValues], KeysAndValues] = lambda new: new,
    ) -> tuple[Activations, KeysAndValues]:
        seen = remember(self.own.project(normalise(x)))
        x += drop(self.own(normalise(x), seen, mask), f"{self.name} own")
        if source:
            x += drop(self.cross(normalise(x), *source), f"{self.name} cross")
        return x + drop(self.narrow()(nn.relu(self.widen()(normalise(x)))), f"{self.name}"), seen

    def project_source(self, encoded: Activations) -> KeysAndValues:
        return self.cross.project(encoded)


class Transformer(EncoderDecoder):
    layers: int = 3
    heads: int = 4
    expansion: int = 4

    longest_text: ClassVar[int] = 4000  # attention's memory grows as its square

    def setup(self) -> None:
        super().setup()
        self.encoder = [Layer(self.width, self.heads, self.expansion) for _ in range(self.layers)]
        self.decoder = [Layer(self.width, self.heads, self.expansion) for _ in range(self.layers)]

    def encode(self, source: Source, key: Array | None) -> Memory:
        drop = self._dropout(key, 0)
        x = drop(self._with_positions(self.source_embedding(source), 0), "source")
        for layer in self.encoder:
            x, _ = layer(x, source.mask[:, None], drop)
        x = normalise(x)
        return Memory(tuple(layer.project_source(x) for layer in self.decoder), source.mask)

    def start(self, memory: Memory, max_length: int) -> Cache:
        zeros = jnp.zeros((len(memory.mask), self.heads, max_length, self.width // self.heads))
        return (KeysAndValues(zeros, zeros),) * self.layers

    def lengthen(self, cache: Cache, max_length: int) -> Cache:
        added = (0, 0), (0, 0), (0, max_length - cache[0].keys.shape[2]), (0, 0)
        return jax.tree.map(lambda x: jnp.pad(x, added), cache)

    def step(
        self, memory: Memory, cache: Cache, embedded: Array, position: Array, key: Array | None
    ) -> tuple[Cache, Array]:
        cache, features = self._decode(memory, cache, embedded[None], position, key)
        return cache, features[0]

    def parallel(self, memory: Memory, embedded: Array, lengths: Array, key: Array | None) -> Array:
        cache = self.start(memory, embedded.shape[1])
        return self._decode(memory, cache, embedded.swapaxes(0, 1), 0, key)[1].swapaxes(0, 1)

    def _decode(
        self, memory: Memory, cache: Cache, x: Activations, first: Array | int, key: Array | None
    ) -> tuple[Cache, Activations]:
        """Run the positions from `first` on, and write them into the cache."""
        drop, filled = self._dropout(key, first), []
        is_past = jnp.arange(cache[0].keys.shape[2])[None] <= first + jnp.arange(len(x))[:, None]
        x = drop(self._with_positions(x, first), "target")
        for layer, source, past in zip(self.decoder, memory.layers, cache, strict=True):
            remember = partial(_write, past, first)
            x, seen = layer(x, is_past[None], drop, (source, memory.mask[:, None]), remember)
            filled.append(seen)
        return tuple(filled), normalise(x)

    def _dropout(self, key: Array | None, first: Array | int) -> Dropout:
        return lambda x, purpose: self.drop(x, key, purpose, first)

    def _with_positions(self, embedded: Activations, first: Array | int) -> Activations:
        half = self.width // 2
        angles = jnp.outer(first + jnp.arange(len(embedded)), 1e4 ** (-jnp.arange(half) / half))
        sinusoids = jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], -1)
        return embedded / EMBEDDING_SPREAD + sinusoids[:, None]


def _write(past: KeysAndValues, first: Array | int, new: KeysAndValues) -> KeysAndValues:
    return jax.tree.map(lambda x, y: lax.dynamic_update_slice_in_dim(x, y, first, 2), past, new)
