import math

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from seqmix.data.hashing import hash_words, spelling_of
from seqmix.data.tokenizer import Tokenizer
from seqmix.rewards import sentence_bleu, spell_words
from tests.toy import rows_of, scribble

ORACLE = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)
WORDS = ["a", "b", "ab", "ba", "ß", "."]
TOKENIZERS = [Tokenizer("word", WORDS), Tokenizer("char", list("ab ß."))]


def sentences(words):
    return st.lists(st.sampled_from(words), max_size=14).map(" ".join)


@jax.jit
def device_bleu(tokens, spelling, reference, padding):
    return sentence_bleu(spell_words(tokens, spelling), reference, padding)[0]


def reward(ids, spelling, reference, padding=0.0):
    hashes = scribble(rows_of([[*hash_words(reference), 0]], 16, dtype=np.uint32))
    hashes = hashes._replace(lengths=hashes.lengths - 1)
    return float(device_bleu(scribble(rows_of([ids], 48)), spelling, hashes, padding))


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=["word", "char"])
@given(output=sentences(WORDS), reference=sentences([*WORDS, "unseen"]))
def test_equals_sacrebleu(tokenizer, output, reference):
    expected = ORACLE.sentence_score(output, [reference]).score / 100
    actual = reward(tokenizer.encode(output), tokenizer.spelling(), reference)
    assert actual == pytest.approx(expected, abs=1e-5)


@given(output=sentences(WORDS[:2]), reference=sentences(WORDS[:2]))
def test_clips_repeated_ngrams_as_sacrebleu_does(output, reference):
    expected = ORACLE.sentence_score(output, [reference]).score / 100
    actual = reward(TOKENIZERS[0].encode(output), TOKENIZERS[0].spelling(), reference)
    assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=["word", "char"])
def test_unknown_words_earn_nothing(tokenizer):
    for reference in ("x y z", "<unk> <unk> <unk>"):
        assert reward(tokenizer.encode("x y z"), tokenizer.spelling(), reference) == 0


def test_two_segmentations_of_one_string_get_one_reward():
    pieces = ["", " the", " t", "he", " ", "cat", " ca", "t", " sat"]
    whole, split, spaced = [1, 6, 7, 8, 0], [2, 3, 4, 5, 8, 0], [4, 4, 7, 3, 4, 6, 7, 8, 4, 0]
    expected = ORACLE.sentence_score("the cat sat", ["the cat sat down"]).score / 100
    for ids in (whole, split, spaced):
        assert reward(ids, spelling_of(pieces), "the cat sat down") == pytest.approx(expected)


def test_reference_padding_lengthens_the_reference_in_the_brevity_penalty():
    ids, spelling = TOKENIZERS[0].encode("a b ab ba"), TOKENIZERS[0].spelling()
    assert reward(ids, spelling, "a b ab ba", 1.0) == pytest.approx(math.exp(1 - 5 / 4))
    assert reward(ids, spelling, "a b ab", 1.0) == reward(ids, spelling, "a b ab")
