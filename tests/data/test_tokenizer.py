import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqmix import SeqmixError
from seqmix.data.grammar import generate
from seqmix.data.subwords import learn_subwords, usual_size
from seqmix.data.tokenizer import count_symbols
from seqmix.data.tokenizers import Tokenizers
from seqmix.tokens import END, UNKNOWN

AWKWARD = [*"aB <>.\t\u2028\u2029\x85\f\r\xa0\x1e犬ﬁ▁▅⁇", "<unk>", "</s>", "<0x0A>"]


def learn(kind, lines):
    if kind == "sentencepiece":
        return learn_subwords(lines, usual_size(lines))
    return count_symbols(lines, kind, min_count=1, max_size=1000)


@pytest.mark.parametrize("kind", ["word", "char", "sentencepiece"])
@given(
    line=st.lists(st.sampled_from(AWKWARD)).map("".join)
    | st.text().map(lambda x: x.replace("\0", ""))
)
def test_text_survives_a_round_trip_up_to_white_space(kind, line):
    tokenizer = learn(kind, [line, "x"])
    *tokens, end = tokenizer.encode(line)
    assert end == END and not {END, UNKNOWN} & set(tokens)
    assert tokenizer.decode(tokens) == " ".join(line.split())


def test_rare_words_are_unknown():
    tokenizer = count_symbols(["a b a c", "c c d"], "word", min_count=2, max_size=100)
    assert tokenizer.symbols == ["c", "a"]
    assert tokenizer.encode("a b c") == [3, UNKNOWN, 2, END]
    assert tokenizer.decode([3, UNKNOWN, END]) == "a <unk>"
    assert len(count_symbols(["a b a c"], "word", min_count=1, max_size=3)) == 3


def test_subwords_spell_new_words_and_are_stored_whole(monkeypatch):
    lines = [source for source, _ in generate(300)]
    tokenizer = learn("sentencepiece", lines)
    assert tokenizer == learn("sentencepiece", lines)
    stored = json.loads(json.dumps(Tokenizers(tokenizer, tokenizer).stored()))
    again = Tokenizers.from_stored(stored).source
    assert len(again.encode("der hund läuft")) == 4
    assert again.decode(again.encode("hundekatzen laufen 犬")) == "hundekatzen laufen <unk>"
    monkeypatch.setattr("seqmix.data.subwords._LINES_AT_ONCE", 7)
    rows = again.rows(lines)
    assert [again.decode(rows[line]) for line in range(len(rows.lengths))] == lines
    with pytest.raises(SeqmixError, match="characters of the training text alone need"):
        learn_subwords(lines, 10)
