import shutil
import signal
from collections import Counter
from functools import partial

import optax
import pytest

import seqmix
from seqmix import SeqmixError
from seqmix.store import SweepFolder
from seqmix.sweeps import preview, submit
from seqmix.sweeps.packing import even_size, share_out
from seqmix.training.stage import Stage
from tests.support import assert_same_run, tiny_config

RATE = "stages.1.optimizer.learning_rate"
GRID = {RATE: [1e-3, 2e-3, 1e30]}  # the second is that of `trained`
TWO = {"hardware": {"members_at_once": 2}}


@pytest.fixture
def begun(monkeypatch):
    """The stages that are trained, and not copied."""
    seen, begin = [], Stage.begin
    monkeypatch.setattr(Stage, "begin", lambda stage: seen.append(stage.index) or begin(stage))
    return seen


@pytest.fixture(scope="module")
def swept(data, tmp_path_factory):
    heard, out = [], tmp_path_factory.mktemp("swept")
    report = seqmix.sweep(tiny_config(data), out, GRID, callback=lambda *x: heard.append(x))
    return report, heard


def test_a_branch_beside_one_that_diverges_equals_the_run_alone(swept, trained):
    _, member, diverged = swept[0].members
    assert [x.state for x in swept[0].members] == ["finished", "finished", "diverged"]
    assert_same_run(member.folder.path, trained.path)
    lines = ["der hund läuft ."]
    assert seqmix.load(member.folder.path).translate(lines) == trained.translate(lines)
    assert seqmix.load(diverged.folder.path).translate(lines)[0]


def test_a_callback_hears_each_members_whole_log(swept):
    report, heard = swept
    for member in report.members:
        records = [record for folder, record in heard if folder == member.folder.path]
        assert [x for x in records if x["kind"] != "result"] == member.log
        assert [x["valid"] for x in records if "valid" in x] == [x["valid"] for x in member.results]


def test_the_report_follows_from_the_stored_statistics(swept):
    for member in swept[0].members[:2]:
        for split in ("valid", "test"):
            formula, statistics, _ = member.evidence(split)
            assert formula(statistics.sum(0)) == pytest.approx(member.score(split))
    assert swept[0].arms[0]["valid"] == max(x.score("valid") for x in swept[0].members[:2])


def test_the_chosen_setting_is_confirmed_on_fresh_seeds_alone(swept, config, tmp_path, begun):
    out, grid = shutil.copytree(swept[0].path, tmp_path / "moved"), GRID | {"confirm": [7]}
    rate = swept[0].arms[0]["learning_rate"]
    assert f"learning_rate={rate},seed=7" in preview(config, out, grid)
    (member,) = seqmix.sweep(config, out, grid, progress=False).members
    stored = member.folder.manifest().config
    assert (stored.seed, stored.stages[1].optimizer.learning_rate, begun) == (7, rate, [0, 1])
    assert seqmix.read_report(out).arms == swept[0].arms
    with pytest.raises(SeqmixError, match="tunes on seed 0"):
        seqmix.sweep(config, out, GRID | {"confirm": [0, 1]})


def test_the_round_that_is_due_follows_this_grid_and_keeps_an_arm_that_diverged(
    swept, config, tmp_path, monkeypatch
):
    monkeypatch.setattr("submitit.AutoExecutor.submit_array", lambda self, tasks: tasks)
    out, config["slurm"] = shutil.copytree(swept[0].path, tmp_path / "copy"), {"cluster": "local"}
    arms = {"wild": {RATE: 1e30}, "tame": {RATE: 2e-3}}
    seqmix.sweep(config, out, {"arms": arms | {"dropped": {RATE: 1e-3}}}, progress=False)
    assert len(submit(config, out, {"arms": arms, "confirm": [7]})) == 1
    assert [x.name for x in SweepFolder(out).confirmed.entries()] == ["wild,seed=7", "tame,seed=7"]


def test_a_wider_grid_trains_only_what_is_new(swept, config, tmp_path, begun):
    out = shutil.copytree(swept[0].path, tmp_path / "moved")
    seqmix.sweep(config, out, GRID, progress=False)
    assert begun == []
    # A further key renames every member.
    report = seqmix.sweep(config, out, {RATE: [2e-3, 1e30, 3e-3], "seed": [0]}, progress=False)
    assert begun == [1]
    assert [x.state for x in report.members] == ["finished", "diverged", "finished"]
    assert report.members[0].results == swept[0].members[1].results
    assert "earlier grid are left out: 3" in report.render()


def test_changed_settings_are_refused_before_anything_is_written(swept, config, tmp_path):
    out = shutil.copytree(swept[0].path, tmp_path / "copy")
    with pytest.raises(SeqmixError, match="batch_size: was 16, now 8"):
        seqmix.sweep(config | {"batch_size": 8}, out, {RATE: [5e-3, 2e-3]})
    assert len(SweepFolder(out).runs()) == len(SweepFolder(out).entries()) == 3
    with pytest.raises(SeqmixError, match="not a sweep folder"):
        seqmix.sweep(config, out / "runs", GRID)
    config["data"]["train"]["source"] = "never read"
    with SweepFolder(out).claim(), pytest.raises(SeqmixError, match="Another process"):
        seqmix.sweep(config, out, GRID)


def test_an_interrupted_sweep_saves_and_resumes(trained, config, tmp_path):
    def interrupt(folder, record):
        if (folder.name, record["stage"], record["step"]) == ("seed=0", 0, 10):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        seqmix.sweep(config | TWO, tmp_path, {"seed": [0, 1]}, callback=interrupt)
    first = seqmix.read_report(tmp_path).members[0]
    assert first.state == "unfinished"
    assert (first.folder.checkpoints / f"0-{first.log[-1]['step']}").is_dir()
    first, second = seqmix.sweep(config | TWO, tmp_path, {"seed": [0, 1]}, progress=False).members
    assert_same_run(first.folder.path, trained.path)
    assert second.is_finished and second.results != first.results


def test_a_preview_tells_what_is_shared_and_writes_nothing(config, tmp_path):
    numbers = {
        "model.dropout": [0.1, 0.2],
        "stages.1.objective.label_smoothing": [0, 0.1],
        "stages.1.steps": [10, 20],
    }
    arms = {
        "mixer": {"sweep": numbers},
        "control": {"stages.1.objective": {"kind": "xent"}},
        "wide": {"model.width": 34, "stages.1": None},
    }
    text = preview(config, tmp_path / "out", {"arms": arms, "seed": [0, 1]})
    stages = [line.split() for line in text.split("\n\n")[1].splitlines()[1:]]
    assert Counter((x[0][0], x[1], int(x[3]), int(x[4])) for x in stages) == {
        ("0", "xent", 5, 0): 2,
        ("0", "xent", 4, 0): 2,
        ("0", "xent", 1, 1): 2,
        ("1", "mixer", 1, 2): 16,
        ("1", "xent", 1, 0): 2,
    }
    assert "members: 20, distinct stages: 24, programs: 3" in text
    assert not (tmp_path / "out").exists()


def test_objects_share_a_stage_only_with_themselves(config, tmp_path):
    one, other = (lambda: optax.sgd(0.1)), (lambda: optax.sgd(0.2))
    arms = {
        name: {"stages.0.optimizer": x} for name, x in zip("abc", (one, one, other), strict=True)
    }
    routes = preview(config, tmp_path, {"stages.1": [None], "arms": arms}).splitlines()[1:4]
    assert [line.split()[-1] for line in routes] == ["0.0", "0.0", "0.1"]


def test_members_that_would_be_judged_differently_are_refused(config, tmp_path):
    with pytest.raises(SeqmixError, match=r"bleu and rougeL.*Set evaluation\.metric"):
        seqmix.sweep(config, tmp_path, {"stages.1.objective.reward": ["bleu", "rougeL"]})
    alike = [partial(lambda outputs, *_, n: [n] * len(outputs), n=n) for n in (1, 2)]
    for key, message in [("stages.1.objective.reward", "Set eval"), ("evaluation.metric", "apart")]:
        arms = {str(place): {key: function} for place, function in enumerate(alike)}
        with pytest.raises(SeqmixError, match=message):
            seqmix.sweep(config, tmp_path, {"arms": arms})


def test_unlike_groups_are_shared_out_among_the_devices():
    assert share_out([1, 5, 2, 2], 2) == [[1], [2, 3, 0]]
    assert share_out([1, 5], 8) == [[1], [0]]


@pytest.mark.parametrize(("fit", "size"), [(99, 10), (9, 5), (4, 4), (3, 3), (0.5, 1)])
def test_groups_are_as_few_and_as_even_as_memory_allows(fit, size):
    assert even_size(10, 100, lambda members: members / fit) == size
