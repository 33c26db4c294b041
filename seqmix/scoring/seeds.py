"""The difference between two ways to train, when both the seeds and the sentences are samples."""

from typing import NamedTuple

import numpy as np

from seqmix.scoring.significance import TRIALS, FromTotals, chunks, share_as_far, times_drawn

LEVEL = 0.95


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float  # two-sided, and below 1 - LEVEL just where the interval leaves 0 out


def difference(
    a: np.ndarray,
    b: np.ndarray,
    from_totals: FromTotals,
    is_paired: bool,
    trials: int = TRIALS,
    seed: int = 0,
) -> Difference:
    """The mean score of `b` less that of `a`, from statistics of [seed, sentence, statistic].

    Each trial resamples the sentences, alike for all runs, and the seeds. With `is_paired`, the two
    have the same seeds in the same order, and a seed is drawn for both.
    """
    rng, runs = np.random.default_rng(seed), np.concatenate([a, b])
    scores, sentences = from_totals(runs.sum(1)), runs.shape[1]
    draws = (times_drawn(sentences, rng, count) for count in chunks(trials, sentences))
    shifts = np.concatenate([from_totals(times @ runs).T for times in draws]) - scores

    (scores_a, scores_b), (shifts_a, shifts_b) = (
        np.split(x, [len(a)], -1) for x in (scores, shifts)
    )
    if is_paired:
        errors = _errors_of_mean(scores_b - scores_a, shifts_b - shifts_a, rng)
    else:
        errors = _errors_of_mean(scores_b, shifts_b, rng) - _errors_of_mean(scores_a, shifts_a, rng)
    mean, margin = float(scores_b.mean() - scores_a.mean()), float(np.quantile(abs(errors), LEVEL))
    return Difference(mean, mean - margin, mean + margin, share_as_far(errors, mean))


def _errors_of_mean(values: np.ndarray, shifts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each trial, how far the mean over the seeds moves.

    `shifts`, [trial, seed], is how far the trial's sentences move each seed's value. A plain
    bootstrap of a few seeds would take their spread for the true one, and reject far too often.
    So each trial draws a spread that could have given theirs, as Student's t does.
    """
    trials, seeds = shifts.shape
    if seeds == 1 or not np.ptp(values):
        return shifts.mean(1)
    variances = values.var(ddof=1) * (seeds - 1) / rng.chisquare(seeds - 1, trials)
    # Part of the seeds' spread is each one's luck with these sentences, which the shifts hold.
    variances = np.maximum(variances - shifts.var(1, ddof=1).mean(), 0)
    resampled = rng.choice((values - values.mean()) / values.std(), (trials, seeds)).mean(1)
    return shifts.mean(1) + np.sqrt(variances) * resampled
