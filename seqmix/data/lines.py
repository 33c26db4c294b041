"""Reading text as lines."""

import unicodedata
from pathlib import Path

from seqmix.errors import SeqmixError


def decode_lines(content: bytes, name: str) -> list[str]:
    """The lines of UTF-8 text, with accents composed. Only a line feed ends a line."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SeqmixError(f"{name}, line {line}: not UTF-8. Save the text as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise SeqmixError(f"{name}, line {line}: a NUL byte. Save the text as UTF-8.")
    if "\n" not in text and "\r" in text.strip():
        raise SeqmixError(f"{name}: its lines end in CR alone. Save it with LF or CRLF line ends.")
    lines = unicodedata.normalize("NFC", text).removesuffix("\n").split("\n") if text else []
    return [line.removesuffix("\r") for line in lines]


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


def _last_with_text(lines: list[str]) -> int:
    return next((n for n in range(len(lines), 0, -1) if lines[n - 1].strip()), 0)
