"""A bidirectional recurrent encoder, and a recurrent decoder with attention and input feeding."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from seqmix.axes import for_all_mapped
from seqmix.models.attentive import AttentiveDecoder, Context, Memory, Sizes, attend
from seqmix.models.cells import CELLS, Cell, CellState
from seqmix.models.layers import normalise
from seqmix.models.recurrence import Maps, Step, recur
from seqmix.tokens import Source

_DIRECTIONS = ("rightward", "leftward")


class DecoderState(NamedTuple):
    layers: tuple[CellState, ...]
    features: Float[Array, "batch width"]


class Recurrent(AttentiveDecoder):
    """Luong et al. (2015), with two layer norms that make it learn several times sooner.

    One normalises each encoder layer's output plus its input, and the other takes the place of the
    tanh on the decoder's features. Without attention the memory is a single vector, the encoder's
    last output in each direction, which makes this the plain encoder-decoder (Cho et al., 2014).
    """

    cell: str = "lstm"
    layers: int = 1
    attention: bool = True

    def encoder_sizes(self) -> Sizes:
        sizes = {"keys": (self.width, self.width)} if self.attention else {}
        for layer in range(self.layers):
            sizes |= self._encoder_layer_sizes(layer)
        return sizes

    def decoder_sizes(self) -> Sizes:
        sizes = {"combine": (2 * self.width, self.width)}
        for layer in range(self.layers):
            inputs = self.width if layer else 2 * self.width
            sizes |= CELLS[self.cell].sizes(_name("gates", layer), inputs, self.width)
        return sizes

    def encode(self, source: Source, key: Array | None) -> Memory:
        values = self.source_embedding(source)
        for layer in range(self.layers):
            values = self._read(layer, self.drop(values, key, _name("source", layer)), source)
        values = values.swapaxes(0, 1)
        if self.attention:
            keys = self.maps(self.encoder_sizes())["keys"](values) / self.width**0.25
            return Memory(keys, values, source.mask)
        rightward, leftward = jnp.split(values, 2, axis=-1)
        last = rightward[jnp.arange(len(values)), jnp.maximum(source.lengths - 1, 0)]
        summary = jnp.concatenate([last, leftward[:, 0]], -1)[:, None]
        return Memory(jnp.zeros_like(summary), summary, source.mask[:, :1])

    def start(self, memory: Memory, max_length: int) -> DecoderState:
        zeros = CELLS[self.cell].start(len(memory.mask), self.width)
        return DecoderState((zeros,) * self.layers, zeros[0])

    def decoder_step(self) -> Step:
        return partial(_decoder_step, CELLS[self.cell])

    def _encoder_layer_sizes(self, layer: int) -> dict[str, tuple[int, int]]:
        rightward, leftward = (
            CELLS[self.cell].sizes(_name(direction, layer), self.width, self.width // 2)
            for direction in _DIRECTIONS
        )
        return rightward | leftward

    def _read(self, layer: int, inputs: Float[Array, "time batch width"], source: Source) -> Array:
        cell, steps = CELLS[self.cell], for_all_mapped(source.lengths.max())

        def mirror(x: Array) -> Array:
            return jnp.roll(x[::-1], steps, axis=0)

        rightward, leftward = recur(
            partial(_encoder_step, cell, layer),
            self.maps(self._encoder_layer_sizes(layer)),
            mirror(source.mask.T),
            (cell.start(len(source.lengths), self.width // 2),) * 2,
            (inputs, mirror(inputs)),
            steps,
        )
        return normalise(jnp.concatenate([rightward, mirror(leftward)], -1) + inputs)


def _name(stem: str, layer: int) -> str:
    return f"{stem}_{layer}" if layer else stem


def _encoder_step(
    cell: Cell,
    layer: int,
    maps: Maps,
    mirrored_mask: Array,
    states: tuple[CellState, CellState],
    inputs: tuple[Array, Array],
    position: Array,
) -> tuple[tuple[CellState, CellState], tuple[Array, Array]]:
    rightward, leftward = (
        cell.advance(maps, _name(direction, layer), x, state)
        for direction, x, state in zip(_DIRECTIONS, inputs, states, strict=True)
    )
    # Reading leftward meets a row's padding first, and must still be at zero after it.
    leftward = jax.tree.map(lambda x: x * mirrored_mask[position, :, None], leftward)
    return (rightward, leftward), (rightward[0], leftward[0])


def _decoder_step(
    cell: Cell,
    maps: Maps,
    context: Context,
    state: DecoderState,
    embedded: Array,
    position: Array,
) -> tuple[DecoderState, Array]:
    fed = jnp.concatenate([context.drop(embedded, "target", position), state.features], -1)
    layers = [cell.advance(maps, "gates", fed, state.layers[0])]
    hidden = layers[0][0]
    for layer in range(1, len(state.layers)):
        below = context.drop(hidden, _name("target", layer), position)
        layers.append(cell.advance(maps, _name("gates", layer), below, state.layers[layer]))
        hidden += layers[-1][0]
    both = jnp.concatenate([hidden, attend(maps, context.mask, hidden)], -1)
    features = normalise(maps["combine"](context.drop(both, "combine", position)))
    return DecoderState(tuple(layers), features), features
