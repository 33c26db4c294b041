"""Recurrent cells, as plain functions of the affine maps that they name."""

from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from seqmix.models.recurrence import Maps

CellState = tuple[Array, ...]  # the hidden state comes first


class Cell(NamedTuple):
    """`advance(maps, name, x, state)` calls the maps that `sizes(name, inputs, width)` lists."""

    advance: Callable[[Maps, str, Array, CellState], CellState]
    sizes: Callable[[str, int, int], dict[str, tuple[int, int]]]
    arrays: int  # in its state

    def start(self, rows: int, width: int) -> CellState:
        return (jnp.zeros((rows, width)),) * self.arrays


def _elman(maps: Maps, name: str, x: Array, state: CellState) -> CellState:
    return (jnp.tanh(maps[name](jnp.concatenate([x, *state], -1))),)


def _lstm(maps: Maps, name: str, x: Array, state: CellState) -> CellState:
    hidden, cell = state
    gates = maps[name](jnp.concatenate([x, hidden], -1))
    admit, retain, candidate, emit = jnp.split(gates, 4, axis=-1)
    cell = nn.sigmoid(retain) * cell + nn.sigmoid(admit) * jnp.tanh(candidate)
    return nn.sigmoid(emit) * jnp.tanh(cell), cell


def _gru(maps: Maps, name: str, x: Array, state: CellState) -> CellState:
    """With the reset gate after the recurrent product, as in Flax and PyTorch."""
    (hidden,) = state
    reset, retain, candidate = jnp.split(maps[f"{name}_input"](x), 3, axis=-1)
    own_reset, own_retain, own_candidate = jnp.split(maps[f"{name}_hidden"](hidden), 3, axis=-1)
    candidate = jnp.tanh(candidate + nn.sigmoid(reset + own_reset) * own_candidate)
    return (candidate + nn.sigmoid(retain + own_retain) * (hidden - candidate),)


def _gru_sizes(name: str, inputs: int, width: int) -> dict[str, tuple[int, int]]:
    return {f"{name}_input": (inputs, 3 * width), f"{name}_hidden": (width, 3 * width)}


CELLS = {
    "elman": Cell(_elman, lambda name, inputs, width: {name: (inputs + width, width)}, 1),
    "lstm": Cell(_lstm, lambda name, inputs, width: {name: (inputs + width, 4 * width)}, 2),
    "gru": Cell(_gru, _gru_sizes, 1),
}
