"""Folders of each released format, written by hand. Every release must open them as they stand."""

import json
import zlib

import numpy as np
import pytest
import safetensors.numpy

import seqmix
from seqmix.store import RunFolder
from tests.support import last_state

WRAPPING = {"warmup_steps": 1, "cooldown": 0.5, "cooldown_shape": "linear", "clip_norm": 1.0}
ADAM = {"kind": "adam", "learning_rate": 0.003, "b1": 0.9, "b2": 0.999, "eps": 1e-8}
MIXER = {
    "kind": "mixer",
    "reward": "bleu",
    "reference_padding": 1.0,
    "baseline": "head",
    "head_learning_rate": 0.01,
    "temperature": 1.0,
    "policy_weight": 4.0,
    "label_smoothing": 0.1,
    "horizon": 2,
    "delta": 1,
}
LENGTH = {"epochs": None, "steps": 10, "accumulate": 1, "validate_every": 100}
CONFIG = {
    "data": {
        "train": {"source": "/gone/train.de", "target": "dataset:gone/train.en"},
        "valid": None,
        "test": None,
        "tokenizer": {"kind": "word", "min_count": 2, "max_size": 50000},
        "max_length": 250,
    },
    "model": {"kind": "lstm", "width": 2, "dropout": 0.3},
    "evaluation": {"metric": "bleu", "tokenize": "13a"},
    "batch_size": 64,
    "batch_tokens": None,
    "precision": "float32",
    "seed": 0,
    "start_from": None,
    "updates_per_call": 25,
    "stages": [
        {"objective": {"kind": "xent", "label_smoothing": 0.1}, "optimizer": ADAM | WRAPPING}
        | LENGTH,
        {"objective": MIXER, "optimizer": {"kind": "python:opaque", "weight_decay": None}} | LENGTH,
    ],
}
SCORE = {"metric": "bleu", "score": 12.5, "signature": "nrefs:1"}
RESULT = {"stage": 0, "objective": "xent", "steps": 10, "best_step": 10, "valid": SCORE}
METRIC = {"kind": "valid", "stage": 0, "step": 10, "seconds": 1.0, "metric": "bleu", "score": 12.5}
SAMPLE = {"stage": 0, "step": 10, "source": "katze", "reference": "cat", "sample": "cat"}


def weights():
    """A model that attends evenly to the source, and repeats the translation of its one word."""
    sizes = {"rightward": (3, 4), "leftward": (3, 4), "keys": (2, 2), "gates": (6, 8)}
    kernels = {name: np.zeros(size) for name, size in sizes.items()}
    kernels |= {"combine": np.eye(4, 2, -2), "output": np.eye(2, 4, 2)}
    arrays = {f"{name}/kernel": x for name, x in kernels.items()}
    arrays |= {f"{name}/bias": np.zeros(x.shape[1]) for name, x in kernels.items()}
    arrays["source_embedding/embedding"] = np.eye(4, 2, -2)
    arrays["target_embedding/embedding"] = np.zeros((4, 2))
    return {name: x.astype("float32") for name, x in arrays.items()}


def write_format_1(folder):
    files = {
        "run.json": {
            "format": 1,
            "config": CONFIG,
            "fingerprints": {"data.train": "0" * 64, "data.valid": "1" * 64},
            "output_limit": {"ratio": 2.0, "longest": 3.0},
            "versions": {"seqmix": "0.1.0"},
        },
        "tokenizers.json": {
            "source": {"kind": "word", "symbols": ["hund", "katze"]},
            "target": {"kind": "word", "symbols": ["dog", "cat"]},
        },
        "metrics.jsonl": METRIC,
        "stages/0/result.json": RESULT,
    }
    (folder / "stages/0").mkdir(parents=True)
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value) + "\n")
    metadata = {"step": "10", "score": "12.5"}
    safetensors.numpy.save_file(weights(), folder / "stages/0/best.safetensors", metadata)


def write_format_2(folder, seed):
    """A finished run of one stage."""
    write_format_1(folder)
    manifest = json.loads((folder / "run.json").read_text()) | {"format": 2}
    config = manifest["config"]
    config |= {"seed": seed, "stages": config["stages"][:1]}
    config["evaluation"]["words"] = "alphanumeric"
    config["data"]["tokenizer"]["write_unknown"] = False
    evidence = {"forms": ["mean"], "weights": [1], "statistics": [[0.125, 1]], "examples": []}
    (folder / "run.json").write_text(json.dumps(manifest))
    (folder / "stages/0/valid.json").write_text(json.dumps(evidence))
    (folder / "stages/0/valid.txt").write_text("cat\n")


def write_format_3(folder, seed):
    """As format 2, with a beam's scores, length ratios, a checksum and samples."""
    write_format_2(folder, seed)
    manifest = json.loads((folder / "run.json").read_text()) | {"format": 3}
    manifest["config"]["evaluation"] |= {"beam": 2, "alpha": 1.0}
    (folder / "run.json").write_text(json.dumps(manifest))
    (folder / "samples.jsonl").write_text(json.dumps(SAMPLE) + "\n")
    stage, scored = folder / "stages/0", SCORE | {"length_ratio": 0.9}
    result = RESULT | {"valid": scored, "valid_beam": scored | {"score": 14.0}}
    (stage / "result.json").write_text(json.dumps(result))
    for suffix in ("json", "txt"):
        (stage / f"valid_beam.{suffix}").write_text((stage / f"valid.{suffix}").read_text())
    checksum = zlib.crc32(b"".join(x.tobytes() for _, x in sorted(weights().items())))
    metadata = {"step": "10", "score": "12.5", "checksum": str(checksum)}
    safetensors.numpy.save_file(weights(), stage / "best.safetensors", metadata)


def test_format_1_opens_whole(tmp_path):
    write_format_1(tmp_path)
    run = seqmix.load(tmp_path)
    assert run.translate(["katze", "hund"]) == ["cat cat cat", "dog dog dog"]
    assert (run.results, run.metrics) == ([RESULT], [METRIC])
    assert run.config.stages[1].objective.policy_weight == 4
    assert (run.words, run.write_unknown) == ("spaces", True)


def test_format_2_opens_whole_and_is_reported(tmp_path):
    for seed in range(2):
        write_format_2(tmp_path / f"run-{seed}", seed)
    run = seqmix.load(tmp_path / "run-0")
    assert (run.translate(["katze"]), run.results) == (["cat cat cat"], [RESULT])
    assert (run.words, run.write_unknown, run.config.evaluation.beam) == (
        "alphanumeric",
        False,
        None,
    )
    report = seqmix.read_report(tmp_path)
    assert [(arm["seeds"], arm["valid"]) for arm in report.arms] == [(2, 12.5)]
    assert "12.50 ± 0.00" in report.write().read_text("utf-8")


def test_a_sweep_of_format_3_runs_opens_whole(tmp_path):
    members = [{"name": f"seed={x}", "arm": "mine", "settings": {"seed": x}} for x in range(2)]
    (tmp_path / "sweep.json").write_text(json.dumps({"format": 1, "members": members}))
    for seed in range(2):
        write_format_3(tmp_path / f"runs/seed={seed}", seed)
    run = seqmix.load(tmp_path / "runs/seed=1")
    assert (run.translate(["hund"]), run.samples) == (["dog dog dog"], [SAMPLE])
    (arm,) = seqmix.read_report(tmp_path).arms
    expected = {"arm": "mine", "seeds": 2, "valid": 12.5, "valid_beam": 14, "length_ratio": 0.9}
    assert expected.items() <= arm.items()


@pytest.mark.parametrize("version", [1, 2])
def test_it_resumes_with_the_defaults_that_it_began_with(trained, config, tmp_path, version):
    """Its `run.json` differs from today's only by the keys that are taken out here."""
    RunFolder(trained.path).branch(out := tmp_path / "run", stages=1)
    manifest = json.loads((out / "run.json").read_text()) | {"format": version}
    stored = manifest["config"]
    del stored["evaluation"]["beam"], stored["evaluation"]["alpha"]
    if version == 1:
        del stored["data"]["tokenizer"]["write_unknown"], stored["evaluation"]["words"]
        stored["model"] = {key: stored["model"][key] for key in CONFIG["model"]}
    (out / "run.json").write_text(json.dumps(manifest))

    del config["data"]["tokenizer"]
    tokenizer = seqmix.fit(config, out, progress=False).config.data.tokenizer
    assert (tokenizer.kind, tokenizer.write_unknown) == ("word", version == 1)
    np.testing.assert_equal(last_state(out), last_state(trained.path))
