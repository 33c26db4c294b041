"""Helpers for tests that train. JAX is not imported here, so that conftest can set it up first."""

import copy
import os
import subprocess
import sys

import numpy as np

from seqmix.store import RunFolder


def tiny_config(data):
    """Every test that trains uses these shapes, so that they are compiled once."""
    return {
        "data": copy.deepcopy(data) | {"tokenizer": {"kind": "word"}},
        "model": {"width": 32, "dropout": 0.1},
        "evaluation": {"tokenize": "none"},
        "batch_size": 16,
        "precision": "float32",
        "updates_per_call": 10,
        "stages": [
            {
                "objective": {"kind": "xent"},
                "optimizer": {"learning_rate": 2e-2},
                "steps": 135,
                "validate_every": 45,
            },
            {
                "objective": {"kind": "mixer"},
                "optimizer": {"learning_rate": 2e-3},
                "steps": 40,
                "validate_every": 20,
            },
        ],
    }


def usual_compiler():
    """The environment for a command that compiles as a user's would, and not as conftest has it."""
    return os.environ | {"XLA_FLAGS": ""}


def seqmix_command(*arguments, stdin=b"", **options):
    command = [sys.executable, "-m", "seqmix", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=500, **options)


def last_state(path):
    """The bytes of the newest checkpoint's arrays: weights, moments, head and step."""
    newest = max(path.glob("checkpoints/[0-9]*"), key=lambda p: [*map(int, p.name.split("-"))])
    return newest.name, {p.parent.name: p.read_bytes() for p in newest.glob("leaves.*/0*")}


def assert_same_run(path, other, logs=True):
    ours, theirs = RunFolder(path), RunFolder(other)
    assert ours.results() == theirs.results()
    for stage in range(len(theirs.results())):
        np.testing.assert_equal(ours.best(stage), theirs.best(stage))
    assert len(last_state(other)[1]) > 15
    assert last_state(path) == last_state(other)
    assert ours.samples.read() == theirs.samples.read()
    if logs:
        untimed = {"seconds": 0, "sentences_per_second": 0, "members_at_once": 0}
        ours, theirs = ([r | untimed for r in run.metrics.read()] for run in (ours, theirs))
        assert ours == theirs
