"""Each layout runs in processes of its own, since JAX fixes its devices when it starts."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest

import seqmix
from seqmix import SeqmixError
from seqmix.store import RunFolder, SweepFolder
from seqmix.training.checkpoints import _orbax

RATE = "stages.0.optimizer.learning_rate"

# Trains or sweeps on CPU devices, and sends itself SIGTERM when it logs the given update.
SCRIPT = """
import json, signal, sys
import jax, seqmix

config, out, devices, last = json.loads(sys.argv[1])
jax.config.update("jax_num_cpu_devices", devices)

def stop(folder, record):
    if record["step"] == last:
        signal.raise_signal(signal.SIGTERM)

(seqmix.sweep if "sweep" in config else seqmix.fit)(config, out, callback=stop)
"""


def start(config, out, devices, last=None):
    command = [sys.executable, "-c", SCRIPT, json.dumps([config, str(out), devices, last])]
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)


def finish(process, status=0):
    try:
        said = process.communicate(timeout=400)[1]
    finally:
        process.kill()
    assert process.returncode == status, said
    return said


def assert_close_runs(path, other):
    def last_state(path):
        with _orbax() as orbax:
            return orbax.restore(path / "checkpoints/0-30")["leaves"]

    for ours, theirs in zip(last_state(path), last_state(other), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
    logs = RunFolder(path).metrics.read(), RunFolder(other).metrics.read()
    for ours, theirs in zip(*logs, strict=True):
        for name in theirs.keys() - {
            "kind",
            "metric",
            "seconds",
            "sentences_per_second",
            "members_at_once",
        }:
            assert ours[name] == pytest.approx(theirs[name], rel=1e-4, abs=1e-5)


@pytest.fixture
def short(config, trained):
    """MIXER has both kinds of loss, a rollout, dropout and a head."""
    stage = config["stages"][1] | {"steps": 30, "validate_every": 30}
    # The attention keys' bias has no effect, and Adam would blow its gradient's rounding error up.
    stage["optimizer"]["eps"] = 1e-4
    return config | {"start_from": str(trained.path), "stages": [stage]}


def test_a_run_moves_from_one_device_to_two_hosts_of_two_and_back(short, tmp_path):
    short["stages"][0]["objective"]["head_learning_rate"] = 2e-3  # a faster head magnifies rounding
    alone, out = seqmix.fit(short, tmp_path / "alone", progress=False), tmp_path / "run"

    def interrupt(folder, record):
        if record["step"] == 10:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        seqmix.fit(short, out, callback=interrupt)
    with socket.create_server(("127.0.0.1", 0)) as server:
        hosts = {"coordinator_address": f"127.0.0.1:{server.getsockname()[1]}", "num_processes": 2}
    both = [{"hardware": {"distributed": hosts | {"process_id": rank}}} for rank in (0, 1)]
    # Only the first gets the signal, and both have to stop.
    first, second = (
        finish(x, -signal.SIGTERM) for x in [start(short | x, out, 2, 20) for x in both]
    )
    assert "4 x cpu on 2 hosts" in first and "resuming at update 10" in first
    assert "training" not in second and (out / "checkpoints/0-20").is_dir()
    seqmix.fit(short, out, progress=False)
    assert_close_runs(out, alone.path)


def test_members_on_a_mesh_over_members_and_batch_equal_lone_runs(short, tmp_path):
    arms = {
        "plain": {},
        "diverges": {RATE: 1e30},
        "other": {RATE: 1e-3, "seed": 1, "model.dropout": 0.2, "stages.0.objective.delta": 3},
    }
    swept = short | {"sweep": {"arms": arms}}
    said = finish(start(swept | {"hardware": {"batch_devices": 2}}, tmp_path / "mesh", 4))
    assert "3 to train, 4 at a time, on 4 x cpu" in said
    seqmix.sweep(swept, tmp_path / "alone", progress=False)
    mesh, alone = SweepFolder(tmp_path / "mesh"), SweepFolder(tmp_path / "alone")
    assert mesh.run("diverges").divergence()["step"] == 10
    for name in ("plain", "other"):
        assert_close_runs(mesh.run(name).path, alone.run(name).path)


def test_mapped_members_with_a_host_reward_resume_from_different_updates(tmp_path, monkeypatch):
    lines = [" ".join(x) for x in itertools.permutations("abcd", 3)]
    objective = {"kind": "reinforce", "reward": "chrf", "baseline": "none"}
    stage = {"objective": objective, "optimizer": {"eps": 1e-4}, "steps": 30, "validate_every": 10}
    config = {
        "data": {"train": {"source": lines, "target": lines}, "tokenizer": {"kind": "word"}},
        "model": {"kind": "transformer", "width": 8, "layers": 1},
        "precision": "float32",
        "stages": [stage],
    }
    alone = seqmix.fit(config | {"seed": 1}, tmp_path / "alone", progress=False)

    def interrupt(folder, record):
        if (record["kind"], record["step"]) == ("valid", 20):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("jax.default_backend", lambda: "gpu")  # where members are mapped
    with pytest.raises(KeyboardInterrupt):
        seqmix.sweep(config, tmp_path / "mapped", {"seed": [0, 1]}, callback=interrupt)
    runs = SweepFolder(tmp_path / "mapped").runs()
    assert [max(run.checkpoints.iterdir()).name for run in runs] == ["0-20", "0-10"]
    assert runs[1].metrics.read()[1]["members_at_once"] == 2
    seqmix.sweep(config, tmp_path / "mapped", {"seed": [0, 1]}, progress=False)
    assert_close_runs(runs[1].path, alone.path)


def test_asking_for_hardware_that_is_not_there_is_an_error(config, tmp_path):
    absent = "tpu" if jax.default_backend() == "gpu" else "gpu"
    with pytest.raises(SeqmixError, match=f"platform is {absent}, but JAX runs on a"):
        seqmix.fit(config | {"hardware": {"platform": absent}}, tmp_path / "run")
    with pytest.raises(SeqmixError, match="batch_devices is 9999"):
        seqmix.sweep(
            config | {"hardware": {"batch_devices": 9999}}, tmp_path / "run", {"seed": [0]}
        )
    assert not (tmp_path / "run").exists()
