"""A split as numbers: a pair for each source and each of its references."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from seqmix.data.parallel import Parallel
from seqmix.data.ragged import FILLER, Ragged
from seqmix.data.tokenizer import word_rows
from seqmix.data.tokenizers import Tokenizers
from seqmix.tokens import Batch
from seqmix.words import Words


class Shape(NamedTuple):
    rows: int
    source: int
    target: int
    reference: int


class Examples:
    """The pairs that have at most `max_length` tokens a side, not counting END."""

    def __init__(
        self, split: Parallel, tokenizers: Tokenizers, words: Words, max_length: int
    ) -> None:
        self._sets = len(split.references)
        lines = list(chain.from_iterable(zip(*split.references, strict=True)))
        self.sources = tokenizers.source_rows(split.sources, "data.train.source")
        self.targets, self._references = tokenizers.target.rows(lines), word_rows(lines, words)

        sizes = self.targets.lengths
        if isinstance(self.sources, Ragged):  # a grid has one size, whatever its target
            sizes = np.maximum(sizes, self.sources.lengths.repeat(self._sets))
        is_pair, fits = self.targets.lengths > 1, sizes <= max_length + 1
        self._pairs = np.flatnonzero(is_pair & fits)
        self.too_long = int((is_pair & ~fits).sum())
        self.sizes = sizes[self._pairs]  # of each pair's longer text
        self.source_lengths = self.sources.lengths[self._pairs // self._sets]
        self.target_lengths = self.targets.lengths[self._pairs]

    def __len__(self) -> int:
        return len(self._pairs)

    def lines(self, indices: np.ndarray) -> np.ndarray:
        """Where the sources of these pairs stand in the split. `FILLER` stays as it is."""
        return np.where(indices == FILLER, FILLER, self._pairs[indices] // self._sets)

    def token_counts(self, vocabulary: int) -> np.ndarray:
        is_used = np.isin(np.arange(len(self.targets.lengths)), self._pairs)
        tokens = self.targets.values[is_used.repeat(self.targets.lengths)]
        return np.bincount(tokens, minlength=vocabulary)

    def shape(self, rows: int, indices: np.ndarray) -> Shape:
        """The least that holds any `rows` of these pairs."""
        words = self._references.lengths.reshape(-1, self._sets)[self.lines(indices)]
        lengths = self.source_lengths[indices], self.target_lengths[indices], words
        return Shape(rows, *(int(x.max(initial=1)) for x in lengths))

    def pad(self, indices: np.ndarray, shape: Shape) -> Batch:
        lines, is_filler = self.lines(indices), indices == FILLER
        references = lines[..., None] * self._sets + np.arange(self._sets)
        return Batch(
            self.sources.pad(lines, shape.source),
            self.targets.pad(np.where(is_filler, FILLER, self._pairs[indices]), shape.target),
            self._references.pad(
                np.where(is_filler[..., None], FILLER, references), shape.reference
            ),
        )
