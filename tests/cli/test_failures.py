"""Commands that are killed, stopped or short of disk end as unbroken ones do."""

import pkgutil
import random
import re
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count

import pytest
import yaml

import seqmix
from seqmix.cli import main
from seqmix.store import SweepFolder
from tests.support import assert_same_run

GRID = {"stages.1.optimizer.learning_rate": [1e-3, 2e-3]}  # the second is that of `trained`
SIZE = resource.RLIMIT_FSIZE


@pytest.fixture
def path(config, tmp_path):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config | {"sweep": GRID}))
    return tmp_path / "c.yaml"


def start(command, path, out, until="training pairs"):
    """The process, once it has said `until`."""
    arguments = [sys.executable, "-m", "seqmix", command, path, "--out", out]
    process = subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    assert any(until in line for line in process.stderr)
    return process


def wait_for_a_save(process, out):
    def unfinished():
        with suppress(OSError):  # files come and go
            return {*out.rglob("*.partial"), *out.rglob("*orbax-checkpoint-tmp*")}

    stale = unfinished() or set()
    while process.poll() is None and not (unfinished() or set()) - stale:
        time.sleep(0.001)


@pytest.mark.parametrize("command", ["train", "sweep"])
def test_kills_at_random_moments_change_nothing(trained, path, command, request):
    rng, kills = random.Random(0), request.config.getoption("--kills")
    for out in (path.with_name(str(number)) for number in count()):
        while kills:
            with start(command, path, out) as process:
                time.sleep(rng.uniform(0, 8))
                if kills % 2:
                    wait_for_a_save(process, out)
                process.kill()
            if process.returncode == 0:  # it was too late, so the next kills get a new folder
                break
            assert process.returncode == -signal.SIGKILL
            kills -= 1
        assert main([command, str(path), "--out", str(out)]) == 0
        run = out if command == "train" else SweepFolder(out).run("learning_rate=0.002").path
        assert_same_run(run, trained.path)
        if not kills:
            return


def test_sigterm_and_ctrl_c_save_and_exit_with_a_message(trained, path, capsys):
    out = path.with_name("run")
    for number, until in ((signal.SIGTERM, " 0/135  valid"), (signal.SIGINT, "resuming at")):
        with start("train", path, out, until) as process:
            assert main(["train", str(path), "--out", str(out)]) == 1
            process.send_signal(number)
            said = process.stderr.read()
        assert (process.returncode, "Traceback" in said) == (128 + number, False)
        assert said.endswith("The same command resumes a run.\n")
    assert "Another process is writing" in capsys.readouterr().err
    assert main(["train", str(path), "--out", str(out)]) == 0
    assert_same_run(out, trained.path)


@pytest.mark.parametrize("saving", ["checkpoints.Checkpoints.save", "stage.Stage.validate"])
def test_a_full_disk_is_named_and_loses_nothing(trained, path, monkeypatch, capsys, saving):
    """A limit on the size of files stands in for the disk, from update 90 on."""
    original, limits = pkgutil.resolve_name(f"seqmix.training.{saving}"), resource.getrlimit(SIZE)

    def limited(owner, state):
        resource.setrlimit(SIZE, (8000 if state.step == 90 else limits[0], limits[1]))
        try:
            return original(owner, state)
        finally:
            resource.setrlimit(SIZE, limits)

    command = ["train", str(path), "--out", str(out := path.with_name("run"))]
    with monkeypatch.context() as patch:
        patch.setattr(f"seqmix.training.{saving}", limited)
        assert main(command) == 1
    assert re.search(r"Cannot write .*: File too large\. What was saved", capsys.readouterr().err)
    assert (out / "checkpoints/0-45").exists() and not [*out.rglob("*.partial")]
    assert seqmix.load(out).translate(["der hund läuft ."])[0]
    assert main(command) == 0
    assert_same_run(out, trained.path)
