"""Sources in, text out, through the compiled decoders."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np

from seqmix.compaction import small_groups_pay
from seqmix.config.schema import MAX_ALPHA, MAX_BEAM, MAX_SEED
from seqmix.data.features import FeatureRows
from seqmix.data.lines import check_lines
from seqmix.data.ragged import Ragged
from seqmix.data.tokenizer import word_rows
from seqmix.data.tokenizers import Tokenizers
from seqmix.decoding.beam import length_penalty
from seqmix.errors import SeqmixError, check_whole
from seqmix.inference import programs
from seqmix.inference.batching import OutputLimit, in_batches
from seqmix.metrics import ON_DEVICE, terms
from seqmix.protocol import Params
from seqmix.rewards import WeightedSum
from seqmix.tokens import END, Sequences
from seqmix.words import Words

MAX_SAMPLES = MAX_TOP_K = 1000
MAX_TOKENS = 100_000
_SOURCE_TOKENS_AT_ONCE = 2**16  # each sample has a copy of its source's memory

Lines = Sequence[str] | np.ndarray  # or features, for a model that reads those
Rows = Ragged | FeatureRows


class Output(NamedTuple):
    text: str
    score: float  # by which beam search ranks: `log_prob` with the length penalty
    log_prob: float
    cut_off: bool  # it reached the length limit without ending


@dataclass(frozen=True)
class Translator:
    """Each method gives one result for each line, in order, whatever the other lines are."""

    module: nn.Module = field(repr=False)
    params: Params = field(repr=False)
    tokenizers: Tokenizers = field(repr=False)
    limit: OutputLimit = field(repr=False)
    words: Words = field(repr=False)
    write_unknown: bool = field(repr=False)

    def translate(self, lines: Lines, beam: int = 1, alpha: float = 1.0) -> list[str]:
        """The best output that is found. A beam of 1 is greedy; `alpha` favours length."""
        _check_search(beam, alpha)
        rows = self._rows(lines)
        if beam > 1:
            return [outputs[0].text for outputs in self._search(rows, beam, alpha, 1)]
        found = self._decode(rows, 1, lambda _, *batch: programs.greedy(*batch))
        return ["" if tokens is None else self._text(*tokens) for tokens in found]

    def n_best(
        self, lines: Lines, n: int = 5, beam: int | None = None, alpha: float = 1.0
    ) -> list[list[Output]]:
        """Up to `n` distinct outputs, best first. The beam is twice `n` unless it is given."""
        check_whole("n", n, 1, MAX_BEAM)
        beam = min(2 * n, MAX_BEAM) if beam is None else beam
        _check_search(beam, alpha)
        if beam < n:
            raise SeqmixError(f"A list of {n} outputs needs a beam of at least {n}, not {beam}.")
        return [outputs[:n] for outputs in self._search(self._rows(lines), beam, alpha, beam)]

    def sample(
        self,
        lines: Lines,
        samples: int = 1,
        temperature: float = 1.0,
        top_k: int | None = None,
        seed: int = 0,
    ) -> list[list[str]]:
        """Independent samples. A line that is repeated gets new ones each time."""
        check_whole("samples", samples, 1, MAX_SAMPLES)
        rows, seen = self._rows(lines), Counter[int]()
        addresses = _addresses(rows)
        for line, address in enumerate(addresses.tolist()):
            addresses[line] = zlib.crc32(seen[address].to_bytes(4), address)
            seen[address] += 1
        return self._draw(rows, addresses, samples, temperature, top_k, seed)[0]

    def minimum_bayes_risk(
        self,
        lines: Lines,
        samples: int = 32,
        utility: str | Mapping[str, float] = "bleu",
        temperature: float = 0.5,
        top_k: int | None = None,
        seed: int = 0,
    ) -> list[str]:
        """The sample of the highest mean `utility`, a device reward, against the other samples."""
        check_whole("samples", samples, 2, MAX_SAMPLES)
        weights = terms(utility) if isinstance(utility, str | Mapping) else {}
        if not weights or not all(name in ON_DEVICE for name in weights):
            names = ", ".join(ON_DEVICE)
            raise SeqmixError(f"utility must be one of {names}, or a sum, not {utility!r}.")
        rows = self._rows(lines)
        texts, cut_off = self._draw(rows, _addresses(rows), samples, temperature, top_k, seed)
        words = word_rows(chain.from_iterable(texts), self.words)

        def compare(indices: np.ndarray, width: int) -> jax.Array:
            places = np.maximum(indices, 0)[:, None] * samples + np.arange(samples)
            return programs.expected_utility(WeightedSum(weights), words.pad(places, width))

        longest = words.lengths.reshape(-1, samples).max(1, initial=1)
        means = in_batches(longest, samples, compare)
        # As in beam search, a sample that never ended wins only if none did.
        best = (np.lexsort((-mean, cut))[0] for mean, cut in zip(means, cut_off, strict=True))
        return [candidates[place] for candidates, place in zip(texts, best, strict=True)]

    def log_probs(self, lines: Lines, targets: Sequence[str]) -> list[float]:
        """The log-probability of each target given its line, in nats, with the end token."""
        sources = self._rows(lines)
        given = self.tokenizers.target.rows(check_lines(targets, "targets"))
        check_lengths(self.module, given, "the targets")
        if len(given.lengths) != len(sources.lengths):
            raise SeqmixError(
                f"Give a target for each source: there are {len(sources.lengths):,} sources and "
                f"{len(given.lengths):,} targets."
            )

        def score(indices: np.ndarray, width: int) -> jax.Array:
            pair = sources.pad(indices, width), given.pad(indices, width)
            return programs.log_probs(self.module, self.params, *pair)

        return list(map(float, in_batches(np.maximum(sources.lengths, given.lengths), 1, score)))

    def _search(self, rows: Rows, beam: int, alpha: float, kept: int) -> list[list[Output]]:
        def search(_: np.ndarray, *batch: Any) -> Any:
            return programs.search(*batch, int(beam), float(alpha), int(kept))

        def distinct(found: Iterable[tuple[np.ndarray, int, float]]) -> list[Output]:
            outputs: dict[str, Output] = {}  # several segmentations can spell one text
            for ids, length, score in found:
                if np.isfinite(score):
                    text, log_prob = self._text(ids, length), score * length_penalty(length, alpha)
                    is_cut = bool(ids[length - 1] != END)
                    outputs.setdefault(text, Output(text, float(score), float(log_prob), is_cut))
            return list(outputs.values())

        return [
            [Output("", 0.0, 0.0, False)] if found is None else distinct(zip(*found, strict=True))
            for found in self._decode(rows, beam, search, pools=small_groups_pay())
        ]

    def _draw(
        self,
        rows: Rows,
        addresses: np.ndarray,
        samples: int,
        temperature: float,
        top_k: int | None,
        seed: int,
    ) -> tuple[list[list[str]], list[np.ndarray]]:
        """The text of each line's samples, and whether each was cut off."""
        _check_between("temperature", temperature, 1e-6, 1e6)
        check_whole("top_k", 1 if top_k is None else top_k, 1, MAX_TOP_K)
        check_whole("seed", seed, 0, MAX_SEED)

        def draw(indices: np.ndarray, *batch: Any) -> Any:
            each = addresses[indices, None] + np.arange(samples, dtype=np.uint32)
            calls = min(each.size * rows.lengths[indices[0]] // _SOURCE_TOKENS_AT_ONCE + 1, samples)
            parts = [
                programs.sample(*batch, part, seed, float(temperature), top_k)
                for part in np.array_split(each, calls, axis=1)
            ]
            return jax.tree.map(lambda *x: np.concatenate(x, 1), *parts)

        empty = Sequences(np.zeros((samples, 0), int), np.zeros(samples, int)), np.zeros(samples)
        drawn = [x or empty for x in self._decode(rows, samples, draw)]
        return [list(map(self._text, *tokens)) for tokens, _ in drawn], [cut for _, cut in drawn]

    def _decode(
        self, rows: Rows, copies: int, program: Callable[..., Any], pools: bool = False
    ) -> list[Any]:
        """Each line's part of `program(indices, module, params, source, limits, width)`."""

        def call(indices: np.ndarray, width: int) -> Any:
            source = rows.pad(indices, width)
            limits, longest = self.limit(source.lengths), int(self.limit(source.width))
            return program(indices, self.module, self.params, source, limits, longest)

        has_content = isinstance(rows, FeatureRows) | (rows.lengths > 1)
        return in_batches(rows.lengths * has_content, copies, call, self.limit if pools else None)

    def _rows(self, lines: Lines) -> Rows:
        rows = self.tokenizers.source_rows(lines, "The input")
        check_lengths(self.module, rows, "the input")
        return rows

    def _text(self, ids: np.ndarray, length: int) -> str:
        # Leaving it out scores higher than banning it, which sends the decoder after a wrong word.
        return self.tokenizers.target.decode(ids[:length].tolist(), "<unk>" * self.write_unknown)


def longest_text(module: nn.Module) -> int:
    return getattr(module, "longest_text", MAX_TOKENS)


def check_lengths(module: nn.Module, rows: Rows, name: str) -> None:
    most = longest_text(module)
    if (too_long := np.flatnonzero(rows.lengths > most + 1)).size:
        raise SeqmixError(f"Line {too_long[0] + 1} has over {most:,} tokens, in {name}.")


def _addresses(rows: Rows) -> np.ndarray:
    """Random draws follow from a line's content, and not from where it stands."""
    contents = (rows[line].astype("<f4").tobytes() for line in range(len(rows.lengths)))
    return np.fromiter(map(zlib.crc32, contents), np.uint32)


def _check_search(beam: int, alpha: float) -> None:
    check_whole("beam", beam, 1, MAX_BEAM)
    _check_between("alpha", alpha, 0, MAX_ALPHA)


def _check_between(name: str, value: Any, least: float, most: float) -> None:
    if not (isinstance(value, Real) and least <= float(value) <= most):
        raise SeqmixError(f"{name} must be from {least:g} to {most:g}, not {value}.")
