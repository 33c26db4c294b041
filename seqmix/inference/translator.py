"""Lines in, lines out, through the jitted decoders."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import flax.linen as nn
import jax
import numpy as np
from jax import Array

from seqmix.data.ragged import FILLER, Ragged
from seqmix.data.tokenizer import Tokenizers
from seqmix.decoding import beam_search, greedy
from seqmix.errors import SeqmixError
from seqmix.protocol import Params, bind
from seqmix.tokens import Sequences

MAX_BEAM = 1000
MAX_SOURCE_TOKENS = 100_000

_SLACK = 10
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


@partial(jax.jit, static_argnames=("module", "width", "beam"))
def _decode(
    module: nn.Module,
    params: Params,
    source: Sequences,
    limits: Array,
    width: int,
    beam: int,
    alpha: float,
) -> Sequences:
    model = bind(module, params)
    memory = model.encode(source, None)
    if beam == 1:
        return greedy(model, memory, limits, width).tokens
    best = beam_search(model, memory, limits, width, beam, alpha)
    return Sequences(best.ids[:, 0], best.lengths[:, 0])


@dataclass(frozen=True)
class Translator:
    """All that decoding needs except the weights."""

    module: nn.Module
    tokenizers: Tokenizers
    limit: OutputLimit

    def translate(
        self, params: Params, lines: Sequence[str], beam: int = 1, alpha: float = 1.0
    ) -> list[str]:
        _check(lines, beam, alpha)
        encode, decode = self.tokenizers.source.encode, self.tokenizers.target.decode
        sources = Ragged(encode(unicodedata.normalize("NFC", line)) for line in lines)
        if (too_long := np.flatnonzero(sources.lengths > MAX_SOURCE_TOKENS + 1)).size:
            raise SeqmixError(f"Line {too_long[0] + 1} has over {MAX_SOURCE_TOKENS:,} tokens.")

        pending = []  # all batches are queued before any is read, which keeps the device busy
        for indices, width in _batches(sources.lengths, beam):
            source = sources.pad(indices, width)
            limits, longest = self.limit(source.lengths), int(self.limit(width))
            tokens = _decode(self.module, params, source, limits, longest, beam, float(alpha))
            pending.append((indices, tokens))
        outputs = [""] * len(lines)
        for indices, tokens in jax.device_get(pending):
            for index, ids, length in zip(indices, *tokens, strict=True):
                if index != FILLER:
                    outputs[index] = decode(ids[:length].tolist())
        return outputs


def _check(lines: Sequence[str], beam: int, alpha: float) -> None:
    if isinstance(lines, str) or not all(isinstance(line, str) for line in lines):
        raise SeqmixError("translate takes a list of strings, one for each sentence.")
    if not (isinstance(beam, int) and 1 <= beam <= MAX_BEAM):
        raise SeqmixError(f"beam must be a whole number from 1 to {MAX_BEAM}, not {beam}.")
    if not 0 <= alpha <= 10:
        raise SeqmixError(f"alpha must be from 0 to 10, not {alpha}.")


def _batches(lengths: np.ndarray, beam: int) -> Iterator[tuple[np.ndarray, int]]:
    """Rows of like length and their padded width, in few shapes. Empty lines are left out."""
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths > 1)]
    most_rows = min(_MAX_ROWS, _MAX_HYPOTHESES // beam, _next_power(len(waiting), 8))
    while len(waiting):
        width = max(_next_power(lengths[waiting[0]], 2), _MIN_WIDTH)
        rows = max(min(most_rows, _MAX_POSITIONS // width), 1)
        indices, waiting = waiting[:rows], waiting[rows:]
        yield np.pad(indices, (0, rows - len(indices)), constant_values=FILLER), width


def _next_power(n: int, base: int) -> int:
    return base ** math.ceil(math.log2(max(n, 1)) / math.log2(base))
