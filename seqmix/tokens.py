"""The special tokens, and the records in which text travels to the device.

There is no padding token and no start token. Lengths say what is real, and `END` is also the
decoder's first input. So every token may be emitted, and nothing has to be banned in two places.
"""

from typing import Any, NamedTuple

import numpy as np

END = 0
UNKNOWN = 1

AnyArray = Any  # NumPy on the host, JAX on the device


class Sequences(NamedTuple):
    """Padded rows of token ids or word hashes. What lies past a row's length is never read."""

    ids: AnyArray  # [batch, time]
    lengths: AnyArray  # [batch]; counts END, and is 0 in a filler row

    @property
    def width(self) -> int:
        return self.ids.shape[-1]

    @property
    def mask(self) -> AnyArray:
        return self.lengths[:, None] > np.arange(self.width)[None]


class Batch(NamedTuple):
    source: Sequences
    target: Sequences
    reference: Sequences  # the word hashes of the target's raw text


class Spelling(NamedTuple):
    """What each token does to the hash of the word being spelled: `hash * shift + value`."""

    value: AnyArray
    shift: AnyArray
    opens_word: AnyArray  # it begins with a space
    has_letters: AnyArray
