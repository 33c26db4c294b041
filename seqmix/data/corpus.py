"""The data of a run: read, sifted and split."""

from typing import NamedTuple

import numpy as np

from seqmix.config.data import DataConfig
from seqmix.data.parallel import Parallel, read_split
from seqmix.data.tokenizer import split_symbols
from seqmix.errors import SeqmixError

MAX_HELD_OUT = 1000


class Corpus(NamedTuple):
    train: Parallel
    held_out: dict[str, Parallel]  # "valid", and perhaps "test"
    empty: int  # training pairs that were dropped for an empty side
    too_long: int  # and for having too many words, or characters, to be within `max_length`

    def fingerprints(self) -> dict[str, str]:
        splits = {"train": self.train, **self.held_out}
        return {f"data.{name}": split.fingerprint() for name, split in splits.items()}


def read_corpus(config: DataConfig) -> Corpus:
    train, empty, too_long = _usable(read_split(config.train, "data.train"), config)
    if config.valid:
        held_out = {"valid": read_split(config.valid, "data.valid")}
    else:
        train, valid = _hold_out(train)
        held_out = {"valid": valid}
    if config.test:
        held_out["test"] = read_split(config.test, "data.test")
    if any(len(split.references) > 1 for split in (train, *held_out.values())):
        train, held_out = _several(train), {name: _several(x) for name, x in held_out.items()}
    return Corpus(train, held_out, empty, too_long)


def _several(split: Parallel) -> Parallel:
    """With a blank second set if need be, so that a user's function gets lists for every split."""
    blank = [[""] * len(split.sources)] * (len(split.references) == 1)
    return split._replace(references=split.references + blank)


def no_usable_pair(max_length: int) -> SeqmixError:
    return SeqmixError(
        f"No pair in data.train has from 1 to {max_length} tokens (data.max_length) on both sides."
    )


def _usable(split: Parallel, config: DataConfig) -> tuple[Parallel, int, int]:
    """A source stays if it makes a usable pair with any reference. The others are blanked."""

    def lengths(lines: list[str]) -> list[int]:
        return [len(split_symbols(line, config.tokenizer.kind)) for line in lines]

    targets = np.array([lengths(lines) for lines in split.references])
    sources = 1 if isinstance(split.sources, np.ndarray) else np.array(lengths(split.sources))
    is_empty = np.minimum(sources, targets) == 0
    is_usable = (np.maximum(sources, targets) <= config.max_length) & ~is_empty
    if not is_usable.any():
        raise no_usable_pair(config.max_length)
    references = [
        [line if keep else "" for line, keep in zip(lines, flags, strict=True)]
        for lines, flags in zip(split.references, is_usable, strict=True)
    ]
    split = split._replace(references=references)
    if not is_usable.any(0).all():
        split = split.select(np.flatnonzero(is_usable.any(0)))
    return split, int(is_empty.all(0).sum()), int((~is_usable & ~is_empty).sum())


def _hold_out(split: Parallel) -> tuple[Parallel, Parallel]:
    """Set a twentieth of the sources aside, with all their targets, whatever the run's seed."""
    keys = list(split.source_keys())
    distinct = list(dict.fromkeys(keys))
    if len(distinct) < 2:
        raise SeqmixError("data.train has too few pairs to hold any out. Give data.valid.")
    count = min(max(len(distinct) // 20, 1), MAX_HELD_OUT)
    aside = {distinct[i] for i in np.random.default_rng(0).permutation(len(distinct))[:count]}
    is_valid = np.array([key in aside for key in keys])
    return split.select(np.flatnonzero(~is_valid)), split.select(np.flatnonzero(is_valid))
