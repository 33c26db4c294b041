"""Lists of outputs, samples, minimum Bayes risk and scores of pairs, from Python and the shell."""

import dataclasses
import io
import json
import math
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from seqmix import SeqmixError
from seqmix.cli import main
from seqmix.data.lines import read_lines
from seqmix.data.tokenizer import Tokenizer
from seqmix.tokens import UNKNOWN


@pytest.fixture(scope="module")
def lines(data):
    return list(dict.fromkeys(read_lines(Path(data["valid"]["source"]))))[:8]


def test_n_best_lists_are_ranked_and_their_log_probabilities_are_those_of_the_pairs(trained, lines):
    lists = trained.n_best(lines, 4, alpha=0.6)
    assert [outputs[0].text for outputs in lists] == trained.translate(lines, beam=8, alpha=0.6)
    for texts, scores, log_probs, cut_off in (zip(*outputs, strict=True) for outputs in lists):
        assert len(set(texts)) == 4 and sorted(scores, reverse=True) == list(scores)
        assert not any(cut_off)
        penalties = [((6 + len(text.split())) / 6) ** 0.6 for text in texts]
        np.testing.assert_allclose(np.multiply(scores, penalties), log_probs, rtol=1e-5)
    last = [outputs[-1] for outputs in lists]
    scored = trained.log_probs(lines, [output.text for output in last])
    np.testing.assert_allclose(scored, [output.log_prob for output in last], atol=1e-4)


def test_many_lines_are_searched_in_pools_with_the_same_results(trained, lines):
    assert trained.translate(lines * 65, beam=8) == trained.translate(lines, beam=8) * 65


def test_two_spellings_of_one_text_are_listed_once(trained, lines):
    alike = Tokenizer("word", ["same"] * len(trained.tokenizers.target.symbols))
    run = dataclasses.replace(trained, tokenizers=trained.tokenizers._replace(target=alike))
    lists = [[output.text for output in outputs] for outputs in run.n_best(lines, 8, beam=8)]
    assert all(len(texts) == len(set(texts)) < 8 for texts in lists)


def test_samples_come_as_often_as_their_probabilities_say(trained, lines):
    line = min(lines, key=len)
    drawn = [text for texts in trained.sample([line] * 512, 8) for text in texts]
    best = trained.n_best([line] * 8, 4)[0][0]
    expected = len(drawn) * math.exp(best.log_prob)
    assert expected > 30
    assert drawn.count(best.text) == pytest.approx(expected, abs=4 * math.sqrt(expected))


def test_samples_follow_from_the_line_and_the_seed_and_cool_to_greedy(trained, lines, monkeypatch):
    drawn = trained.sample(lines, 8)
    assert trained.sample(["", *lines[::-1]][:8], 8) == [[""] * 8, *drawn[::-1]][:8]
    assert trained.sample(lines, 8, seed=1) != drawn
    with monkeypatch.context() as patch:
        patch.setattr("seqmix.inference.translator._SOURCE_TOKENS_AT_ONCE", 1)
        assert trained.sample(lines, 8) == drawn
    greedy = [[text] * 8 for text in trained.translate(lines)]
    assert trained.sample(lines, 8, temperature=1e-5) == trained.sample(lines, 8, top_k=1) == greedy


def test_minimum_bayes_risk_picks_the_sample_that_sacrebleu_would(trained, lines, monkeypatch):
    drawn, draw = [], type(trained)._draw
    monkeypatch.setattr(type(trained), "_draw", lambda *a: drawn.append(draw(*a)) or drawn[0])
    picked = trained.minimum_bayes_risk(lines, 8, temperature=0.8)
    bleu = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)
    for best, texts, cut_off in zip(picked, *drawn[0], strict=True):
        totals = {
            y: sum(bleu.sentence_score(y, [other]).score for other in texts[:i] + texts[i + 1 :])
            for i, y in enumerate(texts)
            if not cut_off[i]
        }
        assert totals[best] == pytest.approx(max(totals.values()))
        assert len(totals) > 1


def test_no_decoder_writes_an_unknown_word_unless_the_run_asks_for_that(trained, lines):
    params = jax.tree.map(np.array, trained.params)
    params["output"]["bias"][UNKNOWN] += 30
    run = dataclasses.replace(trained, params=params)
    assert "<unk>" not in str([run.translate(lines), run.n_best(lines, 4), run.sample(lines, 8)])
    assert "<unk>" in dataclasses.replace(run, write_unknown=True).translate(lines)[0]


def test_the_command_gives_what_python_does(trained, lines, tmp_path, monkeypatch, capsys):
    def command(*options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
        status = main(["translate", str(trained.path), *map(str, options)])
        out, err = capsys.readouterr()
        return err if status else out.split("\n")[:-1]

    lines = ["", *lines[:7]]
    expected = [[output._asdict() for output in outputs] for outputs in trained.n_best(lines, 4)]
    assert list(map(json.loads, command("--n-best", 4))) == expected
    assert command("--mbr", 8, "--seed", 3) == trained.minimum_bayes_risk(lines, 8, seed=3)
    assert command("--sample", "--seed", 3) == [x for (x,) in trained.sample(lines, seed=3)]
    (tmp_path / "targets").write_text("the dog\n" * 8)
    scores = list(map(float, command("--score", tmp_path / "targets")))
    assert scores == pytest.approx(trained.log_probs(lines, ["the dog"] * 8), abs=1e-4)
    assert "--top-k is for --sample and --mbr, not plain search" in command("--top-k", 3)
    assert "so give no model" in command("--model", "mine.py:Mine")


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("n_best", {"n": 5, "beam": 2}, "needs a beam of at least 5"),
        ("sample", {"temperature": 0}, "temperature must be"),
        ("sample", {"top_k": 0}, "top_k must be"),
        ("sample", {"samples": 10**9}, "samples must be"),
        ("minimum_bayes_risk", {"samples": 1}, "samples must be a whole number from 2"),
        ("minimum_bayes_risk", {"utility": "chrf"}, "utility must be one of bleu"),
        ("log_probs", {"targets": []}, "1 sources and 0 targets"),
    ],
)
def test_mistakes_are_refused(trained, method, options, message):
    with pytest.raises(SeqmixError, match=message):
        getattr(trained, method)(["der hund"], **options)


def test_no_lines_give_no_results(trained):
    for method in (trained.n_best, trained.sample, trained.minimum_bayes_risk):
        assert method([]) == []
