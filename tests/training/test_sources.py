"""Whole runs on raw text and on features."""

import io
import json
import sys

import numpy as np
import pytest
from sacrebleu.metrics import BLEU

import seqmix
from seqmix import SeqmixError
from seqmix.cli import main
from seqmix.store import RunFolder

NAMES = ["Zoë", "McKay", "O'Neil", "Ødön"]
PLACES = ["Köln", "St. Ives", "the U.K.", "Łódź"]


def test_by_default_raw_text_goes_in_and_comes_out(tmp_path, monkeypatch):
    pairs = [(name, place) for name in NAMES for place in PLACES]
    sources = [f"{place}: {name}?" for name, place in pairs]
    targets = [f'"Yes," said {name}, in {place}!' for name, place in pairs]
    config = {
        "data": {"train": {"source": sources, "target": targets}},
        "model": {"kind": "transformer", "width": 32, "layers": 1, "dropout": 0},
        "stages": [
            {"objective": {"kind": "xent"}, "steps": 400, "validate_every": 400},
            {"objective": {"kind": "reinforce", "reference_padding": 0}, "steps": 2},
        ],
    }
    config["data"]["valid"] = config["data"]["train"]
    run = seqmix.fit(config, tmp_path, progress=False)
    assert run.config.data.tokenizer.kind == "sentencepiece"
    assert run.translate(sources) == targets
    others = [outputs[-1] for outputs in run.n_best(sources, 4)]  # the beam reorders the cache
    scored = run.log_probs(sources, [output.text for output in others])
    is_equal = np.isclose(scored, [output.log_prob for output in others], atol=1e-3)
    assert is_equal.mean() >= 0.5  # a text may have been spelled with other subwords
    assert "said" not in (tmp_path / "run.json").read_text("utf-8")
    oracle = BLEU(smooth_method="add-k", effective_order=True)
    for s in RunFolder(tmp_path).samples.read()[-8:]:
        bleu = oracle.sentence_score(s["sample"], [s["reference"]]).score / 100
        assert s["reward"] == pytest.approx(0 if s["cut_off"] else bleu, abs=1e-5)

    monkeypatch.setattr("seqmix.data.tokenizers.learn_subwords", None)  # it must use its own
    assert seqmix.fit(config, tmp_path, progress=False).results == run.results
    words = config["data"] | {"tokenizer": {"min_count": 2}}
    with pytest.raises(SeqmixError, match="kind sentencepiece, but here it is word"):
        seqmix.fit(config | {"start_from": tmp_path, "data": words}, tmp_path / "child")
    targets[0] += "!"
    with pytest.raises(SeqmixError, match=r"data\.train: the content differs"):
        seqmix.fit(config, tmp_path)


def test_grids_with_two_captions_each(tmp_path, monkeypatch, capsys):
    cells = np.arange(80) % 4
    grids = np.random.default_rng(0).integers(0, 20, (80, 4, 3), np.uint8)
    grids[np.arange(80), cells] += 200
    np.save(tmp_path / "grids.npy", grids.reshape(80, 2, 2, 3))
    corners = np.array(["top left", "top right", "bottom left", "bottom right"])[cells]
    (tmp_path / "1").write_text("".join(f"light at {corner}\n" for corner in corners))
    (tmp_path / "2").write_text("".join(f"{corner} is lit\n" for corner in corners))
    config = {
        "data": {
            "train": {"source": "grids.npy", "target": ["1", "2"]},
            "tokenizer": {"kind": "word"},
        },
        "model": {"kind": "gru", "width": 16, "dropout": 0},
        "evaluation": {"metric": "edit"},
        "precision": "bfloat16",
        "stages": [
            {"objective": {"kind": "xent"}, "optimizer": {"learning_rate": 2e-2}, "steps": 100}
        ],
    }
    (tmp_path / "c.yaml").write_text(json.dumps(config))
    run = seqmix.fit(tmp_path / "c.yaml", tmp_path / "run")
    assert "152 training pairs" in capsys.readouterr().err
    assert run.results[0]["valid"] == {
        "metric": "edit",
        "score": 100,
        "signature": "nrefs:2|words:punctuation",
        "length_ratio": 1,
    }

    np.save(tmp_path / "some.npy", grids[:4].reshape(4, 2, 2, 3))
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO((tmp_path / "some.npy").read_bytes()))
    )
    assert main(["translate", str(run.path)]) == 0
    outputs = capsys.readouterr().out.splitlines()
    assert [corner in output for corner, output in zip(corners[:4], outputs, strict=True)] == [
        True
    ] * 4
    with pytest.raises(SeqmixError, match="expected numbers of shape"):
        run.translate(["light"])
