"""Splits from files and from memory: text or features, with one reference or several."""

import numpy as np
import pytest

from seqmix import SeqmixError
from seqmix.config.data import DataConfig, TokenizerConfig
from seqmix.data.corpus import read_corpus
from seqmix.data.examples import Examples
from seqmix.data.hashing import hash_words
from seqmix.data.parallel import read_split
from seqmix.data.ragged import FILLER
from seqmix.data.tokenizers import Tokenizers
from seqmix.scoring.sentences import sentence_scores

WORDS = TokenizerConfig(kind="word", min_count=1, max_size=99)


def read(source, target):
    return read_split(DataConfig(train={"source": source, "target": target}).train, "data.train")


def write(path, text):
    path.write_text(text, "utf-8")
    return path


def test_lists_of_strings_equal_files(tmp_path):
    files = [
        write(tmp_path / name, text)
        for name, text in [("s", "ä b\nc"), ("1", "x\ny z"), ("2", "w\n\n")]
    ]
    in_memory = read(("a\u0308\nb", "c"), [["x", "w"], "y z"])
    assert in_memory == read(files[0], files[1:]) == (["ä b", "c"], [["x", "y z"], ["w", ""]])
    assert read(np.array(["ä b", "c"]), np.array(["x", "y z"])) == read(files[0], files[1:2])


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (["a", "b"], ["x"], "has 2 sources and 1 targets"),
        ([], [], "at least one"),
        (["a", None], ["x", "y"], "source must be a list of strings, but item 1 is a NoneType"),
        (["a", "b"], ["x", float("nan")], "target must be a list of strings, but item 1 is a"),
        (["a", "b"], "xy", "the source is in memory"),
        (["a", "b"], {"x", "y"}, "the source is in memory"),
        (["a", "b\ud800"], ["x", "y"], "item 1: .* lone surrogate"),
        ([__file__], [__file__], "not names of files"),
        ([["a", "b"], ["c"]], ["x", "y"], "source must be a list of strings, but item 0 is a list"),
        (["a", "b"], [["x", "y"], ["z"]], "looks like lists of tokens"),
        (np.zeros((1, 0)), ["x"], "expected numbers of shape"),
        ([[1.0, 2.0], [3.0]], ["x", "y"], "must have one shape"),
        (np.array([[1.0], [np.nan]]), ["x", "y"], "row 2: a feature is NaN"),
        (np.zeros((1, 99, 99, 1)), ["x"], "may have 4,096 cells"),
    ],
)
def test_mistakes_in_memory_are_named(source, target, message):
    with pytest.raises(SeqmixError, match=message):
        read(source, target)


def test_feature_files_are_checked(tmp_path):
    path, names = tmp_path / "x.npy", write(tmp_path / "names", "a\nb\n\n")
    np.save(path, np.asfortranarray(np.arange(12, dtype=">i2").reshape(2, 2, 3)))
    assert read(path, names).sources[1].tolist() == [[6, 7, 8], [9, 10, 11]]
    for array, message in [
        (np.zeros((1, 3)), "each of the 1 examples"),
        ([None], "cannot be read"),
    ]:
        np.save(path, array)
        with pytest.raises(SeqmixError, match=message):
            read(path, names)
    with pytest.raises(SeqmixError, match=r"cannot be read as a \.npy"):
        read(write(path, "text"), names)


def test_features_are_standardised_by_the_training_set():
    grids = np.random.default_rng(0).integers(0, 256, (50, 2, 3, 4), np.uint8)
    tokenizers = Tokenizers.learn(read(grids, ["a"] * 50), WORDS)
    vectors, lengths = tokenizers.source_rows(grids, "x").pad(np.r_[:50, FILLER], 6)
    assert vectors.shape == (51, 6, 4) and lengths.tolist() == [6] * 50 + [0]
    np.testing.assert_allclose(
        [*vectors[:50].mean((0, 1)), vectors[:50].std()], [0] * 4 + [1], atol=1e-5
    )
    with pytest.raises(SeqmixError, match=r"shape \[2, 3, 4\] for each example, not \[24\]"):
        tokenizers.source_rows(grids.reshape(50, -1), "x")


def test_each_reference_is_a_target_and_is_judged_against_all():
    split = {"source": ["a", "b", "c"], "target": [["x", "y y"], ["", "z"], ["z " * 9, ""]]}
    corpus = read_corpus(DataConfig(train=split, valid=split, max_length=5))
    assert (corpus.train.sources, corpus.empty, corpus.too_long) == (["a", "b"], 0, 1)
    tokenizers = Tokenizers.learn(corpus.train, WORDS)
    examples, indices = Examples(corpus.train, tokenizers, "spaces", 5), np.r_[:3, FILLER]
    source, target, references, _ = examples.pad(indices, examples.shape(4, indices[:3]))
    assert [*map(tokenizers.source.decode, source.ids)] == ["a", "a", "b", ""]
    assert [*map(tokenizers.target.decode, target.ids)] == ["x", "y y", "z", ""]
    assert references.lengths.tolist() == [[1, 2], [1, 2], [0, 1], [0, 0]]
    assert references.ids[references.mask].tolist() == hash_words("x y y x y y z")


def test_if_one_split_has_several_references_a_function_gets_lists_for_all():
    train, valid = ({"source": ["a"], "target": [x]} for x in ("x", ["x", "y"]))
    seen, corpus = [], read_corpus(DataConfig(train=train, valid=valid))
    sentence_scores(lambda *x: seen.append(x[1]) or [0], ["x"], corpus.train.references, None)
    assert seen == [[["x"]]]


def test_the_length_limit_counts_subwords():
    split = read(["a b", "a qwertyuiop"], ["x", "y"])
    tokenizers = Tokenizers.learn(split, TokenizerConfig(kind="sentencepiece", max_size=15))
    examples = Examples(split, tokenizers, "spaces", 5)
    assert (len(examples), examples.too_long) == (1, 1)
