"""Rewards on the host, in whole runs."""

from functools import partial
from pathlib import Path

import pytest
from sacrebleu.metrics import BLEU

import seqmix
from seqmix import SeqmixError
from seqmix.config import as_config
from seqmix.data.lines import read_lines
from seqmix.store import RunFolder
from seqmix.training.calls import Calls
from seqmix.training.defaults import with_evaluation
from seqmix.training.describing import OPAQUE, describe_config
from seqmix.training.layout import Layout
from seqmix.training.member import Member
from seqmix.training.progress import Reporter
from seqmix.training.resuming import as_begun
from seqmix.training.shelf import Shelf
from seqmix.training.stage import Stage
from seqmix.training.step import first_state
from tests.toy import assert_trees_close

LONGEST = 3


def by_sacrebleu(outputs, references, sources):
    bleu = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)
    return [
        bleu.sentence_score(y, [x]).score / 100 for y, x in zip(outputs, references, strict=True)
    ]


def short(outputs, references, sources):
    return [len(output.split()) <= LONGEST for output in outputs]


def test_a_python_reward_makes_the_updates_of_its_equal_on_the_device(trained, config):
    def updated(reward):
        objective = {
            "kind": "mixer",
            "baseline": "greedy",
            "reference_padding": 0,
            "reward": reward,
        }
        stage = {"objective": objective, "optimizer": {"kind": "sgd", "learning_rate": 1}}
        few = {side: lines[:64] for side, lines in lists.items()}
        settings = {"start_from": trained.path, "stages": [stage | {"accumulate": 2}]}
        checked = as_config(config | settings | {"data": {"train": few}})
        member = Member.prepare(checked, RunFolder("unused"), [], Shelf())
        calls = Calls([Stage(member, 0, Reporter(False))], Layout())
        return calls.run(first_state(member.programs[0], trained.params), calls.inputs(0), 3)

    lists = {side: read_lines(Path(path)) for side, path in config["data"]["train"].items()}
    (state, sums), (expected, expected_sums) = (
        updated({by_sacrebleu: 0.75, "bleu": 0.25}),
        updated("bleu"),
    )
    assert state.step == 3 and sums["advantage_squared"] > 0
    assert_trees_close(sums, expected_sums, 1e-6)
    assert_trees_close(state.params, expected.params)


def test_a_reward_in_a_file_trains_validates_and_is_watched_for_changes(
    config, trained, tmp_path, one_bucket
):
    code = tmp_path / "mine.py"
    code.write_text(
        "import jax.numpy as jnp\n"
        "def copies(outputs, references, sources):\n"
        "    pairs = zip(outputs, sources, strict=True)\n"
        "    return jnp.array([-abs(2 * len(y.split()) - len(x.split())) / 20 for y, x in pairs])\n"
    )
    objective = {"kind": "reinforce", "reward": {f"{code}:copies": 1, "chrf": 0.1}}
    stage = {"objective": objective, "optimizer": {"learning_rate": 1e-2}, "steps": 60}
    config |= {"start_from": trained.path, "stages": [stage]}
    run = seqmix.fit(config, tmp_path / "run", progress=False)
    first, last = (r for r in run.metrics if r["kind"] == "valid")
    assert last["metric"] == "1 copies + 0.1 chrf"
    assert last["score"] > first["score"] + 10 and last["length_ratio"] < 0.8
    assert max(sample["reward"] for sample in RunFolder(run.path).samples.read()[:4]) < 0

    code.write_text(code.read_text().replace("20", "30"))
    with pytest.raises(
        SeqmixError, match=r"reward\.python:mine\.py:copies@\w+: was 1.0, now unset"
    ):
        seqmix.fit(config, run.path)


@pytest.mark.parametrize(
    ("rewards", "metric", "words"),
    [
        (["bleu"], "bleu", "punctuation"),
        (["edit", "rouge2", "constant"], "rouge2", "alphanumeric"),
        ([{"rougeL": 1, "bleu": 1}], {"rougeL": 1, "bleu": 1}, "punctuation"),
    ],
)
def test_the_default_metric_is_the_last_reward(data, rewards, metric, words):
    stages = [{"objective": {"kind": "mixer", "reward": reward}} for reward in rewards]
    config = with_evaluation(as_config({"data": data, "stages": stages}), ["a b c d"])
    assert (config.evaluation.metric, config.evaluation.words) == (metric, words)


def test_a_further_stage_does_not_change_a_runs_metric(data):
    stages = [{"objective": {"kind": "mixer", "reward": reward}} for reward in (short, "edit")]
    begun = with_evaluation(as_config({"data": data, "stages": stages[:1]}), ["a b c d"])
    config = as_begun(as_config({"data": data, "stages": stages}), describe_config(begun))
    assert config.evaluation.metric is short


def test_a_broken_reward_shows_before_any_training(config, tmp_path):
    config["stages"][1]["objective"]["reward"] = lambda outputs, references, sources: None
    with pytest.raises(SeqmixError, match="must return a number for each output"):
        seqmix.fit(config, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_global_that_a_comprehension_reads_is_part_of_a_reward(data, monkeypatch):
    def described(metric):
        return describe_config(
            as_config({"data": data, "evaluation": {"metric": metric}})
        ).evaluation.metric

    before = described(short)
    monkeypatch.setitem(short.__globals__, "LONGEST", 4)
    assert OPAQUE != (after := described(short)) != before
    monkeypatch.setitem(short.__globals__, "split", 1)  # only the name of a method that it calls
    assert described(short) == after
    assert list(described({partial(short): 1, partial(short): 2}).values()) == [1, 2]
