import numpy as np
import pytest
from sacrebleu.metrics import CHRF

from seqmix import SeqmixError
from seqmix.scoring import score
from seqmix.scoring.sentences import sentence_scores

OUTPUTS, SOURCES = ["The cat, sat.", "go"], ["s", "t"]
REFERENCES = [["the cat sat down", "run"], ["", "go on"]]


def test_chrf_equals_sacrebleu():
    pairs = zip(OUTPUTS, (["the cat sat down"], ["run", "go on"]), strict=True)
    expected = [CHRF().sentence_score(*pair).score / 100 for pair in pairs]
    assert sentence_scores("chrf", OUTPUTS, REFERENCES, None).tolist() == expected


@pytest.mark.parametrize(
    ("options", "words", "by_hand"),
    [
        ({}, "alphanumeric", 3 / 4),
        ({"tokenize": "none"}, "spaces", 0),
        ({"words": "punctuation"}, "punctuation", 2 / 4),
    ],
)
def test_rouge_is_a_mean_over_sentences_and_says_how_it_split_them(options, words, by_hand):
    result = score(OUTPUTS, REFERENCES, "rouge1_recall", **options)
    assert result == ("rouge1_recall", 100 * (by_hand + 1 / 2) / 2, f"nrefs:2|words:{words}")


def test_a_function_gets_strings_or_lists_of_references_and_can_be_a_term_of_a_sum():
    seen = []

    def spoiling(outputs, references, sources):
        seen.append((outputs.copy(), references.copy(), sources.copy()))
        outputs.clear(), sources.clear()
        return np.array([True, False])

    result = score(OUTPUTS, REFERENCES, {spoiling: 0.5, "chrf": 2}, sources=SOURCES)
    assert result.metric == "0.5 spoiling + 2 chrf"
    assert result.score == 0.5 * 50 + 2 * score(OUTPUTS, REFERENCES, "chrf").score
    score(OUTPUTS, REFERENCES[:1], spoiling, sources=SOURCES)
    several = [["the cat sat down"], ["run", "go on"]]
    assert seen == [(OUTPUTS, several, SOURCES), (OUTPUTS, REFERENCES[0], SOURCES)]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([1, float("nan")], "gave nan for the output 'go' with the reference 'run'"),
        ([1, None], "gave None for the output 'go'"),
        ([1, 1e300], "gave 1e\\+300 for the output 'go'"),
        (["1", "0"], "gave '1' for the output 'The cat, sat.'"),
        ([1], "gave 1 values for 2"),
        (0.5, "gave 0.5 for 2"),
        (None, "gave None for 2"),
    ],
)
def test_a_missing_or_nan_reward_is_an_error_that_names_the_example(result, message):
    with pytest.raises(SeqmixError, match=message):
        sentence_scores(lambda *_: result, OUTPUTS, REFERENCES[:1], SOURCES)
