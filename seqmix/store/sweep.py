"""A sweep's folder: a list of its members, and an ordinary run folder for each."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from seqmix.errors import SeqmixError
from seqmix.store.files import claim_folder, read_json, refuse_foreign, refuse_taken, write_json
from seqmix.store.folder import RunFolder

FORMAT = 1
_LIST = "sweep.json"


class Entry(NamedTuple):
    name: str
    arm: str | None
    settings: dict[str, Any]  # its values of the grid's keys


class SweepFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()

    @property
    def confirmed(self) -> "SweepFolder":
        """The sweep of the chosen settings, on fresh seeds."""
        return SweepFolder(self.path / "confirmed")

    def is_sweep(self) -> bool:
        return (self.path / _LIST).is_file()

    def check(self) -> None:
        """Refuse a folder that holds something else."""
        refuse_foreign(self.path, _LIST, "sweep")
        if self.is_sweep():
            self.entries()

    def check_free(self) -> None:
        refuse_taken(self.path, _LIST, "sweep")

    def claim(self) -> AbstractContextManager[None]:
        self.check()
        return claim_folder(self.path, _LIST, "sweep")

    def run(self, name: str) -> RunFolder:
        return RunFolder(self.path / "runs" / name)

    def runs(self) -> list[RunFolder]:
        """Those of earlier grids too."""
        return runs_in(self.path / "runs")

    def entries(self) -> list[Entry]:
        match read_json(self.path / _LIST):
            case {"format": int(version)} if version > FORMAT:
                raise SeqmixError(f"{self.path} is from a newer release. Upgrade seqmix.")
            case {"format": int(), "members": list(members)}:
                return [Entry(**member) for member in members]
        raise SeqmixError(f"{self.path / _LIST} does not describe a seqmix sweep.")

    def save_entries(self, entries: Iterable[Entry]) -> None:
        write_json(self.path / _LIST, {"format": FORMAT, "members": [x._asdict() for x in entries]})


def runs_in(path: Path) -> list[RunFolder]:
    return [run for run in map(RunFolder, sorted(path.glob("*"))) if run.is_run()]
