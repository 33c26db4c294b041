"""SentencePiece vocabularies: raw cased text in, and the same text out."""

import base64
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import sentencepiece

from seqmix.data.ragged import Ragged
from seqmix.data.tokenizer import FIRST_ORDINARY, Tokenizer
from seqmix.errors import SeqmixError
from seqmix.tokens import END, UNKNOWN

# SentencePiece reserves two characters, and the names of its special tokens. White space other
# than the space itself never reaches it, so that is free to stand in for all four.
_UNESCAPE = str.maketrans("\u2581\u2028\u2029", " \u2581\u2585")
_END_NAME, _UNKNOWN_NAME = "\x1e", "\x1f"

_MOST_MERGES = 32_000
_LINES_AT_ONCE = 2**14


def _prepare(line: str) -> str:
    return " ".join(line.split()).replace("\u2581", "\u2028").replace("\u2585", "\u2029")


@dataclass(frozen=True)
class Subwords(Tokenizer):
    model: str = field(repr=False)  # SentencePiece's own file, in Base64

    def encode(self, line: str) -> list[int]:
        return next(self._encode_all([line]))

    def rows(self, lines: Iterable[str]) -> Ragged:
        return Ragged(self._encode_all(lines))

    def _encode_all(self, lines: Iterable[str]) -> Iterator[list[int]]:
        """Given a list, SentencePiece uses every core."""
        prepared = (_prepare(line).encode(errors="replace") for line in lines)
        while block := list(islice(prepared, _LINES_AT_ONCE)):
            yield from ([*ids, END] for ids in self._processor.encode(block))

    def _written(self, symbol: str) -> str:
        return symbol.translate(_UNESCAPE)

    @cached_property
    def _processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=base64.b64decode(self.model))


def _least_size(lines: Sequence[str]) -> int:
    """Every character has a token, so that all of the training text can be written."""
    letters = {letter for letter in set().union(*lines) if not letter.isspace()}
    return FIRST_ORDINARY + len({" ", *letters})


def usual_size(lines: Sequence[str]) -> int:
    """It grows as the root of the text, so that the pieces get both longer and better known."""
    characters = sum(len(_prepare(line)) for line in lines)
    return _least_size(lines) + min(round(3 * math.sqrt(characters)), _MOST_MERGES)


def learn_subwords(lines: Sequence[str], max_size: int) -> Subwords:
    if max_size < (least := _least_size(lines)):
        raise SeqmixError(
            f"data.tokenizer.max_size: the characters of the training text alone need {least}."
        )
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=map(_prepare, lines),
        model_writer=model,
        model_type="bpe",
        vocab_size=max_size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentence_length=2**30,
        eos_id=END,
        eos_piece=_END_NAME,
        unk_id=UNKNOWN,
        unk_piece=_UNKNOWN_NAME,
        bos_id=-1,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    symbols = [processor.id_to_piece(token) for token in range(FIRST_ORDINARY, len(processor))]
    return Subwords("sentencepiece", symbols, base64.b64encode(model.getvalue()).decode())
