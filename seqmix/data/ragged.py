"""Rows of unequal length, stored end to end."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from seqmix.tokens import END, Sequences

FILLER = -1  # in place of a row's index: a row of length 0


class Ragged:
    def __init__(self, rows: Iterable[Sequence[int]], dtype: DTypeLike = np.int32) -> None:
        values, lengths = array(np.dtype(dtype).char), []
        for row in rows:  # one at a time: as lists, a million rows would take ten times the memory
            values.extend(row)
            lengths.append(len(row))
        self.values, self.lengths = np.frombuffer(values, dtype), np.array(lengths, np.int32)
        self._starts = np.cumsum(self.lengths) - self.lengths

    def __getitem__(self, index: int) -> np.ndarray:
        return self.values[self._starts[index] :][: self.lengths[index]]

    def pad(self, indices: np.ndarray, width: int) -> Sequences:
        """The rows at `indices`, an array of any shape, each padded to `width`."""
        lengths = np.where(indices == FILLER, 0, self.lengths[indices])
        positions = np.arange(width)
        values = self.values if len(self.values) else np.zeros(1, self.values.dtype)
        ids = values.take(self._starts[indices][..., None] + positions, mode="clip")
        return Sequences(np.where(positions < lengths[..., None], ids, END), lengths)
