"""The special tokens, and the records in which text travels to the device.

There is no padding token and no start token. Lengths say what is real, and `END` is also the
decoder's first input. So every token may be emitted, and nothing has to be banned in two places.
"""

from typing import Any, NamedTuple

import numpy as np

END = 0
UNKNOWN = 1

AnyArray = Any  # NumPy on the host, JAX on the device


def _within(lengths: AnyArray, width: int) -> AnyArray:
    return lengths[..., None] > np.arange(width).reshape(*[1] * lengths.ndim, width)


class Sequences(NamedTuple):
    """Padded rows of token ids or word hashes. What lies past a row's length is never read."""

    ids: AnyArray  # [*rows, time]
    lengths: AnyArray  # [*rows]; counts END, and is 0 in a filler row

    @property
    def width(self) -> int:
        return self.ids.shape[-1]

    @property
    def mask(self) -> AnyArray:
        return _within(self.lengths, self.width)

    def crop(self, rows: int, width: int) -> "Sequences":
        return Sequences(self.ids[:rows, ..., :width], self.lengths[:rows])


class Features(NamedTuple):
    """A source of vectors in place of tokens: one for each cell of a grid, or just one."""

    vectors: AnyArray  # [*rows, position, size]
    lengths: AnyArray  # [*rows]; every position, or 0 in a filler row

    @property
    def width(self) -> int:
        return self.vectors.shape[-2]

    @property
    def mask(self) -> AnyArray:
        return _within(self.lengths, self.width)

    def crop(self, rows: int, width: int) -> "Features":
        return Features(self.vectors[:rows, :width], self.lengths[:rows])


Source = Sequences | Features


class Draws(NamedTuple):
    """A model's own outputs, several for each source."""

    tokens: Sequences  # [source, draw, time]
    cut_off: AnyArray  # [source, draw]; it reached its limit without END
    host_rewards: AnyArray  # [source, draw]; the part of the reward that Python computed


class Batch(NamedTuple):
    source: Source
    target: Sequences
    references: Sequences  # [batch, reference, word]: the word hashes of the raw targets
    draws: Draws | None = None  # only if they were drawn beforehand, for the host to judge


class Spelling(NamedTuple):
    """What each token does to the hash of the word being spelled: `hash * shift + value`.

    The tables are [token, part], since a token such as `dog.` has a part in each of several words.
    """

    value: AnyArray
    shift: AnyArray
    opens_word: AnyArray  # a word boundary comes before it
    has_letters: AnyArray
