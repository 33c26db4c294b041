import os
import pickle
import signal
import threading

import pytest

import seqmix
from seqmix import SeqmixError
from seqmix.store import SweepFolder
from seqmix.sweeps import slurm, submit
from tests.support import assert_same_run

ARMS = {"arms": {"mixer": {}, "first stage; $(id)": {"stages.1": None}}}


def test_a_preempted_job_saves_is_requeued_and_ends_as_an_unbroken_run(trained, config, tmp_path):
    def preempt(folder, record):
        preempt.state = threading.Lock()  # a tracker comes to hold what cannot be pickled
        with (tmp_path / "calls").open("a") as file:
            print(os.getpid(), record["stage"], record["step"], record["kind"], file=file)
        if (record["stage"], record["step"], folder.name) == (0, 10, "mixer"):
            signal.raise_signal(signal.SIGTERM)  # Slurm's warning, which submitit passes over
        if (record["stage"], record["step"]) == (1, 10):
            signal.raise_signal(signal.SIGUSR2)

    config |= {"slurm": {"cluster": "local", "timeout_min": 30}}
    (job,) = submit(config, tmp_path / "a sweep", ARMS, callback=preempt)
    job.result()
    calls = [line.split(maxsplit=1) for line in (tmp_path / "calls").read_text().splitlines()]
    assert next(call for pid, call in calls if pid != calls[0][0]) == "1 20 train"
    assert_same_run(SweepFolder(tmp_path / "a sweep").run("mixer").path, trained.path)
    assert all(x.is_finished for x in seqmix.read_report(tmp_path / "a sweep").members)
    assert submit(config, tmp_path / "a sweep", ARMS) == []


def test_jobs_keep_shared_stages_together_and_insist_on_their_gpus(config, tmp_path, monkeypatch):
    monkeypatch.setattr("submitit.AutoExecutor.submit_array", lambda self, tasks: tasks)
    config |= {"slurm": {"cluster": "local", "jobs": 2, "slurm_gres": "gpu:1"}}
    tasks = submit(config, tmp_path, ARMS | {"seed": [0, 1, 2]})
    shares = [pickle.loads(task.pickled)[0] for task in tasks]
    assert [[x.config.seed for x in points] for points in shares] == [[0, 0, 1, 1], [2, 2]]
    assert {x.config.hardware.platform for points in shares for x in points} == {"gpu"}
    assert slurm._asks_for_gpus({"slurm_additional_parameters": {"gpus": 1}})
    assert not slurm._asks_for_gpus({"gpus_per_node": 0, "slurm_comment": "gpu"})


def test_a_job_refuses_code_that_changed_while_it_waited(config, tmp_path, monkeypatch):
    monkeypatch.setattr("submitit.AutoExecutor.submit_array", lambda self, tasks: tasks)
    (code := tmp_path / "mine.py").write_text("def reward(outputs, *_): return [1] * len(outputs)")
    config["stages"][1]["objective"]["reward"] = f"{code}:reward"
    (task,) = submit(config | {"slurm": {"cluster": "local"}}, tmp_path / "out", {"seed": [0]})
    code.write_text(code.read_text().replace("1", "2"))
    with pytest.raises(SeqmixError, match="changed since"):
        task()


@pytest.mark.parametrize("setting", [{"partition_": "a"}, {"timeout_min": "1h"}, {"jobs": 0}])
def test_a_wrong_setting_is_refused(config, tmp_path, setting):
    with pytest.raises(SeqmixError, match="slurm"):
        submit(config | {"slurm": {"cluster": "local", **setting}}, tmp_path / "out", ARMS)
    assert not (tmp_path / "out").exists()
