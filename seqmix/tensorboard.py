"""A callback that writes TensorBoard's event files."""

from pathlib import Path
from typing import Any

from seqmix.errors import import_extra
from seqmix.store import RunFolder
from seqmix.store.files import Record


class TensorBoard:
    """Each run's figures go to its `tensorboard` folder, by updates since its first stage began."""

    def __init__(self) -> None:
        import_extra("tensorboardX", "tensorboard")
        self._open: dict[Path, tuple[Any, int]] = {}  # a writer, and the earlier stages' updates

    def __call__(self, folder: Path, record: Record) -> None:
        if folder not in self._open:
            before = sum(x["steps"] for x in RunFolder(folder).results()[: record["stage"]])
            # On resuming, this hides what was logged after the checkpoint.
            writer = import_extra("tensorboardX", "tensorboard").SummaryWriter(
                str(folder / "tensorboard"),
                purge_step=before + max(record["step"], 1),
                filename_suffix=f".{record['stage']}",
            )
            self._open[folder] = writer, before
        writer, before = self._open[folder]
        if record["kind"] in ("result", "diverged"):
            del self._open[folder]
            writer.close()
            return
        for name, value in record.items():
            if name not in ("stage", "step") and isinstance(value, int | float):
                writer.add_scalar(f"{record['kind']}/{name}", value, before + record["step"])
        writer.flush()
