"""The model of the MIXER paper (Ranzato et al., 2016)."""

from functools import partial

import jax.numpy as jnp
from jax import Array

from seqmix.models.attentive import AttentiveDecoder, Context, Memory, Sizes, attend
from seqmix.models.cells import CELLS, Cell, CellState
from seqmix.models.layers import EMBEDDING_INIT
from seqmix.models.recurrence import Maps, Step
from seqmix.tokens import Source

POSITIONS = 256  # later ones share the last embedding


class Pooled(AttentiveDecoder):
    """A source position is its word's embedding plus its own, and a key is a mean over a window.

    The decoder attends from its last state, and feeds the context to its cell with the next word.
    """

    cell: str = "lstm"
    window: int = 5

    def setup(self) -> None:
        super().setup()
        self.positions = self.param("positions", EMBEDDING_INIT, (POSITIONS, self.width))

    def decoder_sizes(self) -> Sizes:
        return CELLS[self.cell].sizes("gates", 2 * self.width, self.width)

    def encode(self, source: Source, key: Array | None) -> Memory:
        positions = jnp.take(self.positions, jnp.arange(source.width), axis=0, mode="clip")
        values = self.drop(self.source_embedding(source) + positions[:, None], key, "source")
        values, is_real = values.swapaxes(0, 1), source.mask[..., None]
        keys = self._sum_windows(values * is_real) / jnp.maximum(self._sum_windows(1 * is_real), 1)
        return Memory(keys, values, source.mask)

    def start(self, memory: Memory, max_length: int) -> CellState:
        return CELLS[self.cell].start(len(memory.mask), self.width)

    def decoder_step(self) -> Step:
        return partial(_decoder_step, CELLS[self.cell])

    def _sum_windows(self, x: Array) -> Array:
        padded = jnp.pad(x, ((0, 0), (self.window // 2,) * 2, (0, 0)))
        return sum((padded[:, i : i + x.shape[1]] for i in range(self.window)), jnp.zeros(x.shape))


def _decoder_step(
    cell: Cell,
    maps: Maps,
    context: Context,
    state: CellState,
    embedded: Array,
    position: Array,
) -> tuple[CellState, Array]:
    fed = [context.drop(embedded, "target", position), attend(maps, context.mask, state[0])]
    state = cell.advance(maps, "gates", jnp.concatenate(fed, -1), state)
    return state, context.drop(state[0], "features", position)
