from xml.etree import ElementTree

import numpy as np
import pytest

from seqmix import SeqmixError
from seqmix.cli import main
from seqmix.probes import exposure_bias
from seqmix.tokens import END
from tests.probes.lookup import lookup_run
from tests.toy import LETTERS

DATA = {"source": ["a b c", "d e f"], "target": ["a b c d e f", "a b"]}


def follower(trained, chances):
    """From each token, or "" at the start, to the chances of what comes next."""
    kernel = np.full((len(LETTERS),) * 2, -30.0)
    for last, following in chances.items():
        for token, chance in following.items():
            kernel[LETTERS.encode(last)[0], LETTERS.encode(token)[0]] = np.log(chance)
    return lookup_run(trained, LETTERS, "token", kernel)


@pytest.fixture(scope="module")
def derailed(trained):
    """Its likeliest first token is wrong and leads nowhere. Beam search finds the right one."""
    right = {last: {token: 1} for last, token in zip("abcdef", [*"bcdef", ""], strict=True)}
    wrong = {"g": {"h": 0.6, "g": 0.4}, "h": {"g": 0.6, "h": 0.4}}
    return follower(trained, {"": {"g": 0.6, "a": 0.4}} | right | wrong)


def test_a_model_that_never_recovers_has_the_whole_gap(derailed):
    found = exposure_bias(derailed, DATA, [2, 6])
    assert [tuple(gap) for gap in found.gaps] == [pytest.approx((2, 1, 100, 0, 100, 100))]
    assert found.greedy == 0
    assert found.beam == pytest.approx(100 * (8 / 12 * 6 / 10 * 4 / 8 * 3 / 6) ** 0.25)
    with pytest.raises(SeqmixError, match="No sentence"):
        exposure_bias(derailed, DATA, [3, 6])


def test_the_interval_is_that_of_drawing_sentences(derailed):
    """The gap is 100 times the share of the first kind of sentence, and that share is binomial."""
    data = {"source": ["a"] * 100, "target": ["a b c d e f", "a b a a a a"] * 50}
    (gap,) = exposure_bias(derailed, data, [2]).gaps
    assert (gap.gap, gap.low, gap.high) == pytest.approx((50, 40, 60), abs=1.01)


def test_a_model_that_ignores_its_inputs_has_no_gap_and_only_its_continuation_counts(trained):
    kernel = np.zeros((len(LETTERS),) * 2)
    kernel[range(7), LETTERS.encode("g b c d e h")] = 30
    assert kernel[6, END]
    (gap,) = exposure_bias(lookup_run(trained, LETTERS, "position", kernel), DATA, [1]).gaps
    assert (gap.sentences, gap.gap, gap.low, gap.high) == (2, 0, 0, 0)
    assert gap.after_own == pytest.approx(100 * (5 / 10 * 3 / 8 * 2 / 6 * 1 / 4) ** 0.25)


def test_the_command_probes_the_validation_data_and_draws_names_as_text(
    derailed, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("seqmix.load", lambda *_: derailed)
    name, plot = "_<b>$x$", tmp_path / "gap.svg"
    assert main(["exposure", name, "--prefix", "1", "--plot", str(plot)]) == 0
    assert capsys.readouterr().out.split("\n")[1].split()[:3] == [name, "1", "60"]
    assert [*ElementTree.parse(plot).getroot().itertext()].count(name) == 2
