"""One split of the data: sources with their references, from files or from memory."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from seqmix.config.data import (
    FilesConfig,
    InMemoryConfig,
    SplitConfig,
    TableConfig,
    is_feature_file,
)
from seqmix.data.columns import read_columns
from seqmix.data.datasets import locate
from seqmix.data.features import check_features, read_features
from seqmix.data.lines import check_lines, read_aligned, read_counted, refuse_blank, storable
from seqmix.errors import SeqmixError
from seqmix.opening import open_bytes

Sources = list[str] | np.ndarray


class Parallel(NamedTuple):
    sources: Sources
    references: list[list[str]]  # sets, each with a line for each source; a blank one is absent

    @property
    def targets(self) -> list[str]:
        """Every reference that is present."""
        return [line for line in chain(*self.references) if line.strip()]

    def select(self, indices: Iterable[int]) -> "Parallel":
        indices = list(indices)
        references = [[lines[i] for i in indices] for lines in self.references]
        if isinstance(self.sources, np.ndarray):
            return Parallel(self.sources[indices], references)
        return Parallel([self.sources[i] for i in indices], references)

    def source_keys(self) -> Iterator[str]:
        """A string for each source, equal where the model would read the same."""
        if isinstance(self.sources, np.ndarray):
            return (hashlib.sha256(x.astype("<f4").tobytes()).hexdigest() for x in self.sources)
        return (" ".join(line.split()) for line in self.sources)

    def fingerprint(self) -> str:
        """Of the text as it stands, which is how a user's reward gets it."""
        sources = self.sources if isinstance(self.sources, list) else self.source_keys()
        lines = chain(sources, *self.references)
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def read_split(config: SplitConfig, key: str) -> Parallel:
    match config:
        case FilesConfig():
            split = _read_files(config)
        case TableConfig():
            rows = read_columns(locate(config.file), config)
            references = _as_sets([row[1:] for row in rows], config.describe(key, "target"))
            split = Parallel([row[0] for row in rows], references)
        case InMemoryConfig():
            split = _take(config, key)
    if isinstance(split.sources, list):
        refuse_blank(split.sources, config.describe(key, "source"))
    refuse_blank(chain(*split.references), config.describe(key, "target"))
    return split


def _read_files(files: FilesConfig) -> Parallel:
    names = [files.target] if isinstance(files.target, str) else files.target
    source, targets = locate(files.source), [locate(name) for name in names]
    if is_feature_file(files.source):
        with open_bytes(source) as file:
            features = read_features(file, str(source))
        return Parallel(features, [read_counted(x, len(features), str(source)) for x in targets])
    sources, *references = read_aligned(source, *targets)
    return Parallel(sources, references)


def _take(config: InMemoryConfig, key: str) -> Parallel:
    sources = _take_sources(config.source, f"{key}.source")
    if isinstance(config.target, str | Path | Set | Mapping) or not isinstance(
        config.target, Iterable
    ):
        raise SeqmixError(f"{key}.target: the source is in memory, so give a list of strings.")
    rows = [x if isinstance(x, list | tuple | np.ndarray) else [x] for x in config.target]
    if len(rows) != len(sources) or not rows:
        raise SeqmixError(
            f"{key} needs a target for each source, and at least one. It has {len(sources):,} "
            f"sources and {len(rows):,} targets."
        )
    key = f"{key}.target"
    return Parallel(sources, [_storable(lines, key) for lines in _as_sets(rows, key)])


def _as_sets(rows: list[Any], name: str) -> list[list[str]]:
    """From each source's references to sets with a line for each source."""
    if len(set(map(len, rows))) > 1 and not any(" " in str(line) for line in chain(*rows)):
        raise SeqmixError(
            f"{name} looks like lists of tokens. Join each into a string. If they are "
            "several references, fill the lists up to one length with empty strings."
        )
    return [*map(list, zip_longest(*rows, fillvalue=""))] or [[""] * len(rows)]


def _take_sources(sources: Any, key: str) -> Sources:
    first = next(iter(sources), "")
    if np.ndim(first) > 0 and np.asarray(first).dtype.kind != "U":
        return check_features(sources, key)
    if len(sources) < 100 and first != "" and all(map(_names_a_file, sources)):
        raise SeqmixError(f"{key}: a list holds the sentences themselves, not names of files.")
    return _storable(sources, key)


def _names_a_file(item: Any) -> bool:
    try:
        return isinstance(item, Path) or Path(item).is_file()
    except (OSError, TypeError):
        return False


def _storable(lines: Sequence[str], key: str) -> list[str]:
    return [storable(x, f"{key}, item {i}") for i, x in enumerate(check_lines(lines, key))]
