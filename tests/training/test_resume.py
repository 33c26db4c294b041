import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from jupyter_client.manager import start_new_kernel

import seqmix
from seqmix import SeqmixError
from seqmix.config import as_config
from seqmix.store import RunFolder
from seqmix.training.checkpoints import Checkpoints
from seqmix.training.defaults import with_precision
from seqmix.training.loop import Loop
from tests.support import assert_same_run

# Trains, and sends itself SIGKILL in place of the given call of a function.
KILLED = """
import json, os, pkgutil, signal, sys
import seqmix

config, out, owner, name, calls = json.loads(sys.argv[1])
owner = pkgutil.resolve_name(owner)
original, counter = getattr(owner, name), iter(range(1, calls))

def fatal(*args, **options):
    if not next(counter, 0):
        os.kill(os.getpid(), signal.SIGKILL)
    return original(*args, **options)

setattr(owner, name, fatal)
seqmix.fit(config, out)
"""


def test_a_run_that_is_killed_again_and_again_ends_as_an_unbroken_one(trained, config, tmp_path):
    out = tmp_path / "run [1] ä"
    for moment, left_behind in [
        (("seqmix.training.loop:Loop", "_advance", 8), "checkpoints/0-45"),  # mid-epoch
        (
            ("orbax.checkpoint:PyTreeCheckpointHandler", "finalize", 1),
            "checkpoints/0-90.*",
        ),  # mid-save
        (
            ("seqmix.training.loop:Loop", "_advance", 11),
            "stages/1/best.safetensors",
        ),  # stage change
        (("os", "fsync", 3), "metrics.jsonl.partial"),  # while a log is rewritten
    ]:
        arguments = json.dumps([config, str(out), *moment])
        killed = subprocess.run([sys.executable, "-c", KILLED, arguments], capture_output=True)
        assert killed.returncode == -signal.SIGKILL, killed.stderr.decode()
        assert list(out.glob(left_behind))
    seqmix.fit(config, out, progress=False)
    assert_same_run(out, trained.path)


def test_a_run_stopped_between_its_best_weights_and_its_first_checkpoint(
    config, tmp_path, monkeypatch
):
    config["stages"] = [config["stages"][0] | {"validate_every": 135}]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", Mock(side_effect=KeyboardInterrupt))
        seqmix.fit(config, tmp_path, progress=False)
    best = RunFolder(tmp_path).best(0).score
    assert seqmix.fit(config, tmp_path, progress=False).results[0]["valid"]["score"] == best > 10


def test_a_processor_without_bfloat16_trains_in_float32(config, monkeypatch):
    automatic = as_config(config | {"precision": "auto"})
    monkeypatch.setattr("jax.devices", lambda: [Mock(platform="cpu")])
    for flags, expected in (("avx2 avx512f", "float32"), ("avx512f avx512_bf16", "bfloat16")):
        cpuinfo = Mock(**{"read_text.return_value": f"flags : {flags}"})
        monkeypatch.setattr("seqmix.training.defaults.Path", Mock(return_value=cpuinfo))
        assert with_precision(automatic).precision == expected


def test_automatic_precision_stays_what_the_run_began_with(trained, config, tmp_path, monkeypatch):
    out = shutil.copytree(trained.path, tmp_path / "run")
    monkeypatch.setattr("jax.devices", lambda: [Mock(platform="tpu", device_kind="TPU")])
    assert with_precision(as_config(config | {"precision": "auto"})).precision == "bfloat16"
    assert seqmix.fit(config | {"precision": "auto"}, out).config.precision == "float32"


@pytest.fixture
def interrupted(config, tmp_path, monkeypatch):
    """A run stopped in the middle of MIXER, after its first checkpoint."""
    advance = Loop._advance

    def interrupt(loop, state, updates):
        if updates == range(30, 40) and loop._steps == 40:
            raise KeyboardInterrupt
        return advance(loop, state, updates)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Loop, "_advance", interrupt)
        seqmix.fit(config, tmp_path / "run", progress=False)
    return tmp_path / "run"


def test_mixer_resumes_from_its_checkpoint_after_a_move(trained, config, interrupted, capsys):
    moved = interrupted.rename(interrupted.with_name("moved"))
    config["data"]["train"]["source"] = shutil.copy(config["data"]["train"]["source"], moved.parent)
    seqmix.fit(config, moved)
    assert "resuming at update 20" in capsys.readouterr().err
    assert_same_run(moved, trained.path)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-4] + b"\1\2\3\4", lambda b: b[:9]], ids=["bytes", "cut"]
)
def test_a_damaged_checkpoint_is_reported_and_passed_over(
    trained, config, interrupted, capsys, damage
):
    chunk = max(interrupted.glob("checkpoints/1-20/leaves.*/0*"), key=lambda p: p.stat().st_size)
    chunk.write_bytes(damage(chunk.read_bytes()))
    seqmix.fit(config, interrupted)
    assert "1-20 is damaged" in capsys.readouterr().err
    assert_same_run(interrupted, trained.path)


def test_a_passing_fault_or_lost_weights_stop_a_resume_and_cost_no_checkpoint(
    config, interrupted, monkeypatch
):
    before = sorted(interrupted.glob("checkpoints/*"))
    for fault in (MemoryError(), Exception("Failed reading [os_error_code='5']")):
        with monkeypatch.context() as patch, pytest.raises(SeqmixError, match="Cannot read"):
            patch.setattr("orbax.checkpoint.Checkpointer.restore", Mock(side_effect=fault))
            seqmix.fit(config, interrupted)
    (interrupted / "stages/1/best.safetensors").unlink()
    with pytest.raises(SeqmixError, match="safetensors is missing"):
        seqmix.fit(config, interrupted)
    assert sorted(interrupted.glob("checkpoints/*")) == before


def test_a_branch_with_a_stage_added_equals_the_unbranched_run(trained, config, tmp_path):
    RunFolder(trained.path).branch(tmp_path / "branch", stages=1)
    assert len(seqmix.load(tmp_path / "branch").results) == 1
    seqmix.fit(config, tmp_path / "branch", progress=False)
    assert_same_run(tmp_path / "branch", trained.path)


def test_changed_settings_and_data_are_refused_with_the_difference(trained, config, tmp_path):
    out = shutil.copytree(trained.path, tmp_path / "run")
    with pytest.raises(SeqmixError, match="stages: was 2 of them, now 1"):
        seqmix.fit(config | {"stages": config["stages"][:1]}, out)
    config["stages"][1]["optimizer"]["learning_rate"] = 0.5
    text = Path(config["data"]["valid"]["target"]).read_text().replace("dog", "fox")
    config["data"]["valid"]["target"] = tmp_path / "changed.en"
    (tmp_path / "changed.en").write_text(text)
    with pytest.raises(SeqmixError) as error:
        seqmix.fit(config, out)
    assert str(error.value).split("\n")[1:3] == [
        "  data.valid: the content differs",
        "  stages.1.optimizer.learning_rate: was 0.002, now 0.5",
    ]
    assert RunFolder(out).manifest() == RunFolder(trained.path).manifest()
    assert_same_run(out, trained.path)


def test_a_run_is_usable_after_an_interrupt_in_a_notebook(trained, config, tmp_path):
    manager, client = start_new_kernel()
    out, signalled = str(tmp_path / "run"), []

    def interrupt_midway(message):
        if not signalled and " 45/135  valid" in str(message["content"]):
            signalled.append(manager.interrupt_kernel())

    def run_cell(code, hook):
        return client.execute_interactive(code, output_hook=hook, timeout=400)["content"]

    try:
        fit = f"import seqmix; seqmix.fit({config!r}, {out!r})"
        assert run_cell(fit, interrupt_midway)["ename"] == "KeyboardInterrupt"
        for code in (f"assert seqmix.load({out!r}).translate(['der hund läuft .'])[0]", fit):
            assert run_cell(code, lambda message: None)["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert_same_run(Path(out), trained.path)
