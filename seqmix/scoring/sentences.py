"""A score for each output, in 0..1 unless it comes from a user's function."""

import copy
import math
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein
from sacrebleu.metrics import CHRF

from seqmix.errors import SeqmixError
from seqmix.metrics import ROUGES, RewardFunction, Term, name_of
from seqmix.words import Words, split_words

_ONE_AT_A_TIME = threading.RLock()  # a sweep has threads, and a user's function need not know


def sentence_scores(
    term: Term,
    outputs: Sequence[str],
    references: Sequence[Sequence[str]],
    sources: Any,
    words: Words = "spaces",
) -> np.ndarray:
    """Each set of `references` has a line for each output. A blank line is absent."""
    present = [[line for line in lines if line.strip()] for lines in zip(*references, strict=True)]
    if callable(term):
        given = present if len(references) > 1 else list(references[0])
        return _call(term, list(outputs), given, sources)
    pairs = zip(outputs, present, strict=True)
    if term == "chrf":
        chrf = CHRF()
        return np.array([chrf.sentence_score(y, refs or [""]).score / 100 for y, refs in pairs])
    return np.array([_best_match(term, output, lines, words) for output, lines in pairs])


def _best_match(name: str, output: str, references: list[str], words: Words) -> float:
    ours, *theirs = (split_words(line, words) for line in (output, *references))
    return max((_match(name, ours, reference) for reference in theirs if reference), default=0.0)


def _match(name: str, output: list[str], reference: list[str]) -> float:
    if name == "edit":
        return Levenshtein.normalized_similarity(output, reference)
    order, is_recall = ROUGES[name]
    if order is None:
        common, totals = LCSseq.similarity(output, reference), (len(output), len(reference))
    else:
        ours, theirs = (_ngrams(text, order) for text in (output, reference))
        common, totals = (ours & theirs).total(), (ours.total(), theirs.total())
    return common / max(totals[1] if is_recall else sum(totals) / 2, 1)


def _ngrams(words: list[str], order: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(words[start:] for start in range(order)), strict=False))


def _call(
    function: RewardFunction, outputs: list[str], references: list[Any], sources: Any
) -> np.ndarray:
    """A missing or NaN value must not pass for a low one. The function gets copies to spoil."""
    with _ONE_AT_A_TIME:
        result = function(*map(copy.copy, (outputs, references, sources)))
        name, values = name_of(function), list(result) if np.iterable(result) else None
    if values is None or len(values) != len(outputs):
        given = repr(result) if values is None else f"{len(values)} values"
        raise SeqmixError(
            f"{name} must return a number for each output, but gave {given} for {len(outputs)}."
        )
    for value, output, reference in zip(values, outputs, references, strict=True):
        if not _is_float32(value):
            raise SeqmixError(
                f"{name} gave {value!r} for the output {output!r} with the reference "
                f"{reference!r}. It must be a finite number."
            )
    return np.array([float(value) for value in values])


def _is_float32(value: Any) -> bool:
    try:
        return math.fabs(value) <= float(np.finfo(np.float32).max)
    except TypeError:
        return False
