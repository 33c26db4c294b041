"""Reading text as lines."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from seqmix.errors import SeqmixError
from seqmix.opening import decode, extension, open_bytes

BLOCK = 8192  # lines
MAX_LINE_BYTES = 4_000_000
JSON_LINES = (".jsonl", ".ndjson", ".json")


def stream_lines(file: Any, name: str) -> Iterator[tuple[int, list[str]]]:
    """Blocks of lines, with accents composed, each with the number of its first."""
    first, lines = 1, _bounded_lines(file, name)
    while block := list(islice(lines, BLOCK)):
        text = unicodedata.normalize("NFC", decode(b"".join(block), name, first))
        if (first, len(block)) == (1, 1) and "\r" in text.strip():
            raise SeqmixError(f"{name}: its lines end in CR alone. Save it with LF or CRLF ends.")
        # Files that were joined have a byte-order mark where each began.
        text = text.replace("\n\ufeff", "\n").removesuffix("\n")
        yield first, [line.removesuffix("\r") for line in text.split("\n")]
        first += len(block)


def _bounded_lines(file: Any, name: str) -> Iterator[bytes]:
    """Only a line feed ends a line."""
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES + 1), b""), 1):
        if len(line) > MAX_LINE_BYTES:
            raise SeqmixError(
                f"{name}, line {number}: over {MAX_LINE_BYTES:,} bytes without a line feed."
            )
        yield line


def all_lines(file: Any, name: str) -> list[str]:
    return [line for _, block in stream_lines(file, name) for line in block]


def refuse_table(path: Path) -> None:
    if extension(path.name) in (".tsv", ".csv", *JSON_LINES):
        raise SeqmixError(
            f"{path} is named as a table, where lines of plain text are needed. In a config, give "
            "it as `file`, with `source_column` and `target_column`. If it is plain, rename it."
        )


def read_lines(path: Path) -> list[str]:
    refuse_table(path)
    with open_bytes(path) as file:
        return all_lines(file, str(path))


def read_aligned(*paths: Path) -> list[list[str]]:
    return align([read_lines(path) for path in paths], paths)


def align(texts: list[list[str]], paths: Sequence[object]) -> list[list[str]]:
    """The lines of files that correspond line by line.

    Blank lines at the end are dropped where they are surplus, or blank in every file. One that
    stands opposite text is a real, empty line.
    """
    count = max(_last_with_text(lines) for lines in texts)
    if count == 0:
        raise SeqmixError(f"No text in {' or '.join(map(str, paths))}.")
    if any(len(lines) < count for lines in texts):
        counts = ", ".join(f"{p} has {len(lines):,}" for p, lines in zip(paths, texts, strict=True))
        raise SeqmixError(f"The files must have equally many lines, but {counts}.")
    return [lines[:count] for lines in texts]


def read_counted(path: Path, count: int, other: str) -> list[str]:
    """The lines of a file that has one for each of the `count` examples in `other`."""
    lines = read_lines(path)
    if not _last_with_text(lines) <= count <= len(lines) or count == 0:
        raise SeqmixError(
            f"{path} needs a line for each of the {count:,} examples in {other}, and at least "
            f"one. It has {len(lines):,}."
        )
    return lines[:count]


def check_lines(lines: Any, name: str) -> list[str]:
    """Lines given in Python, with accents composed as in those from a file."""
    if isinstance(lines, str | Mapping | Set) or not isinstance(lines, Iterable):
        raise SeqmixError(f"{name} must be a list of strings, one for each sentence.")
    lines = list(lines)
    for index, line in enumerate(lines):
        if not isinstance(line, str):
            kind = type(line).__name__
            raise SeqmixError(f"{name} must be a list of strings, but item {index} is a {kind}.")
    return [unicodedata.normalize("NFC", str(line)) for line in lines]


def storable(line: str, place: str) -> str:
    """As it would be read back from a file, which cannot hold a NUL or half a character."""
    if "\0" in line or line.encode(errors="replace").decode() != line:
        raise SeqmixError(f"{place}: {line[:200]!r} has a NUL or a lone surrogate.")
    return line.replace("\n", " ")


def refuse_blank(lines: Iterable[str], name: object) -> None:
    if not any(map(str.strip, lines)):
        raise SeqmixError(f"No text in {name}.")


def _last_with_text(lines: list[str]) -> int:
    return next((n for n in range(len(lines), 0, -1) if lines[n - 1].strip()), 0)
