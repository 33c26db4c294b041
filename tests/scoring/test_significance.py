import itertools

import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF

from seqmix import SeqmixError
from seqmix.scoring import compare
from seqmix.scoring.significance import holm, p_value

TESTS = ["randomisation", "bootstrap"]


def garbled(references, share, seed):
    rng = np.random.default_rng(seed)
    return [" ".join(x for x in line.split() if rng.random() > share) for line in references]


REFERENCES = [" ".join(np.random.default_rng(n).choice(list("abcdefgh"), 9)) for n in range(40)]


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("metric", ["bleu", "chrf", "rougeL"])
def test_a_copy_gets_one_and_a_far_better_system_the_least_p(metric, test):
    baseline = garbled(REFERENCES, 0.4, 0)
    copy, better = compare(
        baseline, [baseline, REFERENCES], [REFERENCES], metric, test=test, trials=199
    )
    assert (copy.difference, copy.p_value, copy.p_holm) == (0, 1, 1)
    assert (better.p_value, better.p_holm) == (1 / 200, 2 / 200)
    assert better.difference == pytest.approx(100 - copy.score.score)


@pytest.mark.parametrize(("metric", "oracle"), [("bleu", BLEU()), ("chrf", CHRF())])
def test_randomisation_equals_enumerating_every_swap(metric, oracle):
    references = REFERENCES[:6]
    a, b = garbled(references, 0.3, 1), garbled(references, 0.15, 2)
    b[0] = a[0]  # so that some swaps tie

    def gap(swaps):
        pairs = (pair[::-1] if swap else pair for *pair, swap in zip(a, b, swaps, strict=True))
        ours, theirs = (oracle.corpus_score(x, [references]) for x in zip(*pairs, strict=True))
        return abs(ours.score - theirs.score)

    gaps = np.array([gap(swaps) for swaps in itertools.product([0, 1], repeat=6)])
    exact = (gaps >= gaps[0]).mean()
    assert 0.05 < exact < 0.9
    assert compare(a, [b], [references], metric)[0].p_value == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("test", TESTS)
def test_under_the_null_one_test_in_twenty_rejects(test):
    def ratio(totals):
        return totals[:, 0] / totals[:, 1]

    rng, rejected = np.random.default_rng(0), []
    for seed in range(1000):
        lengths, ease = rng.integers(5, 30, 100), rng.uniform(0.2, 0.8, 100)
        a, b = (np.c_[rng.binomial(lengths, ease), lengths].astype(float) for _ in "ab")
        rejected.append(p_value(a, b, ratio, test, 199, seed) <= 0.05)
    assert np.mean(rejected) == pytest.approx(0.05, abs=0.02)


def test_holm_equals_a_case_worked_by_hand():
    assert holm([0.04, 0.005, 0.6, 0.03, 0.7]) == pytest.approx([0.12, 0.025, 1, 0.12, 1])


@pytest.mark.parametrize("options", [{"trials": 10**9}, {"test": "t"}, {"metric": "blue"}])
def test_mistakes_are_refused(options):
    with pytest.raises(SeqmixError):
        compare(REFERENCES, [REFERENCES], [REFERENCES], **options)
