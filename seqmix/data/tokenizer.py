"""Word and character vocabularies."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

from seqmix.data.hashing import UNKNOWN_LETTER, spelling_of
from seqmix.tokens import END, UNKNOWN, Spelling

Kind = Literal["word", "char"]

_FIRST_ORDINARY = 2  # after END and UNKNOWN, which no text can spell


def split_symbols(line: str, kind: Kind) -> Sequence[str]:
    words = line.split()
    return words if kind == "word" else " ".join(words)


@dataclass(frozen=True)
class Tokenizer:
    """Turns a line into token ids and back. Any run of white space counts as one space."""

    kind: Kind
    symbols: Sequence[str]

    @classmethod
    def train(cls, lines: Iterable[str], kind: Kind, min_count: int, max_size: int) -> Self:
        counts = Counter(symbol for line in lines for symbol in split_symbols(line, kind))
        common = counts.most_common(max_size - _FIRST_ORDINARY)
        return cls(kind, [symbol for symbol, count in common if count >= min_count])

    def __len__(self) -> int:
        return _FIRST_ORDINARY + len(self.symbols)

    def encode(self, line: str) -> list[int]:
        """The line's tokens, then END."""
        ids = self._ids
        return [*(ids.get(symbol, UNKNOWN) for symbol in split_symbols(line, self.kind)), END]

    def decode(self, ids: Iterable[int]) -> str:
        text = "".join(self._pieces[token] for token in ids)
        return " ".join(text.replace(UNKNOWN_LETTER, "<unk>").split())

    def spelling(self) -> Spelling:
        return spelling_of(self._pieces)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {symbol: token for token, symbol in enumerate(self.symbols, _FIRST_ORDINARY)}

    @cached_property
    def _pieces(self) -> list[str]:
        """The text that each token writes."""
        space = " " if self.kind == "word" else ""
        return ["", *(space + symbol for symbol in (UNKNOWN_LETTER, *self.symbols))]


class Tokenizers(NamedTuple):
    source: Tokenizer
    target: Tokenizer
