"""The shapes in which sources are decoded. There are few, since each is compiled."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from seqmix.data.ragged import FILLER

_SLACK = 10
_BATCHES_AT_ONCE = 2  # one batch's small steps leave a device, or a second core, idle
_MIN_WIDTH, _MIN_WIDTH_OF_MANY, _MANY = 32, 16, 512  # many lines repay one more compiled shape
_MAX_ROWS, _MAX_HYPOTHESES, _MAX_POSITIONS = 64, 160, 10_240  # in one batch
_POOL, _MAX_POOLED_OUTPUT = 4, 2**15  # batches in one, and positions in all their outputs


class OutputLimit(NamedTuple):
    """The most tokens in an output. It follows from its own source, and never from its batch."""

    ratio: float
    longest: float

    @classmethod
    def fit(cls, sources: np.ndarray, targets: np.ndarray) -> Self:
        """From the training pairs' lengths, so that each of them fits with room to spare."""
        ratio = max(2 * targets.sum() / sources.sum(), ((targets - _SLACK) / sources).max())
        return cls(float(ratio), float(2 * targets.max() + _SLACK))

    def __call__(self, source_lengths: np.ndarray | int) -> np.ndarray:
        limits = np.minimum(np.ceil(self.ratio * source_lengths) + _SLACK, self.longest)
        return (limits * (source_lengths > 0)).astype(np.int32)


def in_batches(
    lengths: np.ndarray,
    copies: int,
    call: Callable[[np.ndarray, int], Any],
    pool_for: OutputLimit | None = None,
) -> list:
    """Each row's part of `call(indices, width)`, or None for a row of length 0.

    A decoder in which no row waits for the others gives `pool_for`, and gets larger batches.
    """
    # These two settings hold for one thread only.
    device, precision = jax.default_device.value, jax.default_matmul_precision.value
    results: list[Any] = [None] * len(lengths)

    def run(indices: np.ndarray, width: int) -> None:
        with jax.default_device(device), jax.default_matmul_precision(precision):
            leaves, structure = jax.tree.flatten(jax.device_get(call(indices, width)))
        for index, *row in zip(indices, *leaves, strict=True):
            if index != FILLER:
                results[index] = jax.tree.unflatten(structure, row)

    with ThreadPoolExecutor(_BATCHES_AT_ONCE) as pool:
        list(pool.map(lambda batch: run(*batch), _plan(lengths, copies, pool_for)))
    return results


def _plan(
    lengths: np.ndarray, copies: int, pool_for: OutputLimit | None
) -> Iterator[tuple[np.ndarray, int]]:
    """Rows of like length and their padded width, where each row is decoded `copies` times."""
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    usual = min(_MAX_ROWS, _MAX_HYPOTHESES // copies, _next_power(len(waiting), 8))
    are_many = len(waiting) >= _MANY
    least_width = _MIN_WIDTH_OF_MANY if are_many else _MIN_WIDTH
    while len(waiting):
        width = max(_next_power(lengths[waiting[0]], 2), least_width)
        room = _MAX_POOLED_OUTPUT // (copies * int(pool_for(width))) if are_many and pool_for else 0
        pooled = min(max(room, usual), _POOL * usual)
        rows = max(min(pooled, _MAX_POSITIONS // (width * copies)), 1)
        indices, waiting = waiting[:rows], waiting[rows:]
        yield np.pad(indices, (0, rows - len(indices)), constant_values=FILLER), width


def _next_power(n: int, base: int) -> int:
    return base ** math.ceil(math.log2(max(n, 1)) / math.log2(base))
