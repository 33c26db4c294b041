"""Length buckets, and the order in which a stage sees the data.

A recurrent model's loops stop at a batch's real length, so what matters is that a batch holds pairs
of like length. A bucket only fixes a padded shape to compile for, and a few are enough.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from seqmix.data.examples import Examples, Shape
from seqmix.data.ragged import FILLER

MAX_BUCKETS = 4
# The share of padded positions that a further bucket must save to be worth compiling. It is less
# where padding counts: for a model that computes on it, and under a limit on tokens.
_LEAST_SAVING, _LEAST_SAVING_OF_COSTLY_PADDING = 0.2, 0.05


def bucket_bounds(sizes: np.ndarray, least_saving: float) -> list[int]:
    """The longest size in each bucket. Greedily adds the bound that saves the most padding."""
    candidates, counts = np.unique(sizes, return_counts=True)

    def padded(bounds: list[int]) -> int:
        return int(np.array(bounds)[np.searchsorted(bounds, candidates)] @ counts)

    bounds = [int(candidates[-1])]
    while len(bounds) < MAX_BUCKETS:
        finer = min((sorted({*bounds, int(bound)}) for bound in candidates), key=padded)
        if padded(finer) > (1 - least_saving) * padded(bounds):
            break
        bounds = finer
    return bounds


class Batcher:
    """Says which pairs each batch holds, from the seed, the stage and the batch's number alone.

    The sequence of buckets follows from the data only. The seed picks among pairs of equal size,
    where a pair's size is the length of its longer side.
    """

    def __init__(
        self,
        examples: Examples,
        rows: int | None,
        tokens: int | None = None,
        skips_padding: bool = True,
    ) -> None:
        self.examples, self._sizes = examples, examples.sizes
        saving = _LEAST_SAVING if rows and skips_padding else _LEAST_SAVING_OF_COSTLY_PADDING
        bounds = bucket_bounds(self._sizes, saving)
        bucket_of_pair = np.searchsorted(bounds, self._sizes)

        shapes, buckets, counts = [], [], []
        for bucket, bound in enumerate(bounds):
            inside = bucket_of_pair == bucket
            pairs = int(inside.sum())
            batches = -(-pairs // (rows or max((tokens or 0) // bound, 1)))
            # Spread evenly, as a last batch of a few pairs would make a full-sized, noisy update.
            counts += [len(part) for part in np.array_split(np.arange(pairs), batches)]
            buckets += [bucket] * batches
            shapes.append(examples.shape(counts[-batches], np.flatnonzero(inside)))
        self.shapes = tuple(shapes)
        self.envelope = Shape(*map(max, zip(*shapes, strict=True)))
        self.batches_per_epoch = len(buckets)
        self._buckets = np.array(buckets, np.int32)
        self._is_real = np.arange(self.envelope.rows) < np.array(counts)[:, None]

    def chooser(self, seed: int, stage: int) -> Callable[[range], tuple[np.ndarray, np.ndarray]]:
        """From batches' numbers to their buckets, and their pairs' indices filled with `FILLER`."""
        plan = lru_cache(maxsize=2)(partial(self._plan_epoch, seed, stage))

        def choose(numbers: range) -> tuple[np.ndarray, np.ndarray]:
            places = (divmod(number, self.batches_per_epoch) for number in numbers)
            chosen = [[x[batch] for x in plan(epoch)] for epoch, batch in places]
            buckets, indices = map(np.stack, zip(*chosen, strict=True))
            return buckets, indices

        return choose

    def _plan_epoch(self, seed: int, stage: int, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        tie_breaks = np.random.default_rng([1, stage, epoch, seed]).random(len(self._sizes))
        indices = np.full(self._is_real.shape, FILLER)
        indices[self._is_real] = np.lexsort((tie_breaks, self._sizes))
        order = np.random.default_rng([2, stage, epoch]).permutation(self.batches_per_epoch)
        return self._buckets[order], indices[order]
