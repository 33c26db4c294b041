"""Scoring weights on held-out data."""

import numpy as np

from seqmix.data.parallel import Parallel
from seqmix.protocol import Params
from seqmix.scoring import score
from seqmix.scoring.statistics import sentence_statistics
from seqmix.store import Evidence, Example
from seqmix.store.files import Record
from seqmix.training.experiment import Experiment
from seqmix.words import split_words

EXAMPLES = 50


def evaluate(
    experiment: Experiment, params: Params, split: str, beam: int = 1
) -> tuple[list[str], Record]:
    """Outputs, and their score and length against the references as they stand in the file."""
    held_out, settings = experiment.corpus.held_out[split], experiment.config.evaluation
    sources, references = held_out
    outputs = experiment.translator(params).translate(sources, beam, settings.alpha)
    scored = score(
        outputs, references, experiment.metric, settings.tokenize, settings.words, sources
    )
    words, reference_words = (
        sum(len(split_words(line, experiment.words)) for line in lines) / len(lines)
        for lines in (outputs, held_out.targets)
    )
    return outputs, scored._asdict() | {"length_ratio": words / (reference_words or 1)}


def evidence(experiment: Experiment, outputs: list[str], split: str) -> Evidence:
    held_out, settings = experiment.corpus.held_out[split], experiment.config.evaluation
    sources, references = held_out
    formula, (statistics,) = sentence_statistics(
        [outputs], references, experiment.metric, settings.tokenize, settings.words, sources
    )
    shown = range(min(EXAMPLES, len(outputs)) if split == "valid" else 0)
    return Evidence(formula, statistics, [example(held_out, line) for line in shown])


def example(split: Parallel, line: int) -> Example:
    source = f"row {line + 1}" if isinstance(split.sources, np.ndarray) else split.sources[line]
    return Example(source, next(iter(split.select([line]).targets), ""))
