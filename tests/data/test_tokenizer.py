import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqmix.data.tokenizer import Tokenizer
from seqmix.tokens import END, UNKNOWN


@pytest.mark.parametrize("kind", ["word", "char"])
@given(line=st.text(st.sampled_from("ab <>\t\u2028\x85\f\r\xa0犬")) | st.text())
def test_text_survives_a_round_trip_up_to_white_space(kind, line):
    tokenizer = Tokenizer.train([line], kind, min_count=1, max_size=1000)
    assert tokenizer.decode(tokenizer.encode(line)) == " ".join(line.split())


def test_rare_words_are_unknown():
    tokenizer = Tokenizer.train(["a b a c", "c c d"], "word", min_count=2, max_size=100)
    assert tokenizer.symbols == ["c", "a"]
    assert tokenizer.encode("a b c") == [3, UNKNOWN, 2, END]
    assert tokenizer.decode([3, UNKNOWN, END]) == "a <unk>"
    assert len(Tokenizer.train(["a b a c"], "word", min_count=1, max_size=3)) == 3


def test_text_that_spells_a_special_token_is_only_text():
    tokenizer = Tokenizer.train(["<unk> </s>"], "word", min_count=1, max_size=100)
    assert tokenizer.encode("<unk> </s>") == [2, 3, END]
