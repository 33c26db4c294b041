import numpy as np
import pytest
from scipy import stats

from seqmix.scoring.seeds import difference
from seqmix.scoring.statistics import Formula

MEAN = Formula(["mean"], [0.01])


def runs(values):
    return np.stack([values, np.ones_like(values)], -1)


def null_arm(rng, seeds, by_seed, by_sentence, by_both, sentences=60):
    """No better than another on average, though it has its good seeds and good sentences."""
    shapes = (seeds, 1), (1, sentences), (seeds, sentences)
    spreads = by_seed, by_sentence, by_both
    return runs(sum(rng.normal(0, s, shape) for s, shape in zip(spreads, shapes, strict=True)))


@pytest.mark.parametrize(
    ("seeds", "spreads", "is_paired", "least"),
    [
        (2, (1, 1, 1), True, 0.02),
        (3, (1, 1, 1), True, 0.03),
        (5, (1, 1, 1), False, 0.02),
        (3, (0, 1, 0.1), True, 0.03),
        (3, (0, 0, 1), True, 0),  # three seeds cannot show that seeds do not matter
    ],
)
def test_under_the_null_about_one_test_in_twenty_rejects(seeds, spreads, is_paired, least):
    rng, rejected = np.random.default_rng(0), []
    for seed in range(600):
        a, b = (null_arm(rng, seeds, *spreads) for _ in "ab")
        rejected.append(difference(a, b, MEAN, is_paired, 199, seed).p_value <= 0.05)
    assert least <= np.mean(rejected) <= 0.08


def test_where_only_seeds_differ_the_interval_is_students():
    gains = np.random.default_rng(0).normal(1, 1, 8)
    result = difference(runs(np.zeros((8, 5))), runs(np.tile(gains[:, None], 5)), MEAN, True)
    expected = stats.ttest_1samp(gains, 0).confidence_interval()
    assert (result.low, result.high) == pytest.approx(expected, abs=0.04)


def test_with_one_seed_the_interval_is_that_of_the_sentences():
    gains = np.random.default_rng(0).normal(0.1, 1, (1, 400))
    result, expected = (
        difference(runs(0 * gains), runs(gains), MEAN, True),
        stats.ttest_1samp(gains[0], 0),
    )
    assert (result.low, result.high) == pytest.approx(expected.confidence_interval(), abs=0.004)
    assert result.p_value == pytest.approx(expected.pvalue, abs=0.02)


def test_identical_arms_get_one():
    a = null_arm(np.random.default_rng(0), 3, 1, 1, 1)
    assert difference(a, a, MEAN, True, 99) == (0, 0, 0, 1)
