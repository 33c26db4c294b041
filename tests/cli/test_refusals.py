"""Bad input, and input past a limit, is refused with its place before anything compiles."""

import gzip
import io
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import yaml

from seqmix.cli import main


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("seqmix.training.fitting.train_together", Mock(side_effect=AssertionError))

    def train(files, *overrides):
        for name, content in ({"de": b"a b\nc d\n", "en": b"w x\ny z\n"} | files).items():
            Path(name).write_bytes(content) if type(content) is bytes else np.save(name, content)
        split = {"source": "de", "target": "en"}
        stages = [{"objective": {"kind": "xent"}}]
        data = {"train": split, "valid": dict(split), "tokenizer": {"min_count": 1}}
        Path("c.yaml").write_text(yaml.safe_dump({"data": data, "stages": stages}))
        assert main(["train", "c.yaml", "--out", "run", *overrides]) == 1
        assert not Path("run").exists()
        return capsys.readouterr().err.replace(f"{tmp_path}/", "")

    return train


FEATURES = "data.train.source=a.npy", "data.valid.source=b.npy"
np.save(stream := io.BytesIO(), np.ones((2, 3)))
NPY = stream.getvalue()
BAD_SUM = gzip.compress(NPY, 0).replace(b"\xf0?", b"\xf1?")
LONG = b"a " * 4001 + b"\nb\n"


@pytest.mark.parametrize(
    ("files", "overrides", "message"),
    [
        ({"de": b"a\n\xe4\n"}, [], "de, line 2: not UTF-8"),
        ({"de": b"a\nb\nc\n"}, [], "de has 3, en has 2"),
        ({"a.npz": b"PK\xff"}, ["data.train.source=a.npz"], "a.npz: seqmix does not read .npz"),
        ({"de": b""}, [], "de has 0"),
        ({"v": b"\n \n"}, ["data.valid.target=v"], "No text in data.valid.target, v"),
        ({"a": np.ones((2, 3)), "b": [[1, 1, 1], [1, np.nan, 1]]}, FEATURES, "b.npy, row 2: a fe"),
        ({"a": np.ones((2, 3)), "b": np.ones((2, 4))}, FEATURES, "b.npy: the model reads features"),
        ({"a": np.ones(2), "b": np.ones(2)}, FEATURES, "a.npy: expected numbers of shape"),
        ({"a.npy": NPY.replace(b"}", b" ")}, FEATURES, "a.npy cannot be read"),
        ({"a.npy.gz": BAD_SUM}, [FEATURES[0] + ".gz", FEATURES[1]], "CRC check failed"),
        ({"de": LONG}, ["model.kind=transformer"], "Line 1 has over 4,000 tokens, in data.valid"),
        ({"en": LONG}, ["model.kind=transformer", "data.max_length=9999"], "over 4,000 tokens"),
        ({}, ["model.width=1000000"], "too many to train in"),
        ({}, ["stages.0.steps=3000000000"], "steps: should be less than or equal to 2147483647"),
        ({}, ["stages.0.epochs=1e30"], "would take over 2,147,483,647 updates"),
        ({}, ["evaluation.beam=1001"], "less than or equal to 1000"),
    ],
)
def test_train_names_the_fault(refusal, files, overrides, message):
    assert message in refusal(files, *overrides)


def test_a_vocabulary_has_a_limit(refusal, monkeypatch):
    monkeypatch.setattr("seqmix.data.tokenizers.MAX_VOCABULARY", 5)
    assert "may have 5 tokens" in refusal({}, "data.tokenizer.max_size=1000000000")


def test_translate_needs_plain_text_and_passes_over_surplus_blank_lines(trained, tmp_path, capsys):
    for name, text in {"empty": "", "a.tsv": "a\tb\n", "de": "hund\n\n", "en": "dog"}.items():
        (tmp_path / name).write_text(text)
    for name, message in (("empty", "No text in"), ("a.tsv", "named as a table")):
        assert main(["translate", str(trained.path), str(tmp_path / name)]) == 1
        assert message in capsys.readouterr().err
    assert main(["translate", str(trained.path), f"{tmp_path}/de", f"--score={tmp_path}/en"]) == 0
    assert capsys.readouterr().out == f"{trained.log_probs(['hund'], ['dog'])[0]:.4f}\n"


def test_a_beam_past_the_limit_is_refused_before_the_input_is_read(trained, capsys):
    assert main(["translate", str(trained.path), "--beam", "1001"]) == 1
    assert capsys.readouterr().err.startswith("seqmix: beam must be a whole number from 1 to 1000")


def test_a_file_past_the_limit_is_refused_in_less_memory_than_it_would_take(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"word " * 2_000_000) * 500)
    capped = ["sh", "-c", 'ulimit -d 3000000; exec "$0" -m seqmix score a.gz --ref a.gz']
    done = subprocess.run([*capped, sys.executable], cwd=tmp_path, capture_output=True)
    assert b"a.gz, line 1: over 4,000,000 bytes" in done.stderr


def test_references_without_text_give_no_score(tmp_path, capsys):
    (tmp_path / "out").write_text("a\nb\n")
    (tmp_path / "ref").write_text("\n\n")
    assert main(["score", str(tmp_path / "out"), "--ref", str(tmp_path / "ref")]) == 1
    assert "No text in" in capsys.readouterr().err
