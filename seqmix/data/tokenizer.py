"""Word and character vocabularies."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from seqmix.data.hashing import hash_words, spelling_of
from seqmix.data.ragged import Ragged
from seqmix.tokens import END, UNKNOWN, Spelling
from seqmix.words import UNKNOWN_LETTER, Words

FIRST_ORDINARY = 2  # after END and UNKNOWN, which no text can spell


def split_symbols(line: str, kind: str | None) -> Sequence[str]:
    words = line.split()
    return " ".join(words) if kind == "char" else words


@dataclass(frozen=True)
class Tokenizer:
    """Turns a line into token ids and back. Any run of white space counts as one space."""

    kind: str
    symbols: Sequence[str]

    def __len__(self) -> int:
        return FIRST_ORDINARY + len(self.symbols)

    def encode(self, line: str) -> list[int]:
        """The line's tokens, then END."""
        ids = self._ids
        return [*(ids.get(symbol, UNKNOWN) for symbol in split_symbols(line, self.kind)), END]

    def rows(self, lines: Iterable[str]) -> Ragged:
        return Ragged(map(self.encode, lines))

    def decode(self, ids: Iterable[int], unknown: str = "<unk>") -> str:
        text = "".join(self._pieces[token] for token in ids)
        return " ".join(text.replace(UNKNOWN_LETTER, unknown).split())

    def spelling(self, words: Words = "spaces") -> Spelling:
        return spelling_of(self._pieces, words)

    def _written(self, symbol: str) -> str:
        return f" {symbol}" if self.kind == "word" else symbol

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {symbol: token for token, symbol in enumerate(self.symbols, FIRST_ORDINARY)}

    @cached_property
    def _pieces(self) -> list[str]:
        """The text that each token writes."""
        return ["", *map(self._written, (UNKNOWN_LETTER, *self.symbols))]


def count_symbols(lines: Iterable[str], kind: str, min_count: int, max_size: int) -> Tokenizer:
    counts = Counter(symbol for line in lines for symbol in split_symbols(line, kind))
    common = counts.most_common(max_size - FIRST_ORDINARY)
    return Tokenizer(kind, [symbol for symbol, count in common if count >= min_count])


def word_rows(lines: Iterable[str], words: Words) -> Ragged:
    """The hashes of each line's words, which is how a reward sees text."""
    return Ragged((hash_words(line, words) for line in lines), "uint32")
