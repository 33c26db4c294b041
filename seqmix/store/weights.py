"""The best weights of a stage, in a safetensors file that also says how good they are."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from seqmix.errors import SeqmixError
from seqmix.store.files import write_atomically


class Best(NamedTuple):
    weights: dict[str, np.ndarray]  # by their path in the module, joined with "/"
    step: int
    score: float


def write_best(path: Path, best: Best) -> None:
    # safetensors silently scrambles an array that is not contiguous.
    weights = {name: np.asarray(array, order="C") for name, array in best.weights.items()}
    metadata = {"step": str(best.step), "score": repr(best.score)}
    write_atomically(path, safetensors.numpy.save(weights, metadata))


def read_best(path: Path) -> Best:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return Best(weights, int(file.metadata()["step"]), float(file.metadata()["score"]))
    except safetensors.SafetensorError as error:
        raise SeqmixError(f"{path} is damaged: {error}") from None
