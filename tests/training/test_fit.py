import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sacrebleu.metrics import BLEU

import seqmix
from seqmix import DivergedError, SeqmixError
from seqmix.data.lines import read_lines
from seqmix.store import RunFolder
from seqmix.training import step
from tests.support import assert_same_run, usual_compiler


def records(run, kind, stage):
    return [r for r in run.metrics if (r["kind"], r["stage"]) == (kind, stage)]


def test_the_model_learns_and_each_stage_starts_from_the_best_before_it(trained):
    first, second = records(trained, "valid", 0), records(trained, "valid", 1)
    assert [r["step"] for r in first + second] == [0, 45, 90, 135, 0, 20, 40]
    best = max(r["score"] for r in first)
    assert first[0]["score"] < 1 and best > 10
    assert second[0]["score"] == best == trained.results[0]["valid"]["score"]
    assert trained.results[1]["valid"]["score"] == max(r["score"] for r in second)


def test_metrics_show_the_health_of_mixer(trained):
    logged = records(trained, "train", 1)
    prefixes = [r["prefix"] for r in logged]
    assert prefixes == sorted(prefixes, reverse=True) and prefixes[0] > prefixes[-1] == 0
    for name, low, high in [
        ("reward", 0.1, 1),
        ("advantage_spread", 0.01, 0.5),
        ("explained_variance", -1, 1),
        ("entropy", 0.1, 4),
        ("length_ratio", 0.7, 1.3),
        ("cut_off_share", 0, 0.3),
        ("learning_rate", 1e-5, 2.001e-3),
        ("gradient_norm", 0.01, 100),
    ]:
        assert all(low <= r[name] <= high for r in logged), name


def test_samples_are_kept_with_their_rewards(config, tmp_path):
    config["stages"][1]["objective"]["reference_padding"] = 0
    samples = seqmix.fit(config, tmp_path, progress=False).samples
    assert len(samples) == 7 * 4
    oracle = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)
    for s in samples[4 * 4 :]:
        bleu = oracle.sentence_score(s["sample"], [s["reference"]]).score / 100
        assert s["reward"] == pytest.approx(0 if s["cut_off"] else bleu, abs=1e-5)
        assert s["sample"].split()[: s["prefix"]] == s["reference"].split()[: s["prefix"]]


def test_a_kept_sample_has_an_advantage_for_each_token_that_was_sampled(trained):
    assert not any("advantages" in s for s in trained.samples if s["stage"] == 0)
    samples = [s for s in trained.samples if s["stage"] == 1]
    for s in samples:
        assert s["tokens"] == s["sample"].split() + ["</s>"] * (not s["cut_off"])
        assert len(s["advantages"]) == max(len(s["tokens"]) - s["prefix"], 0)
    # The head starts at the mean reward, and then learns a guess for each token.
    first = np.concatenate([s["advantages"] for s in samples if s["step"] == 0])
    assert abs(first.mean()) < 1e-4 < first.std()
    assert all(np.ptp(s["advantages"]) > 1e-3 for s in samples[-4:])


def test_weights_that_blow_up_just_before_a_validation_count_as_diverged(trained, config, tmp_path):
    stage = config["stages"][1] | {"optimizer": {"learning_rate": 1e30}, "validate_every": 1}
    with pytest.raises(DivergedError):
        seqmix.fit(config | {"stages": [stage], "start_from": trained.path}, tmp_path)


def test_a_stage_is_also_scored_with_a_beam(trained, config, tmp_path):
    config["evaluation"] |= {"beam": 3, "alpha": 2}
    stage = config["stages"][0] | {"steps": 1}
    run = seqmix.fit(config | {"stages": [stage], "start_from": trained.path}, tmp_path)
    sources, references = (read_lines(Path(x)) for x in config["data"]["test"].values())
    outputs, result = run.translate(sources, beam=3, alpha=2), run.results[0]["test_beam"]
    assert RunFolder(tmp_path).outputs(0, "test_beam") == outputs != run.translate(sources)
    bleu = BLEU(tokenize="none").corpus_score(outputs, [references])
    assert (result["score"], result["length_ratio"]) == pytest.approx((bleu.score, bleu.ratio))
    assert seqmix.read_report(tmp_path).arms[0]["test_beam"] == result["score"]


def test_reinforce_raises_the_reward(config, tmp_path):
    config["stages"][1] |= {"objective": {"kind": "reinforce"}, "steps": 400, "validate_every": 400}
    rewards = [
        r["reward"] for r in records(seqmix.fit(config, tmp_path, progress=False), "train", 1)
    ]
    assert np.mean(rewards[-10:]) > np.mean(rewards[:10]) + 0.02


def test_one_update_a_call_equals_ten(trained, config, tmp_path):
    """Two programs round alike only under the compiler's own settings."""
    config |= {"start_from": str(trained.path), "stages": config["stages"][1:]}
    code = (
        "import seqmix.data.batches; seqmix.data.batches.MAX_BUCKETS = 1\n"
        f"for n in 1, 10: seqmix.fit({config!r} | dict(updates_per_call=n), str(n))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=usual_compiler(), check=True)
    assert_same_run(tmp_path / "1", tmp_path / "10", logs=False)


def test_a_curriculum_compiles_once_and_other_numbers_not_at_all(config, tmp_path, monkeypatch):
    traced, update = [], step._update
    monkeypatch.setattr(
        step, "_update", lambda *a: traced.append(type(a[0].objective)) or update(*a)
    )
    step.run_updates.clear_cache()
    first = seqmix.fit(config, tmp_path / "first", progress=False)
    assert [objective.__name__ for objective in traced] == ["CrossEntropy", "Mixer"]

    config["stages"][0] |= {"optimizer": {"learning_rate": 1e-2}, "steps": 11}
    config["stages"][1] |= {"objective": {"kind": "reinforce", "temperature": 0.8}, "steps": 7}
    other = seqmix.fit(config | {"seed": 1}, tmp_path / "other", progress=False)
    assert len(traced) == 2
    assert other.metrics[0]["length_ratio"] != first.metrics[0]["length_ratio"]


def test_scores_equal_the_sacrebleu_command_on_unseen_words_and_long_lines(config, tmp_path):
    files = config["data"]["valid"]
    for side, extra in (
        ("source", "der hund läuft " * 100),
        ("target", "zebras nibble kelp " * 100),
    ):
        lines = [*read_lines(Path(files[side]))[:-1], extra]
        files[side] = tmp_path / side
        files[side].write_text("\n".join(lines) + "\n", "utf-8")
    run = seqmix.fit(config | {"stages": config["stages"][:1]}, tmp_path / "run", progress=False)
    arguments = [files["target"], "-i", run.path / "stages/0/valid.txt", "-tok", "none", "-w", "6"]
    printed = json.loads(subprocess.check_output([sys.executable, "-m", "sacrebleu", *arguments]))
    assert run.results[0]["valid"]["score"] == pytest.approx(printed["score"], abs=1e-5)
    assert run.results[0]["valid"]["signature"] == printed["signature"]


@pytest.mark.parametrize(
    ("objective", "rate", "symptom"),
    [("xent", 1e30, "is nan"), ("xent", 1e3, "blind guessing"), ("reinforce", 30, "score fell")],
)
def test_a_run_that_diverges_stops_and_keeps_its_best_weights(
    trained, config, tmp_path, objective, rate, symptom
):
    RunFolder(trained.path).branch(tmp_path / "run", stages=1)
    config["stages"][1] |= {"objective": {"kind": objective}, "optimizer": {"learning_rate": rate}}
    with pytest.raises(DivergedError, match=f"Stage 1 diverged.*{symptom}"):
        seqmix.fit(config, tmp_path / "run", progress=False)
    run = seqmix.load(tmp_path / "run")
    assert run.metrics[-1]["kind"] == "diverged"
    np.testing.assert_equal(
        RunFolder(run.path).best(1).weights, RunFolder(run.path).best(0).weights
    )


def test_the_best_at_the_first_validation_outlives_the_checkpoints(
    trained, config, tmp_path, monkeypatch
):
    monkeypatch.setattr("seqmix.training.divergence.in_score", lambda *_: None)
    stage = {"objective": {"kind": "xent"}, "steps": 4, "validate_every": 1}
    stage["optimizer"] = {"learning_rate": 0.3}
    run = seqmix.fit(
        config | {"start_from": trained.path, "stages": [stage]}, tmp_path, progress=False
    )
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["0-3", "0-4"]
    assert run.results[0]["best_step"] == 0
    assert run.metrics[-1]["score"] < run.metrics[0]["score"]
    np.testing.assert_equal(
        RunFolder(tmp_path).best(0).weights, RunFolder(trained.path).best(1).weights
    )


def test_characters_token_batches_sgd_and_a_held_out_split(config, tmp_path, monkeypatch):
    monkeypatch.setattr("seqmix.data.batches.MAX_BUCKETS", 2)
    del config["batch_size"]
    config["data"] = {"train": config["data"]["train"], "tokenizer": {"kind": "char"}}
    optimizer = {"kind": "sgd", "learning_rate": 1.0}
    stage = {"objective": {"kind": "xent"}, "optimizer": optimizer, "epochs": 1.5}
    run = seqmix.fit(config | {"batch_tokens": 800, "stages": [stage]}, tmp_path, progress=False)
    logged = records(run, "train", 0)
    assert sum(r["sentences"] for r in logged) == pytest.approx(1.5 * 570, rel=0.05)
    assert logged[-1]["cross_entropy"] < logged[0]["cross_entropy"] - 0.1
    assert len(read_lines(tmp_path / "stages/0/valid.txt")) == 30


def test_one_word_targets_get_a_metric_that_can_tell_good_from_random(config, tmp_path, one_bucket):
    del config["data"]["test"]
    for split in ("train", "valid"):
        files = config["data"][split]
        words = [line.split()[1] for line in read_lines(Path(files["source"]))]
        files["target"] = tmp_path / split
        files["target"].write_text("\n".join(words), "utf-8")
    config["stages"] = config["stages"][:1]
    with pytest.raises(SeqmixError, match="even a perfect output has a BLEU of 0"):
        seqmix.fit(config | {"evaluation": {"metric": "bleu"}}, tmp_path / "run")
    valid = seqmix.fit(config, tmp_path / "run", progress=False).results[0]["valid"]
    assert valid["metric"] == "chrf" and valid["score"] > 50


def test_bad_input_makes_no_folder(trained, config, tmp_path):
    with pytest.raises(SeqmixError, match="never be a gold prefix"):
        seqmix.fit(
            config | {"stages": [{"objective": {"kind": "mixer", "delta": 99}}]}, tmp_path / "run"
        )
    with pytest.raises(SeqmixError, match=r"model\.width 32, but here it is 8"):
        seqmix.fit(config | {"start_from": trained.path, "model": {"width": 8}}, tmp_path / "run")
    config["data"]["train"]["target"] = config["data"]["valid"]["target"]
    with pytest.raises(SeqmixError, match=r"has 600, .* has 60"):
        seqmix.fit(config, tmp_path / "run")
    assert not (tmp_path / "run").exists()
