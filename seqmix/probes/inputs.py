"""The sentences that a probe works on."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from seqmix.config.data import SplitConfig
from seqmix.config.section import explain
from seqmix.data.corpus import read_corpus
from seqmix.data.parallel import Parallel, read_split
from seqmix.errors import SeqmixError
from seqmix.inference import Run

Data = Mapping[str, Any] | None  # a split as in a config: its `source` and `target`


def read_sentences(run: Run, data: Data, default: str) -> Parallel:
    """`data`, or else the run's own split of this name."""
    if data is None:
        corpus = read_corpus(run.config.data)
        return {"train": corpus.train, **corpus.held_out}[default]
    try:
        return read_split(TypeAdapter(SplitConfig).validate_python(data), "data")
    except ValidationError as error:
        raise SeqmixError(f"data: {explain(error)}") from None
