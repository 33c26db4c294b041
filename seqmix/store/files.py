"""Writing files so that a kill at any moment leaves the old content or the new."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from seqmix.errors import SeqmixError

PARTIAL, _LOCK = ".partial", ".lock"

Record = dict[str, Any]
Say = Callable[[str], None]


def refuse_foreign(path: Path, mark: str, kind: str) -> None:
    """A folder is ours if it has the file `mark`, or nothing but what a kill leaves before that."""
    names = {child.name for child in path.glob("*")}
    if path.is_file() or (mark not in names and names - {_LOCK, mark + PARTIAL}):
        raise SeqmixError(f"{path} exists and is not a {kind} folder. Choose another.")


def refuse_taken(path: Path, mark: str, kind: str) -> None:
    """Refuse as `claim_folder` would, but create nothing."""
    refuse_foreign(path, mark, kind)
    if (path / _LOCK).exists():
        with claim_folder(path, mark, kind):
            pass


@contextmanager
def claim_folder(path: Path, mark: str, kind: str, waiting: Say | None = None) -> Iterator[None]:
    """Become its only writer. If there is another, that is an error, or else `waiting` is told."""
    refuse_foreign(path, mark, kind)
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / _LOCK)
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        if not waiting:
            raise SeqmixError(f"Another process is writing to {path}.") from None
        waiting(f"waiting for another process, which is writing to {path}")
        held = lock.acquire(poll_interval=1)
    with held:
        yield


def cannot_write(path: Path, reason: object) -> SeqmixError:
    return SeqmixError(f"Cannot write {path}: {reason}. What was saved before is still whole.")


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + PARTIAL)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise cannot_write(path, error.strerror) from error


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    text = json.dumps(value, indent=indent, ensure_ascii=False) + "\n"
    write_atomically(path, text.encode(errors="backslashreplace"))  # a path may not be UTF-8


@contextmanager
def reading(path: Path, damage: type[Exception] = ValueError) -> Iterator[None]:
    """Whatever goes wrong inside is put down to this file."""
    try:
        yield
    except FileNotFoundError:
        raise SeqmixError(f"{path} is missing.") from None
    except OSError as error:
        raise SeqmixError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, KeyError, TypeError, damage) as error:
        raise SeqmixError(f"{path} is damaged: {error}.") from None


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_bytes())


class Log:
    """A JSON Lines file. A last line that a kill left unfinished does not count."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> list[Record]:
        lines = self.path.read_bytes().split(b"\n")[:-1] if self.path.exists() else []
        return [self._parse(line, number) for number, line in enumerate(lines, 1)]

    def append(self, *records: Record) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(b"".join(map(_line, records)))
        except OSError as error:
            raise cannot_write(self.path, error.strerror) from error

    def replace(self, records: Iterable[Record]) -> None:
        write_atomically(self.path, b"".join(map(_line, records)))

    def _parse(self, line: bytes, number: int) -> Record:
        try:
            return json.loads(line)
        except ValueError:
            raise SeqmixError(f"{self.path}, line {number} is damaged. Delete that line.") from None


def _line(record: Record) -> bytes:
    return (json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n").encode()
