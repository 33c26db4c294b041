"""Paired tests of whether a system's corpus score differs from a baseline's by more than chance."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from seqmix.errors import SeqmixError
from seqmix.metrics import name_of
from seqmix.scoring.corpus import Score, check_sets, signature
from seqmix.scoring.statistics import sentence_statistics
from seqmix.words import Words

Test = Literal["randomisation", "bootstrap"]
# From sums of sentence statistics, [trial, statistic], to a corpus score for each trial.
FromTotals = Callable[[np.ndarray], np.ndarray]

TRIALS, MAX_TRIALS = 10_000, 1_000_000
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
    trials: int = TRIALS,
    seed: int = 0,
) -> list[Comparison]:
    """Test each system against the baseline. A tie counts against it, so a copy gets p = 1."""
    if test not in _TESTS or not 1 <= trials <= MAX_TRIALS or seed < 0:
        raise SeqmixError(
            f"Give a test of {' or '.join(_TESTS)}, from 1 to {MAX_TRIALS:,} trials, and a seed "
            "of 0 or more."
        )
    check_sets(baseline, references)
    signed = signature(references, metric, tokenize, words)
    if any(isinstance(text, str) or len(text) != len(baseline) for text in systems):
        raise SeqmixError("Give a list of systems, each with as many outputs as the baseline.")
    texts = (baseline, *systems)
    from_totals, (first, *others) = sentence_statistics(texts, references, metric, tokenize, words)
    p_values = [p_value(first, other, from_totals, test, trials, seed) for other in others]
    start, *values = from_totals(np.array([x.sum(0) for x in (first, *others)])).tolist()
    return [
        Comparison(Score(name_of(metric), value, signed), value - start, p, corrected)
        for value, p, corrected in zip(values, p_values, holm(p_values), strict=True)
    ]


def p_value(
    a: np.ndarray, b: np.ndarray, from_totals: FromTotals, test: Test, trials: int, seed: int
) -> float:
    """For two systems' statistics, [sentence, statistic]."""
    observed = np.subtract(*from_totals(np.stack([b.sum(0), a.sum(0)])))
    rng = np.random.default_rng(seed)
    totals = (_TESTS[test](a, b, rng, count) for count in chunks(trials, len(a)))
    differences = np.concatenate([from_totals(y) - from_totals(x) for x, y in totals])
    return share_as_far(differences - observed if test == "bootstrap" else differences, observed)


def chunks(trials: int, sentences: int) -> Iterator[int]:
    """How many trials to make at a time, so that memory stays small."""
    size = max(_DRAWS_AT_ONCE // sentences, 1)
    return (min(size, trials - start) for start in range(0, trials, size))


def times_drawn(sentences: int, rng: np.random.Generator, trials: int) -> np.ndarray:
    """How often each sentence comes up in each trial's draw with replacement."""
    draws = rng.integers(sentences, size=(trials, sentences))
    return np.array([np.bincount(row, minlength=sentences) for row in draws], float)


def share_as_far(by_chance: np.ndarray, observed: float) -> float:
    """A two-sided p-value. Ties count, and so does the observed case, as one more trial."""
    return (int((abs(by_chance) >= abs(observed) - _TIE).sum()) + 1) / (len(by_chance) + 1)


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
    """The paired bootstrap: both are scored on one draw of the sentences."""
    times = times_drawn(len(a), rng, count)
    return times @ a, times @ b


_TESTS = {"randomisation": _swap, "bootstrap": _resample}
