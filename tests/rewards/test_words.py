from typing import get_args

import jax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.tokenize import tokenize
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from seqmix.data.hashing import hash_words, spelling_of
from seqmix.data.tokenizer import Tokenizer
from seqmix.rewards import spell_words
from seqmix.words import Words, split_words
from tests.toy import rows_of, scribble

PIECES = ["", " ", " the", " T", "he", "ß", ".", '."', " (a-b)", "'s", " U.S.", "犬。", "e\u0301"]
spell = jax.jit(spell_words)


def spelled(ids, spelling):
    words = spell(scribble(rows_of([ids], 12)), spelling)
    return words.ids[words.mask].tolist()


@pytest.mark.parametrize("words", get_args(Words))
@given(ids=st.lists(st.integers(0, len(PIECES) - 1), min_size=1, max_size=12))
def test_any_segmentation_spells_the_words_of_its_text(words, ids):
    text = "".join(PIECES[token] for token in ids)
    assert spelled(ids, spelling_of(PIECES, words)) == hash_words(text, words)


@pytest.mark.parametrize("words", get_args(Words))
def test_an_unknown_letter_spoils_its_word(words):
    tokenizer = Tokenizer("char", list("ab "))
    found = spelled(tokenizer.encode("a xb"), tokenizer.spelling(words))
    known = {x for text in ("a", "b", "xb", "<unk>b") for x in hash_words(text, words)}
    assert found[0] in known and found[1] not in known


@given(st.text(st.sampled_from("aB !\"#$%()*+,-./:;=?@[\\]^_`{|}~'")))
def test_away_from_digits_punctuation_splits_as_13a_does(text):
    assert split_words(text, "punctuation") == Tokenizer13a()(text).split()


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126)))
def test_on_ascii_alphanumeric_words_are_those_of_rouge_score(text):
    assert split_words(text, "alphanumeric") == tokenize(text, None)


def test_other_scripts_keep_their_words():
    assert split_words("„Größe“ हिन्दी, да", "alphanumeric") == ["grösse", "हिन्दी", "да"]
    assert split_words("„don’t“ 犬。", "punctuation") == ["„", "don’t", "“", "犬", "。"]
