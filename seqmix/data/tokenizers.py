"""A run's two tokenizers: learning them, and their form in a run folder."""

import json
from dataclasses import fields
from typing import Any, NamedTuple, Self

import numpy as np

from seqmix.config.code import digest
from seqmix.config.data import TokenizerConfig
from seqmix.data.features import FeatureRows, Scaler, check_features
from seqmix.data.lines import check_lines
from seqmix.data.parallel import Parallel
from seqmix.data.ragged import Ragged
from seqmix.data.subwords import Subwords, learn_subwords
from seqmix.data.tokenizer import Tokenizer, count_symbols
from seqmix.errors import SeqmixError
from seqmix.tokens import Source

MAX_VOCABULARY = 1_000_000

_CLASSES = {"word": Tokenizer, "char": Tokenizer, "sentencepiece": Subwords, "features": Scaler}


class Tokenizers(NamedTuple):
    source: Tokenizer | Scaler
    target: Tokenizer

    @classmethod
    def learn(cls, train: Parallel, config: TokenizerConfig) -> Self:
        def learn(lines: list[str]) -> Tokenizer:
            assert config.kind and config.max_size
            most = min(config.max_size, MAX_VOCABULARY + 1)
            if config.kind == "sentencepiece":
                tokenizer: Tokenizer = learn_subwords(lines, most)
            else:
                tokenizer = count_symbols(lines, config.kind, config.min_count or 1, most)
            if len(tokenizer) > MAX_VOCABULARY:
                raise SeqmixError(
                    f"A vocabulary may have {MAX_VOCABULARY:,} tokens, and this text gives more. "
                    "Lower data.tokenizer.max_size."
                )
            return tokenizer

        sources = train.sources
        source = Scaler.fit(sources) if isinstance(sources, np.ndarray) else learn(sources)
        return cls(source, learn(train.targets))

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        return cls(**{side: _CLASSES[x["kind"]](**x) for side, x in stored.items()})

    def stored(self) -> dict[str, Any]:
        return {
            side: {field.name: getattr(tokenizer, field.name) for field in fields(tokenizer)}
            for side, tokenizer in self._asdict().items()
        }

    def digest(self) -> str:
        return digest(json.dumps(self.stored()).encode())

    def source_rows(self, sources: Any, name: str) -> Ragged | FeatureRows:
        """The sources as numbers, if they are of the kind that the model reads."""
        if isinstance(self.source, Tokenizer):
            return self.source.rows(check_lines(sources, name))
        shape = list(self.source.shape)
        array = check_features(sources if len(sources) else np.zeros((0, *shape)), name)
        if list(array.shape[1:]) != shape:
            raise SeqmixError(
                f"{name}: the model reads features of shape {shape} for each example, not "
                f"{list(array.shape[1:])}."
            )
        return self.source.rows(array)

    def example_source(self) -> Source:
        """A batch of one, from which a model finds the shapes of its parameters."""
        blank = np.zeros((1, *self.source.shape)) if isinstance(self.source, Scaler) else [""]
        return self.source_rows(blank, "example").pad(np.zeros(1, int), 1)
