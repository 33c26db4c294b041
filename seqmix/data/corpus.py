"""The parallel text of a run: read, split, and encoded."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from seqmix.config.schema import DataConfig, FilesConfig, TokenizerConfig
from seqmix.data.batches import Examples
from seqmix.data.datasets import locate
from seqmix.data.hashing import hash_words
from seqmix.data.lines import read_aligned
from seqmix.data.ragged import Ragged
from seqmix.data.tokenizer import Tokenizer, Tokenizers, split_symbols
from seqmix.errors import SeqmixError

MAX_HELD_OUT = 1000


class Pairs(NamedTuple):
    sources: list[str]
    targets: list[str]

    def select(self, indices: Iterable[int]) -> "Pairs":
        indices = list(indices)
        return Pairs(*([side[i] for i in indices] for side in self))

    def fingerprint(self) -> str:
        return hashlib.sha256("\n".join(self.sources + self.targets).encode()).hexdigest()


class Corpus(NamedTuple):
    train: Pairs
    held_out: dict[str, Pairs]  # "valid", and perhaps "test"
    dropped: dict[str, int]  # training pairs, by reason

    def fingerprints(self) -> dict[str, str]:
        splits = {"train": self.train, **self.held_out}
        return {f"data.{name}": pairs.fingerprint() for name, pairs in splits.items()}


def read_corpus(config: DataConfig) -> Corpus:
    train, dropped = _usable(_read(config.train), config)
    if config.valid:
        held_out = {"valid": _read(config.valid)}
    else:
        train, valid = _hold_out(train)
        held_out = {"valid": valid}
    if config.test:
        held_out["test"] = _read(config.test)
    return Corpus(train, held_out, dropped)


def train_tokenizers(pairs: Pairs, config: TokenizerConfig) -> Tokenizers:
    return Tokenizers(
        *(Tokenizer.train(side, config.kind, config.min_count, config.max_size) for side in pairs)
    )


def encode(pairs: Pairs, tokenizers: Tokenizers) -> Examples:
    return Examples(
        Ragged(map(tokenizers.source.encode, pairs.sources)),
        Ragged(map(tokenizers.target.encode, pairs.targets)),
        Ragged(map(hash_words, pairs.targets), np.uint32),
    )


def _read(files: FilesConfig) -> Pairs:
    return Pairs(*read_aligned(locate(files.source), locate(files.target)))


def _usable(pairs: Pairs, config: DataConfig) -> tuple[Pairs, dict[str, int]]:
    kind = config.tokenizer.kind
    lengths = np.array([[len(split_symbols(line, kind)) for line in side] for side in pairs])
    empty = lengths.min(0) == 0
    too_long = (lengths.max(0) > config.max_length) & ~empty
    if (empty | too_long).all():
        raise SeqmixError(
            f"No pair in {config.train.source} and {config.train.target} has from 1 to "
            f"{config.max_length} tokens (data.max_length) on both sides."
        )
    dropped = {
        "with an empty side": int(empty.sum()),
        f"longer than data.max_length, {config.max_length} tokens": int(too_long.sum()),
    }
    return pairs.select(np.flatnonzero(~empty & ~too_long)), dropped


def _hold_out(pairs: Pairs) -> tuple[Pairs, Pairs]:
    """Set a twentieth of the sources aside, with all their targets, whatever the run's seed."""
    sources = list(dict.fromkeys(pairs.sources))
    if len(sources) < 2:
        raise SeqmixError("data.train has too few pairs to hold any out. Give data.valid.")
    count = min(max(len(sources) // 20, 1), MAX_HELD_OUT)
    aside = {sources[i] for i in np.random.default_rng(0).permutation(len(sources))[:count]}
    is_valid = np.array([source in aside for source in pairs.sources])
    return pairs.select(np.flatnonzero(~is_valid)), pairs.select(np.flatnonzero(is_valid))
