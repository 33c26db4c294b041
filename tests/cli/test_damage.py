"""A folder that was copied in part gives a message, and never another stage's scores."""

import shutil

import pytest
import yaml

import seqmix
from seqmix import SeqmixError
from seqmix.cli import main
from seqmix.store import RunFolder


@pytest.fixture
def command(trained, config, tmp_path, monkeypatch, capsys):
    """Runs a command beside `run`, a copy of a finished one, and gives its status and stderr."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained.path, "run")
    shutil.copy(config["data"]["test"]["source"], "de")
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
    return lambda line: (main(line.split()), capsys.readouterr().err.replace(f"{tmp_path}/", ""))


def test_lost_weights_are_not_replaced_by_those_of_an_earlier_stage(command, tmp_path):
    (tmp_path / "run/stages/1/best.safetensors").unlink()
    for line in ("translate run de", "train c.yaml start_from=run --out new"):
        assert command(line) == (1, "seqmix: run/stages/1/best.safetensors is missing.\n")
    assert command("translate run de --stage 0") == (0, "")


def test_a_lost_result_does_not_have_its_stage_trained_under_a_later_one(
    command, trained, tmp_path
):
    (tmp_path / "run/stages/0/result.json").unlink()
    assert command("train c.yaml --out run") == (
        1,
        "seqmix: run/stages/0/result.json is missing.\n",
    )
    assert seqmix.load("run").metrics == trained.metrics
    (tmp_path / "run/stages/1/best.safetensors").unlink()
    assert command("report run") == (1, "seqmix: run/stages/0/result.json is missing.\n")


def test_damaged_outputs_are_named_and_can_be_made_again(command, trained, tmp_path):
    (tmp_path / "run/stages/1/valid.txt").write_bytes("bä".encode()[:-1])
    status, said = command("report run")
    assert status == 1 and "run/stages/1/valid.txt is damaged" in said
    (tmp_path / "run/stages/1/result.json").unlink()
    assert command("train c.yaml --out run")[0] == command("report run")[0] == 0
    assert seqmix.load("run").results == trained.results


def test_a_run_without_its_later_stages_counts_as_unfinished(command):
    shutil.rmtree("run/stages/1")
    assert command("translate run de")[1].startswith("The run has not finished")
    shutil.rmtree("run/stages/0")
    (member,) = seqmix.read_report("run").members
    assert member.state == "unfinished" and {x["stage"] for x in member.log} == {0}


def test_damaged_weights_are_not_copied_to_another_run(command):
    run = RunFolder("run")
    shutil.copytree(run.path, "branch.partial")  # as a failed try may leave it
    run.best_path(1).write_bytes(b"")
    with pytest.raises(SeqmixError, match=r"run/stages/1/best\.safetensors is damaged"):
        run.branch("branch", stages=2)
    run.branch("branch", stages=1)
    assert RunFolder("branch").results() == run.results()[:1]


def test_a_stage_that_diverged_is_due_again_once_it_is_deleted(command):
    run = RunFolder("run")
    (run.stage_path(1) / "result.json").unlink()
    run.metrics.append({"kind": "diverged", "stage": 1, "step": 40})
    assert run.is_past(1)
    shutil.rmtree(run.stage_path(1))
    assert not run.is_past(1)
