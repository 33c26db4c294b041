"""Paired tests of whether a system's corpus score differs from a baseline's by more than chance."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from seqmix.errors import SeqmixError
from seqmix.metrics import usual_words
from seqmix.scoring.corpus import Score, sacrebleu_scorer, score
from seqmix.scoring.sentences import sentence_scores
from seqmix.words import Words

Test = Literal["randomisation", "bootstrap"]
# From sums of sentence statistics, [trial, statistic], to a corpus score for each trial.
FromTotals = Callable[[np.ndarray], np.ndarray]

MAX_TRIALS = 1_000_000
_DRAWS_AT_ONCE = 2**21
_TIE = 1e-9  # differences that are equal but for rounding


class Comparison(NamedTuple):
    score: Score
    difference: float  # from the baseline
    p_value: float  # two-sided
    p_holm: float  # corrected for the number of systems


def compare(
    baseline: Sequence[str],
    systems: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    metric: str = "bleu",
    tokenize: str = "13a",
    words: Words | None = None,
    test: Test = "randomisation",
    trials: int = 10_000,
    seed: int = 0,
) -> list[Comparison]:
    """Test each system against the baseline. A tie counts against it, so a copy gets p = 1."""
    if test not in _TESTS or not 1 <= trials <= MAX_TRIALS or seed < 0:
        raise SeqmixError(
            f"Give a test of {' or '.join(_TESTS)}, from 1 to {MAX_TRIALS:,} trials, and a seed "
            "of 0 or more."
        )
    texts, words = (baseline, *systems), words or usual_words(metric, tokenize)
    base = score(baseline, references, metric, tokenize, words)
    if any(isinstance(text, str) or len(text) != len(baseline) for text in systems):
        raise SeqmixError("Give a list of systems, each with as many outputs as the baseline.")
    (first, *others), from_totals = _statistics(texts, references, metric, tokenize, words)
    p_values = [p_value(first, other, from_totals, test, trials, seed) for other in others]
    start, *values = from_totals(np.array([x.sum(0) for x in (first, *others)])).tolist()
    return [
        Comparison(base._replace(score=value), value - start, p, corrected)
        for value, p, corrected in zip(values, p_values, holm(p_values), strict=True)
    ]


def p_value(
    a: np.ndarray, b: np.ndarray, from_totals: FromTotals, test: Test, trials: int, seed: int
) -> float:
    """For two systems' statistics, [sentence, statistic]. The observed case counts as a trial."""
    observed = np.subtract(*from_totals(np.stack([b.sum(0), a.sum(0)])))
    rng, extreme = np.random.default_rng(seed), 0
    for count in _chunks(trials, max(_DRAWS_AT_ONCE // len(a), 1)):
        totals_a, totals_b = _TESTS[test](a, b, rng, count)
        differences = from_totals(totals_b) - from_totals(totals_a)
        by_chance = differences - observed if test == "bootstrap" else differences
        extreme += int((abs(by_chance) >= abs(observed) - _TIE).sum())
    return (extreme + 1) / (trials + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Rejecting where these are below a level keeps the chance of any false claim below it."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)].tolist()


def _swap(
    a: np.ndarray, b: np.ndarray, rng: np.random.Generator, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Approximate randomisation: a coin for each sentence swaps the two outputs."""
    moved = rng.integers(2, size=(count, len(a)), dtype=bool) @ (b - a)
    return a.sum(0) + moved, b.sum(0) - moved


def _resample(
    a: np.ndarray, b: np.ndarray, rng: np.random.Generator, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The paired bootstrap: both are scored on one draw of the sentences, with replacement."""
    draws = rng.integers(len(a), size=(count, len(a)))
    times = np.array([np.bincount(row, minlength=len(a)) for row in draws], float)
    return times @ a, times @ b


_TESTS = {"randomisation": _swap, "bootstrap": _resample}


def _chunks(total: int, size: int) -> Iterator[int]:
    return (min(size, total - start) for start in range(0, total, size))


def _statistics(
    texts: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    metric: str,
    tokenize: str,
    words: Words,
) -> tuple[list[np.ndarray], FromTotals]:
    if not (scorer := sacrebleu_scorer(metric, tokenize, references)):
        each = [sentence_scores(metric, text, references, None, words)[:, None] for text in texts]
        return each, lambda totals: 100 * totals[:, 0] / len(each[0])

    # sacrebleu's own tests use these two methods. It has no public way to the statistics.
    def from_totals(totals: np.ndarray) -> np.ndarray:
        rows = totals.astype(int).tolist()
        return np.array([scorer._compute_score_from_stats(row).score for row in rows])

    each = [np.array(scorer._extract_corpus_statistics(text, None), float) for text in texts]
    return each, from_totals
