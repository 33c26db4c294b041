import pytest

from seqmix import SeqmixError
from seqmix.config.data import DataConfig
from seqmix.data.corpus import read_corpus
from seqmix.data.grammar import generate


def corpus_of(folder, pairs, **settings):
    files = {"source": folder / "de", "target": folder / "en"}
    for path, lines in zip(files.values(), zip(*pairs, strict=True), strict=True):
        path.write_text("\n".join(lines), "utf-8")
    return read_corpus(DataConfig(train=files, **settings))


def test_held_out_sources_are_never_trained_on(tmp_path):
    corpus = corpus_of(tmp_path, generate(200) * 2)
    valid = corpus.held_out["valid"]
    assert (len(corpus.train.sources), len(valid.sources)) == (380, 20)
    assert not set(valid.sources) & set(corpus.train.sources)
    assert set(zip(valid.sources, valid.targets, strict=True)) <= set(generate(200))


def test_a_copy_with_other_white_space_is_held_out_with_its_source(tmp_path):
    copies = [(source.replace(" ", "\xa0", 1) + " ", target) for source, target in generate(200)]
    clean, untidy = (corpus_of(tmp_path, generate(200) + x) for x in (generate(200), copies))
    assert untidy.held_out["valid"].targets == clean.held_out["valid"].targets


def test_unusable_pairs_are_dropped_and_counted(tmp_path):
    pairs = [("a", "x"), (" ", "x"), ("a b c d", "x"), ("b", "x y z w"), ("a b c", "y")]
    corpus = corpus_of(tmp_path, pairs, max_length=3)
    assert (corpus.empty, corpus.too_long) == (1, 2)
    assert sorted(corpus.train.sources + corpus.held_out["valid"].sources) == ["a", "a b c"]
    with pytest.raises(SeqmixError, match=r"data\.max_length"):
        corpus_of(tmp_path, pairs[1:4], max_length=3)


def test_the_grammar_gives_one_source_several_translations():
    translations = {}
    for seed in range(4):
        for source, target in generate(2000, seed):
            translations.setdefault(source, set()).add(target)
    assert sum(len(targets) > 1 for targets in translations.values()) > 50
    assert generate(50) == generate(50)
