"""The best weights of a stage, in a safetensors file that also says how good they are."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from seqmix.store.files import reading, write_atomically


class Best(NamedTuple):
    weights: dict[str, np.ndarray]  # by their path in the module, joined with "/"
    step: int
    score: float


def checksum(arrays: Iterable[np.ndarray]) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.asarray(array).tobytes(), total)
    return total


def write_best(path: Path, best: Best) -> None:
    # safetensors silently scrambles an array that is not contiguous.
    weights = {name: np.asarray(array, order="C") for name, array in best.weights.items()}
    metadata = {"step": str(best.step), "score": repr(best.score), "checksum": _seal(weights)}
    write_atomically(path, safetensors.numpy.save(weights, metadata))


def read_best(path: Path) -> Best:
    # Opened here too, as safetensors takes any file that it cannot open for a missing one.
    with reading(path, safetensors.SafetensorError), path.open("rb"):
        with safetensors.safe_open(path, "numpy") as file:
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            stored = file.metadata()
        if "checksum" in stored and stored["checksum"] != _seal(weights):  # from format 3 on
            raise ValueError("wrong checksum")
        return Best(weights, int(stored["step"]), float(stored["score"]))


def _seal(weights: dict[str, np.ndarray]) -> str:
    return str(checksum(weights[name] for name in sorted(weights)))
