"""A model that draws each token from one distribution has gradients that can be enumerated."""

import json
from itertools import product

import numpy as np
import pytest

from seqmix import SeqmixError
from seqmix.cli import main
from seqmix.data.tokenizer import Tokenizer
from seqmix.objectives.policy import sample_limit
from seqmix.probes import gradient_variance
from tests.probes.lookup import lookup_run
from tests.toy import every_output

CHANCES, A = np.array([0.4, 0.1, 0.3, 0.2]), 2  # of END, the unknown token, a and b
ROWS, GOLD_TOKENS = 16, 2
DATA = {"source": ["a"] * ROWS, "target": ["a"] * ROWS}


@pytest.fixture(scope="module")
def run(trained):
    return lookup_run(trained, Tokenizer("word", ["a", "b"]), "nothing", bias=np.log(CHANCES))


def exact_noise(baseline):
    """The reward is 1 for an output that ends and has an `a`."""
    ended, cut_off = every_output(len(CHANCES), sample_limit(GOLD_TOKENS))
    counts = np.array([np.bincount(x, minlength=len(CHANCES)) for x in ended + cut_off])
    chances, scores = (CHANCES**counts).prod(1), counts.sum(1, keepdims=True) * CHANCES - counts
    rewards = np.array([A in x for x in ended] + [False] * len(cut_off), float)[:, None]
    signal = np.square(chances @ (rewards * scores)).sum()

    def variance(b):
        return chances @ np.square((rewards - b) * scores).sum(1) - signal

    if baseline == "leave_one_out":
        # A U-statistic over the 6 pairs of 4 samples, whose variance Hoeffding (1948) gives.
        pairs = (rewards[:, None] - rewards) * (scores[:, None] - scores) / 2
        both = chances @ np.square(pairs).sum(-1) @ chances - signal
        one = chances @ np.square(chances @ pairs).sum(-1) - signal
        return (4 * one + both) / 6, signal
    if baseline == "group":  # given the four rewards, the samples are independent
        given = [chances * (rewards[:, 0] == r) for r in (0, 1)]
        shares, means = np.sum(given, 1), np.array([x @ scores / x.sum() for x in given])
        squares = np.array([x @ np.square(scores).sum(1) / x.sum() for x in given])
        drawn = np.array(list(product((0, 1), repeat=4)))
        weights = (drawn - drawn.mean(1)[:, None]) / (drawn.std(1)[:, None] + 1e-4) / 4
        centres, odds = (weights[..., None] * means[drawn]).sum(1), shares[drawn].prod(1)
        spreads = (np.square(weights) * (squares - np.square(means).sum(1))[drawn]).sum(1)
        signal = np.square(odds @ centres).sum()
        return odds @ (np.square(centres).sum(1) + spreads) - signal, signal
    if baseline == "head":  # with nothing to read, it learns the mean over the sampled tokens
        return variance(np.average(rewards[:, 0], weights=chances * counts.sum(1))), signal
    return variance(0), signal


@pytest.mark.parametrize("baseline", ["none", "head", "leave_one_out", "group"])
def test_the_variance_and_the_ratio_are_those_of_enumeration(run, baseline):
    (found,) = gradient_variance(run, DATA, [baseline], 1500, "rouge1_recall")
    variance, signal = exact_noise(baseline)
    assert found.variance == pytest.approx(variance / ROWS / GOLD_TOKENS**2, rel=0.1)
    assert abs(found.signal_to_noise - ROWS * signal / variance) < 4 * found.standard_error
    assert found.standard_error < 0.1 * found.signal_to_noise


def test_a_reward_on_the_host_gives_what_its_twin_on_the_device_gives(run):
    def has_a(outputs, references, sources):
        return [float("a" in output.split()) for output in outputs]

    host, device = (gradient_variance(run, DATA, ["none"], 16, x) for x in (has_a, "rouge1_recall"))
    assert host[0][2:5] == pytest.approx(device[0][2:5])


def test_the_command_takes_files_and_names_a_mistake(run, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("seqmix.load", lambda *_: run)
    (path := tmp_path / "text").write_text("a\n" * ROWS)
    command = ["variance", "run", "--source", str(path), "--ref", str(path), "--batches", "16"]
    assert main([*command, "--baseline", "none", "--reward", "rouge1_recall", "--json"]) == 0
    (expected,) = gradient_variance(run, DATA, ["none"], 16, "rouge1_recall")
    assert json.loads(capsys.readouterr().out)[0]["variance"] == expected.variance
    assert main([*command, "--baseline", "haed"]) == 1
    assert "leave_one_out" in capsys.readouterr().err
    with pytest.raises(SeqmixError, match="batches must be"):
        gradient_variance(run, DATA, batches=3)
