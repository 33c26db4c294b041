import random
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqmix
from seqmix import SeqmixError
from seqmix.data.lines import read_lines
from seqmix.inference import OutputLimit


@pytest.fixture(scope="module")
def sources(data):
    return read_lines(Path(data["valid"]["source"]))


@pytest.mark.parametrize("beam", [1, 3])
def test_an_output_is_the_same_alone_shuffled_and_among_odd_lines(trained, sources, beam):
    expected = dict(zip(sources, trained.translate(sources, beam), strict=True))
    assert len(set(expected.values())) > 20
    assert trained.translate(sources[:1], beam) == [expected[sources[0]]]

    lines = [*sources, *sources, "", " \t", "der hund " * 700, "völlig unbekannte wörter"]
    random.Random(0).shuffle(lines)
    for line, output in zip(lines, trained.translate(lines, beam), strict=True):
        assert output == expected.get(line, output)
        assert (output == "") == (not line.strip())


def test_decomposed_accents_give_the_same_output(trained, sources):
    decomposed = [unicodedata.normalize("NFD", line) for line in sources]
    assert trained.translate(decomposed) == trained.translate(sources)


def test_a_moved_folder_gives_the_outputs_that_each_stage_stored(trained, sources, tmp_path):
    moved = shutil.copytree(trained.path, tmp_path / "moved")
    for stage in (0, 1):
        stored = read_lines(moved / f"stages/{stage}/valid.txt")
        assert seqmix.load(moved, stage).translate(sources) == stored


def test_mistakes_are_refused(trained, tmp_path):
    assert trained.translate([]) == []
    for arguments, message in [
        (("ein hund",), "list of strings"),
        ((["a"], 0), "beam must be"),
        ((["a"], 10**9), "beam must be"),
        ((["a"], 2, -1), "alpha must be"),
        ((["a", "a " * 100_001],), "Line 2 has over 100,000 tokens"),
    ]:
        with pytest.raises(SeqmixError, match=message):
            trained.translate(*arguments)
    with pytest.raises(SeqmixError, match="not a run folder"):
        seqmix.load(tmp_path)
    with pytest.raises(SeqmixError, match="not for 2"):
        seqmix.load(trained.path, stage=2)


@given(st.lists(st.tuples(st.integers(2, 250), st.integers(2, 250)), min_size=1))
def test_every_training_target_fits_the_output_limit(lengths):
    sources, targets = np.transpose(lengths)
    assert (OutputLimit.fit(sources, targets)(sources) >= targets).all()
