import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqmix.scoring import score
from seqmix.scoring.statistics import sentence_statistics

LINE = st.lists(st.sampled_from(["a", "b", "cd", "e."]), max_size=9).map(" ".join)
METRICS = ["bleu", "chrf", "rougeL", {"chrf": 0.5, "edit": 2.0, "bleu": -1.0}]


@given(st.lists(st.tuples(LINE, LINE, LINE), min_size=1, max_size=4), st.sampled_from(METRICS))
def test_the_sums_give_sacrebleus_corpus_score(rows, metric):
    outputs, *references = zip(*rows, strict=True)
    formula, (statistics,) = sentence_statistics([outputs], references, metric, "13a", None)
    assert formula(statistics.sum(0)) == pytest.approx(score(outputs, references, metric).score)
