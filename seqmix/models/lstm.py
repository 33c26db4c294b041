"""A bidirectional LSTM encoder, and an LSTM decoder with attention and input feeding."""

from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial
from jaxtyping import Bool, Float, Int

from seqmix.models.recurrence import Maps, recur
from seqmix.noise import dropout
from seqmix.products import Affine
from seqmix.tokens import Sequences

_KERNEL_INIT = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
_EMBEDDING_INIT = nn.initializers.normal(0.1)


class Memory(NamedTuple):
    keys: Float[Array, "batch source width"]
    values: Float[Array, "batch source width"]
    mask: Bool[Array, "batch source"]


class LstmState(NamedTuple):
    hidden: Float[Array, "batch width"]
    cell: Float[Array, "batch width"]


class DecoderState(NamedTuple):
    lstm: LstmState
    features: Float[Array, "batch width"]


class Weights(nn.Module):
    """Owns the parameters of an affine map, and hands them out as a value."""

    inputs: int
    outputs: int

    @nn.compact
    def __call__(self) -> Affine:
        return Affine(
            self.param("kernel", _KERNEL_INIT, (self.inputs, self.outputs)),
            self.param("bias", nn.initializers.zeros, (self.outputs,)),
        )


class AttentionLstm(nn.Module):
    """Luong et al. (2015), with two layer norms that make it learn several times sooner.

    One normalises the encoder's output plus its embeddings, and the other takes the place of the
    tanh on the decoder's features.
    """

    source_size: int
    target_size: int
    width: int = 256
    dropout: float = 0.0

    def setup(self) -> None:
        width, half = self.width, self.width // 2
        self.source_embedding = nn.Embed(self.source_size, width, embedding_init=_EMBEDDING_INIT)
        self.target_embedding = nn.Embed(self.target_size, width, embedding_init=_EMBEDDING_INIT)
        self.rightward = Weights(width + half, 4 * half)
        self.leftward = Weights(width + half, 4 * half)
        self.keys = Weights(width, width)
        self.gates = Weights(3 * width, 4 * width)
        self.combine = Weights(2 * width, width)
        self.output = Weights(width, self.target_size)

    def encode(self, source: Sequences, key: Array | None) -> Memory:
        embedded = jax.vmap(lambda x, t: dropout(x, self.dropout, key, "source", t))(
            self.source_embedding(source.ids.T), jnp.arange(source.width)
        )
        steps = source.lengths.max()

        def mirror(x: Array) -> Array:
            return jnp.roll(x[::-1], steps, axis=0)

        zeros = jnp.zeros((len(source.ids), self.width // 2))
        rightward, leftward = recur(
            _encoder_cell,
            {"rightward": self.rightward(), "leftward": self.leftward()},
            mirror(source.mask.T),
            (LstmState(zeros, zeros),) * 2,
            (embedded, mirror(embedded)),
            steps,
        )
        values = _normalise(jnp.concatenate([rightward, mirror(leftward)], -1) + embedded)
        values = values.swapaxes(0, 1)
        return Memory(self.keys()(values) / self.width**0.25, values, source.mask)

    def start(self, memory: Memory, max_length: int) -> DecoderState:
        zeros = jnp.zeros((len(memory.mask), self.width))
        return DecoderState(LstmState(zeros, zeros), zeros)

    def embed(self, tokens: Int[Array, "*rows"]) -> Float[Array, "*rows width"]:
        return self.target_embedding(tokens)

    def step(
        self,
        memory: Memory,
        state: DecoderState,
        embedded: Array,
        position: Array,
        key: Array | None,
    ) -> tuple[DecoderState, Array]:
        maps = self._decoder_maps(memory)
        return _decoder_cell(self.dropout, maps, (memory.mask, key), state, embedded, position)

    def parallel(self, memory: Memory, embedded: Array, lengths: Array, key: Array | None) -> Array:
        return recur(
            partial(_decoder_cell, self.dropout),
            self._decoder_maps(memory),
            (memory.mask, key),
            self.start(memory, embedded.shape[1]),
            embedded.swapaxes(0, 1),
            lengths.max(),
        ).swapaxes(0, 1)

    def readout(self) -> Affine:
        return self.output()

    def _decoder_maps(self, memory: Memory) -> Maps:
        return {
            "gates": self.gates(),
            "match": Partial(_match, memory.keys),
            "blend": Partial(_blend, memory.values),
            "combine": self.combine(),
        }


def _match(keys: Array, query: Array) -> Array:
    return jnp.einsum("bsw,...bw->...bs", keys, query)


def _blend(values: Array, attention: Array) -> Array:
    return jnp.einsum("bsw,...bs->...bw", values, attention)


def _normalise(x: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + 1e-5)


def _lstm(gates: Array, state: LstmState) -> LstmState:
    admit, retain, candidate, emit = jnp.split(gates, 4, axis=-1)
    cell = nn.sigmoid(retain) * state.cell + nn.sigmoid(admit) * jnp.tanh(candidate)
    return LstmState(nn.sigmoid(emit) * jnp.tanh(cell), cell)


def _encoder_cell(
    maps: Maps,
    mirrored_mask: Array,
    states: tuple[LstmState, LstmState],
    embedded: tuple[Array, Array],
    position: Array,
) -> tuple[tuple[LstmState, LstmState], tuple[Array, Array]]:
    rightward, leftward = (
        _lstm(maps[name](jnp.concatenate([x, state.hidden], -1)), state)
        for name, x, state in zip(("rightward", "leftward"), embedded, states, strict=True)
    )
    # Reading leftward meets a row's padding first, and must still be at zero after it.
    leftward = jax.tree.map(lambda x: x * mirrored_mask[position, :, None], leftward)
    return (rightward, leftward), (rightward.hidden, leftward.hidden)


def _decoder_cell(
    rate: float,
    maps: Maps,
    context: tuple[Array, Array | None],
    state: DecoderState,
    embedded: Array,
    position: Array,
) -> tuple[DecoderState, Array]:
    mask, key = context
    inputs = [dropout(embedded, rate, key, "target", position), state.features, state.lstm.hidden]
    lstm = _lstm(maps["gates"](jnp.concatenate(inputs, -1)), state.lstm)
    attention = nn.softmax(jnp.where(mask, maps["match"](lstm.hidden), -1e9))
    both = jnp.concatenate([lstm.hidden, maps["blend"](attention)], -1)
    features = _normalise(maps["combine"](dropout(both, rate, key, "combine", position)))
    return DecoderState(lstm, features), features
