"""The shapes in which sources are decoded. There are few, since each is compiled."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from seqmix.data.ragged import FILLER

_SLACK = 10
_BATCHES_AHEAD = 4
_MIN_WIDTH = 32
_MAX_ROWS, _MAX_HYPOTHESES, _MAX_POSITIONS = 64, 512, 8192  # in one batch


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


def in_batches(lengths: np.ndarray, copies: int, call: Callable[[np.ndarray, int], Any]) -> list:
    """Each row's part of `call(indices, width)`, or None for a row of length 0."""
    results: list[Any] = [None] * len(lengths)
    calls = ((indices, call(indices, width)) for indices, width in _plan(lengths, copies))
    for indices, result in _run_ahead(calls):
        leaves, structure = jax.tree.flatten(jax.device_get(result))
        for index, *row in zip(indices, *leaves, strict=True):
            if index != FILLER:
                results[index] = jax.tree.unflatten(structure, row)
    return results


def _run_ahead(calls: Iterator[Any]) -> Iterator[Any]:
    """A few batches are queued before one is read, which keeps the device busy."""
    queue: deque[Any] = deque()
    for call in calls:
        queue.append(call)
        if len(queue) > _BATCHES_AHEAD:
            yield queue.popleft()
    yield from queue


def _plan(lengths: np.ndarray, copies: int) -> Iterator[tuple[np.ndarray, int]]:
    """Rows of like length and their padded width, where each row is decoded `copies` times."""
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    most_rows = min(_MAX_ROWS, _MAX_HYPOTHESES // copies, _next_power(len(waiting), 8))
    while len(waiting):
        width = max(_next_power(lengths[waiting[0]], 2), _MIN_WIDTH)
        rows = max(min(most_rows, _MAX_POSITIONS // width), 1)
        indices, waiting = waiting[:rows], waiting[rows:]
        yield np.pad(indices, (0, rows - len(indices)), constant_values=FILLER), width


def _next_power(n: int, base: int) -> int:
    return base ** math.ceil(math.log2(max(n, 1)) / math.log2(base))
