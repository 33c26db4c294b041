"""Word hashes. They are polynomial, so a word's hash follows from those of its pieces."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from seqmix.tokens import Spelling

_BASE = 0x2C9277B5
_MODULUS = 2**32

# A lone surrogate, which no UTF-8 text can hold. A word with it in matches no reference.
UNKNOWN_LETTER = "\ud800"


@lru_cache(maxsize=2**18)
def _hash(letters: str) -> int:
    value = 0
    for letter in letters:
        value = (value * _BASE + ord(letter) + 1) % _MODULUS
    return value


def hash_words(line: str) -> list[int]:
    return [_hash(word) for word in line.split()]


def spelling_of(pieces: Sequence[str]) -> Spelling:
    """The table for tokens that write these pieces of text. A space may only come first."""
    letters = [piece.removeprefix(" ") for piece in pieces]

    def unsigned(values: Iterable[int]) -> np.ndarray:
        return np.fromiter(values, np.uint32)

    return Spelling(
        value=unsigned(map(_hash, letters)),
        shift=unsigned(pow(_BASE, len(text), _MODULUS) for text in letters),
        opens_word=np.array([piece.startswith(" ") for piece in pieces]),
        has_letters=np.array([text != "" for text in letters]),
    )
