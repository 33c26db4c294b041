"""Each reward, on the device and on the host, against an answer known another way."""

import math
from functools import cache
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU

from seqmix.data.tokenizer import Tokenizer, word_rows
from seqmix.metrics import ON_DEVICE, ROUGES
from seqmix.rewards import WeightedSum, sentence_bleu, spell_words
from seqmix.scoring.sentences import sentence_scores
from tests.toy import rows_of, scribble

SACREBLEU = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)
ROUGE_SCORE = RougeScorer(
    [f"rouge{order}" for order in "1234L"], tokenizer=SimpleNamespace(tokenize=str.split)
)
WORDS = ["a", "b", "ab", "ba", "ß", "."]
TOKENIZER = Tokenizer("word", WORDS)


@cache
def levenshtein(a, b):
    if not a or not b:
        return len(a) + len(b)
    shorter = levenshtein(a[1:], b), levenshtein(a, b[1:])
    return min(min(shorter) + 1, levenshtein(a[1:], b[1:]) + (a[0] != b[0]))


def oracles(output, references):
    references = [line for line in references if line] or [""]
    each = [ROUGE_SCORE.score(line, output) for line in references]
    best = ROUGE_SCORE.score_multi(references, output)
    ours, *theirs = (tuple(line.split()) for line in (output, *references))
    return {
        "bleu": SACREBLEU.sentence_score(output, references).score / 100,
        "edit": max(1 - levenshtein(ours, x) / max(len(ours), len(x)) if x else 0 for x in theirs),
        **{name: best[name].fmeasure for name in best},
        **{f"{name}_recall": max(scores[name].recall for scores in each) for name in best},
    }


@jax.jit
def every_reward(tokens, references, padding):
    words = spell_words(tokens, TOKENIZER.spelling())
    sums = {name: {name: 1.0} for name in ON_DEVICE} | {"sum": {"bleu": 0.7, "rougeL": -0.2}}
    return {name: WeightedSum(x, padding)(words, references)[0] for name, x in sums.items()}


def on_device(output, references, padding=0.0):
    places = np.arange(len(references))[None] if len(references) > 1 else np.zeros(1, int)
    hashes = scribble(word_rows(references, "spaces").pad(places, 16))
    tokens = scribble(rows_of([TOKENIZER.encode(output)], 20))
    return {name: float(x) for name, x in every_reward(tokens, hashes, padding).items()}


def sentences(words):
    return st.lists(st.sampled_from(words), max_size=14).map(" ".join)


@pytest.mark.parametrize("count", [1, 3], ids=["one reference", "three"])
@pytest.mark.parametrize("words", [WORDS, WORDS[:2]], ids=["varied", "repetitive"])
@given(data=st.data())
def test_rewards_equal_sacrebleu_and_rouge_score(words, count, data):
    output = data.draw(sentences(words))
    references = [data.draw(sentences([*words, *words, "unseen"])) for _ in range(count)]
    expected = oracles(output, references)
    weighted = {"sum": 0.7 * expected["bleu"] - 0.2 * expected["rougeL"]}
    assert on_device(output, references) == pytest.approx(expected | weighted, abs=1e-5)
    for name in (*ROUGES, "edit"):
        (on_host,) = sentence_scores(name, [output], [[line] for line in references], None)
        assert on_host == pytest.approx(expected[name], abs=1e-9)


def test_n_grams_are_counted_across_the_windows_of_a_long_text():
    rng, rows = np.random.default_rng(0), np.arange(200)
    texts = [[" ".join(rng.choice(WORDS[:3], rng.integers(1, 99))) for _ in rows] for _ in "ab"]
    arrays = [scribble(word_rows(lines, "spaces").pad(rows, 100)) for lines in texts]
    expected = [SACREBLEU.sentence_score(a, [b]).score / 100 for a, b in zip(*texts, strict=True)]
    np.testing.assert_allclose(jax.jit(sentence_bleu)(*arrays), expected, atol=1e-6)


@pytest.mark.parametrize("reference", ["x y z", "<unk> <unk> <unk>"])
def test_unknown_words_earn_nothing(reference):
    assert set(on_device("x y z", [reference]).values()) == {0}


def test_of_two_equally_close_references_the_shorter_sets_the_brevity_penalty():
    references = ["a b ab ba ß", "a b ab", "."]
    assert on_device("a b ab ba", references)["bleu"] == pytest.approx(1)


def test_reference_padding_lengthens_the_reference_in_the_brevity_penalty():
    assert on_device("a b ab ba", ["a b ab ba"], 1.0)["bleu"] == pytest.approx(math.exp(1 - 5 / 4))
    assert on_device("a b ab ba", ["a b ab"], 1.0) == on_device("a b ab ba", ["a b ab"])
