"""Word hashes. They are polynomial, so a word's hash follows from those of its pieces."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from seqmix.tokens import Spelling
from seqmix.words import Words, mark_boundaries, split_words

_BASE = 0x2C9277B5
_MODULUS = 2**32

_PART = re.compile(r"\s*\S+|\s+")


@lru_cache(maxsize=2**18)
def _hash(letters: str) -> int:
    value = 0
    for letter in letters:
        value = (value * _BASE + ord(letter) + 1) % _MODULUS
    return value


def hash_words(line: str, words: Words = "spaces") -> list[int]:
    return [_hash(word) for word in split_words(line, words)]


def spelling_of(pieces: Sequence[str], words: Words) -> Spelling:
    """The table for tokens that write these pieces of text."""
    parts = [_PART.findall(mark_boundaries(piece, words)) for piece in pieces]
    shape = len(pieces), max(map(len, parts))
    table = Spelling(
        np.zeros(shape, np.uint32), np.ones(shape, np.uint32), *np.zeros((2, *shape), bool)
    )
    for token, its_parts in enumerate(parts):
        for place, part in enumerate(its_parts):
            letters = part.lstrip()
            table.value[token, place] = _hash(letters)
            table.shift[token, place] = pow(_BASE, len(letters), _MODULUS)
            table.opens_word[token, place] = letters != part
            table.has_letters[token, place] = letters != ""
    return table
