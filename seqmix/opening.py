"""From a user's file to its bytes and its text, with messages that name the file."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from seqmix.errors import SeqmixError

# Read as text, these would be told to change their encoding.
_OTHER_FORMATS = (".7z", ".bz2", ".npz", ".parquet", ".tar", ".tgz", ".xlsx", ".xz", ".zip", ".zst")


def extension(name: str) -> str:
    """In lower case, and before any `.gz`."""
    return Path(name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """A file whose name ends in `.gz` is unpacked as it is read."""
    if (suffix := extension(path.name)) in _OTHER_FORMATS:
        raise SeqmixError(
            f"{path}: seqmix does not read {suffix} files. It reads text, TSV, JSON Lines "
            "and .npy, either plain or as .gz."
        )
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        raise SeqmixError(
            f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}."
        ) from None


def decode(content: bytes, name: str, first_line: int = 1) -> str:
    if content.startswith(b"\x1f\x8b"):
        raise SeqmixError(f"{name} is packed with gzip. Give it as a file whose name ends in .gz.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + first_line
        raise SeqmixError(f"{name}, line {line}: not UTF-8. Save the text as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + first_line
        raise SeqmixError(f"{name}, line {line}: a NUL byte. Save the text as UTF-8.")
    return text
