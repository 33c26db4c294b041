"""Writing files so that a kill at any moment leaves the old content or the new."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from seqmix.errors import SeqmixError

PARTIAL = ".partial"

Record = dict[str, Any]


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + PARTIAL)
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode())


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SeqmixError(f"{path} is missing or damaged: {error}") from None


class Log:
    """A JSON Lines file. A last line that a kill left unfinished does not count."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> list[Record]:
        lines = self.path.read_bytes().split(b"\n")[:-1] if self.path.exists() else []
        return [json.loads(line) for line in lines]

    def append(self, *records: Record) -> None:
        with self.path.open("ab") as file:
            file.write(b"".join(map(_line, records)))

    def keep(self, wanted: Callable[[Record], bool]) -> None:
        write_atomically(self.path, b"".join(map(_line, filter(wanted, self.read()))))


def _line(record: Record) -> bytes:
    return (json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n").encode()
