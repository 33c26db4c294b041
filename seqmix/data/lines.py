"""Reading text as lines."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from seqmix.errors import SeqmixError

BLOCK = 8192  # lines


def decode_lines(content: bytes, name: str, first_line: int = 1) -> list[str]:
    """The lines of UTF-8 text, with accents composed. Only a line feed ends a line."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + first_line
        raise SeqmixError(f"{name}, line {line}: not UTF-8. Save the text as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + first_line
        raise SeqmixError(f"{name}, line {line}: a NUL byte. Save the text as UTF-8.")
    if "\n" not in text and "\r" in text.strip():
        raise SeqmixError(f"{name}: its lines end in CR alone. Save it with LF or CRLF line ends.")
    lines = unicodedata.normalize("NFC", text).removesuffix("\n").split("\n") if text else []
    return [line.removesuffix("\r") for line in lines]


def stream_lines(file: BinaryIO, name: str) -> Iterator[tuple[int, list[str]]]:
    """Blocks of lines, each with the number of its first."""
    first = 1
    while block := list(islice(file, BLOCK)):
        yield first, decode_lines(b"".join(block), name, first)
        first += len(block)


def read_lines(path: Path) -> list[str]:
    try:
        return decode_lines(path.read_bytes(), str(path))
    except OSError as error:
        raise SeqmixError(f"Cannot read {path}: {error.strerror}.") from None


def read_aligned(*paths: Path) -> list[list[str]]:
    """The lines of files that correspond line by line.

    Blank lines at the end are dropped where they are surplus, or blank in every file. One that
    stands opposite text is a real, empty line.
    """
    texts = [read_lines(path) for path in paths]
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


def _last_with_text(lines: list[str]) -> int:
    return next((n for n in range(len(lines), 0, -1) if lines[n - 1].strip()), 0)
