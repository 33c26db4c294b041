"""Sources that are arrays: a feature vector for each example, or a grid of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from tokenize import TokenError
from typing import Any, Self

import numpy as np

from seqmix.data.ragged import FILLER
from seqmix.errors import SeqmixError
from seqmix.tokens import Features

MAX_CELLS = 4096


def read_features(file: Any, name: str) -> np.ndarray:
    try:
        array = np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, MemoryError, TokenError) as error:
        raise SeqmixError(f"{name} cannot be read as a .npy file of numbers: {error}") from None
    file.read()  # gzip checks its sum at the end
    return check_features(array, name)


def check_features(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise SeqmixError(f"{name}: every example's features must have one shape.") from None
    if array.dtype.kind not in "biuf" or not 2 <= array.ndim <= 4 or 0 in array.shape[1:]:
        raise SeqmixError(
            f"{name}: expected numbers of shape [example, feature], [example, cell, feature] or "
            f"[example, row, column, feature], not {array.dtype} of shape {list(array.shape)}."
        )
    if (cells := math.prod(array.shape[1:-1])) > MAX_CELLS:
        raise SeqmixError(f"{name}: a grid may have {MAX_CELLS:,} cells, not {cells:,}.")
    is_sound = np.isfinite(array).all(tuple(range(1, array.ndim)))
    if not is_sound.all():
        raise SeqmixError(f"{name}, row {is_sound.argmin() + 1}: a feature is NaN or infinite.")
    return array


@dataclass(frozen=True)
class Scaler:
    """Stands where a source's tokenizer would. It centres each feature, and scales all alike."""

    kind: str
    shape: Sequence[int]  # of one example
    mean: Sequence[float] = field(repr=False)
    spread: float

    @classmethod
    def fit(cls, array: np.ndarray) -> Self:
        mean = array.mean(tuple(range(array.ndim - 1)), np.float64)
        variance = np.mean([np.square(example - mean).mean() for example in array])
        return cls("features", list(array.shape[1:]), mean.tolist(), math.sqrt(variance) or 1.0)

    def __len__(self) -> int:
        return self.shape[-1]

    def rows(self, array: np.ndarray) -> "FeatureRows":
        return FeatureRows(array, self)


class FeatureRows:
    """What `Ragged` is to tokens. The array keeps its own dtype until a batch is taken."""

    def __init__(self, array: np.ndarray, scaler: Scaler) -> None:
        self._array, self._mean, self._spread = array, np.array(scaler.mean), scaler.spread
        self.cells = math.prod(scaler.shape[:-1])
        self.lengths = np.full(len(array), self.cells, np.int32)

    def __getitem__(self, index: int) -> np.ndarray:
        return self._array[index]

    def pad(self, indices: np.ndarray, width: int) -> Features:
        vectors = self._array[indices].reshape(*indices.shape, self.cells, -1).astype(np.float32)
        vectors -= self._mean
        vectors /= self._spread
        return Features(vectors, np.where(indices == FILLER, 0, self.lengths[indices]))
