"""The latest full training states, through Orbax."""

import errno
import logging
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import jax
import orbax.checkpoint as ocp

from seqmix.errors import SeqmixError
from seqmix.store.files import cannot_write
from seqmix.store.weights import checksum
from seqmix.training.step import TrainState

KEPT = 2  # the older one is there in case the newer is damaged
_ONE_AT_A_TIME = threading.Lock()

# Orbax warns at every save that it has no OCDBT files, and logs tracebacks of what it then raises.
_NOISE = re.compile("merge of OCDBT|_SignalingThread.run.. raised")
logging.getLogger("absl").addFilter(lambda record: not _NOISE.search(str(record.msg)))


class Checkpoints:
    """Folders named `STAGE-STEP`. Orbax gives one its name only when it is complete."""

    def __init__(self, folder: Path, stage: int) -> None:
        self._folder, self._stage = folder, stage

    def save(self, state: TrainState) -> None:
        leaves = jax.device_get(jax.tree.leaves(state))
        path = self._folder / f"{self._stage}-{int(state.step)}"
        try:
            with _orbax() as orbax:
                orbax.save(path, {"leaves": leaves, "checksum": checksum(leaves)}, force=True)
        except Exception as error:  # TensorStore raises a ValueError for a full disk
            raise cannot_write(path, _reason(error)) from error
        finally:
            self._prune()

    def restore(
        self, shapes: Callable[[], TrainState], warn: Callable[[str], None]
    ) -> TrainState | None:
        """This stage's latest sound state. An earlier one, or none, leads to the same weights."""
        for (stage, _), path in self._complete():
            if stage != self._stage:
                continue
            try:
                with _orbax() as orbax:
                    saved = orbax.restore(path)
                # Orbax restores overwritten bytes without complaint.
                if checksum(saved["leaves"]) == saved["checksum"]:
                    return jax.tree.unflatten(jax.tree.structure(shapes()), saved["leaves"])
                problem = "wrong checksum"
            except Exception as error:  # Orbax wraps what goes wrong in a bare Exception
                problem = _reason(error)
                if isinstance(error, MemoryError) or _errno(error) not in (None, errno.ENOENT):
                    # The fault is the machine's, and may pass.
                    raise SeqmixError(
                        f"Cannot read {path}: {problem or 'out of memory'}."
                    ) from error
            warn(f"{path} is damaged ({problem}), so training goes on from an earlier state.")
            # Set aside, or it would count as newer than the sound ones that follow.
            shutil.move(path, tempfile.mkdtemp(prefix="damaged-", dir=self._folder))
        return None

    def _prune(self) -> None:
        """Remove the old ones, and what an unfinished save has left."""
        kept = [path for _, path in self._complete()[:KEPT]]
        for path in set(self._folder.glob("*")) - set(kept):
            if re.match(r"\d+-\d+", path.name):
                shutil.rmtree(path, ignore_errors=True)

    def _complete(self) -> list[tuple[tuple[int, int], Path]]:
        """The newest first."""
        names = ((re.fullmatch(r"(\d+)-(\d+)", p.name), p) for p in self._folder.glob("*"))
        return sorted((((int(n[1]), int(n[2])), path) for n, path in names if n), reverse=True)


def _errno(error: Exception) -> int | None:
    """TensorStore buries it in a long message, which Orbax may wrap again."""
    found = re.search(r"os_error_code='(\d+)'", f"{error} {error.__cause__}")
    return int(found[1]) if found else getattr(error, "errno", None)


def _reason(error: Exception) -> str:
    return os.strerror(code) if (code := _errno(error)) else str(error).split("\n")[0][:200]


@contextmanager
def _orbax() -> Iterator[ocp.Checkpointer]:
    """Orbax would wait for the other hosts, and it numbers its operations in a global."""
    alone = {"multiprocessing_options": ocp.options.MultiprocessingOptions(active_processes={0})}
    # With OCDBT, a path that contains `[1]` saves but does not restore.
    handler = ocp.PyTreeCheckpointHandler(use_ocdbt=False, use_compression=False, **alone)
    with _ONE_AT_A_TIME:
        yield ocp.Checkpointer(handler, **alone)
