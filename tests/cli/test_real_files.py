"""Files as people save them give what clean ones give."""

import gzip
import json
import os
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import yaml
from sacrebleu.metrics import BLEU, CHRF

import seqmix
from seqmix import SeqmixError
from seqmix.cli import main
from seqmix.config import as_config, read_config
from seqmix.data.lines import read_lines
from seqmix.training.experiment import Experiment
from seqmix.training.summary import describe_data
from tests.support import assert_same_run, last_state, seqmix_command

WAYS = {
    "tabs": lambda text: text.replace(" ", "\t"),
    "no-break spaces": lambda text: text.replace(" d", "\xa0d").replace(" t", "\u202ft"),
    "line separators": lambda text: text.replace(" .", "\u2028.").replace(" a", "\x85a"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "no final newline": lambda text: text.rstrip("\n"),
    "blank lines": lambda text: text + "\n\n \n",
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
}
REFERENCES = [
    "Ein Bär aß 3.5 Äpfel .",
    "Кот сидит дома , а пёс спит .",
    "猫 は 家 に いる 。",
    "Tschüs",
]
OUTPUTS = ["Der Bär aß 3.5 Äpfel .", "Кот спит дома , а пёс спит .", "猫 は 外 に いる 。", ""]


def save(path, text, ways=WAYS):
    for way in ways:
        text = WAYS[way](text)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return str(path)


def untidy_data(config, folder):
    """Only the sources have surplus blank lines."""
    for name in ("train", "valid", "test"):
        for side, ways in (("source", WAYS), ("target", WAYS.keys() - {"blank lines"})):
            text = Path(config["data"][name][side]).read_text("utf-8")
            ordered = [way for way in WAYS if way in ways]
            config["data"][name][side] = save(folder / f"{name} {side} ü.gz", text, ordered)
    return config


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("metric", "oracle"), [("bleu", BLEU()), ("chrf", CHRF())])
def test_score_and_compare_equal_sacrebleu_on_clean_files(tmp_path, capsys, way, metric, oracle):
    clean = save(tmp_path / "clean", "\n".join(OUTPUTS) + "\n", [])
    untidy = save(tmp_path / "my references.gz", "\n".join(REFERENCES) + "\n", [way])
    assert main(["score", clean, "--ref", untidy, "--metric", metric, "--json"]) == 0
    expected = oracle.corpus_score(OUTPUTS, [REFERENCES]).score
    assert json.loads(capsys.readouterr().out)["score"] == expected > 20

    perfect = save(tmp_path / "perfect", "\n".join(REFERENCES) + "\n", [])
    assert main(["compare", clean, untidy, "--ref", perfect, "--metric", metric, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["difference"] == pytest.approx(100 - expected)


@pytest.mark.parametrize("way", WAYS)
def test_a_config_reads_the_same(tmp_path, way):
    text = "# für a test .\ndata: {train: {source: a, target: b}}  # . d\nseed: 3\n"
    clean, untidy = (save(tmp_path / x, text, ways) for x, ways in (("a", []), ("b.gz", [way])))
    assert read_config(Path(untidy)) == read_config(Path(clean))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"data:\n\ttrain: a", "line 2: YAML is indented"), (b"a: 1\n# f\xfcr", "line 2: not UTF-8")],
)
def test_a_config_that_cannot_be_read_gives_its_line(tmp_path, content, message):
    (tmp_path / "c.yaml").write_bytes(content)
    with pytest.raises(SeqmixError, match=message):
        read_config(tmp_path / "c.yaml")


def test_training_in_an_ascii_locale_ends_with_the_same_weights(trained, config, tmp_path):
    text = yaml.safe_dump(untidy_data(config, tmp_path), allow_unicode=True, width=1000)
    path, out = save(tmp_path / "mein lauf ä.yaml", text, ["crlf", "bom"]), tmp_path / "lauf ö"
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = seqmix_command("train", path, "--out", out, env=ascii_locale)
    assert done.returncode == 0, done.stderr.decode()
    assert last_state(out) == last_state(trained.path)
    assert seqmix.load(out).results == trained.results


def test_subwords_and_their_batches_are_the_same(config, tmp_path):
    del config["data"]["tokenizer"]
    clean = Experiment.prepare(as_config(config))
    untidy = Experiment.prepare(as_config(untidy_data(config, tmp_path)))
    assert clean.tokenizers == untidy.tokenizers
    np.testing.assert_equal(clean.feed(0)(0), untidy.feed(0)(0))


def test_a_table_trains_as_its_two_files_do(trained, config, tmp_path):
    rows = zip(*(read_lines(Path(x)) for x in config["data"]["train"].values()), strict=True)
    table = save(tmp_path / "a.tsv", "\n".join(map("\t".join, [("de", "en"), *rows])), [])
    config["data"]["train"] = {"file": table, "source_column": "de", "target_column": "en"}
    assert_same_run(seqmix.fit(config, tmp_path / "run", progress=False).path, trained.path)


def test_a_moved_run_translates_a_file_without_its_data(trained, data, tmp_path, capsys):
    moved = shutil.copytree(trained.path, tmp_path / "moved", ignore=lambda *_: ["checkpoints"])
    (moved / "run.json").write_text((moved / "run.json").read_text().replace("corpus", "gone"))
    source = save(tmp_path / "my text.gz", Path(data["test"]["source"]).read_text("utf-8"))
    assert main(["translate", str(moved), source]) == 0
    assert capsys.readouterr().out == (moved / "stages/1/test.txt").read_text("utf-8") + "\n\n"


def test_training_says_what_it_dropped_does_not_know_and_has_seen():
    train = {"source": ["a b", "a b", "a c", "", "a a a a"], "target": ["x", "x", "x y", "x", "x"]}
    data = {
        "train": train,
        "valid": {"source": ["a d"], "target": ["x"]},
        "test": {"source": ["a\xa0b", "b a"], "target": ["x", "x"]},
        "tokenizer": {"kind": "word"},
        "max_length": 3,
    }
    config = as_config({"data": data, "stages": [{"objective": {"kind": "xent"}}]})
    assert describe_data(Experiment.prepare(config)) == [
        "dropped 1 training pairs with an empty side",
        "dropped 1 training pairs longer than data.max_length, 3 tokens",
        "3 training pairs in 1 batches, 1 validation pairs",
        "source: 4 word symbols; unknown are 16.7% of training tokens and 50.0% of validation's",
        "target: 3 word symbols; unknown are 25.0% of training tokens and 0.0% of validation's",
        "warning: data.train also has 1 of the 2 sources of data.test",
    ]
