import base64
import csv
import io
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from seqmix import SeqmixError, read_report
from seqmix.config import as_config
from seqmix.reports.formats import FORMATS
from seqmix.reports.sheets import Sheet
from seqmix.scoring.statistics import Formula
from seqmix.store import Entry, Evidence, Example, Manifest, RunFolder, SweepFolder

RATE = "stages.0.optimizer.learning_rate"
NASTY = "=1+1 <script>x</script> | 50% \\input{a_b} *$x$*\n\x1b[2J"


def write_run(
    folder, seed, rate, valid, test, signature="nrefs:1", kind="xent", text="a b", beam=None
):
    """A run with these scores. A `valid` of None has diverged. A beam adds its size to them."""
    stage = {"objective": {"kind": kind}, "optimizer": {"learning_rate": rate}}
    data = {"train": {"source": "/gone.de", "target": "/gone.en"}}
    config = as_config(
        {"data": data, "seed": seed, "stages": [stage], "evaluation": {"beam": beam}}
    )
    prints = {"data.valid": "v", "data.test": "t"}
    folder.save_manifest(Manifest(config=config, fingerprints=prints, output_limit={}, versions={}))
    stamp = {"stage": 0, "step": 5, "seconds": 1}
    pace = {"sentences": 8, "sentences_per_second": 4, "cross_entropy": 2.0}
    folder.metrics.append(stamp | {"kind": "train"} | pace)
    if valid is None:
        return folder.metrics.append(stamp | {"kind": "diverged", "symptom": "the loss is nan"})
    folder.metrics.append(stamp | {"kind": "valid", "score": valid})
    result = {"stage": 0, "objective": kind, "steps": 5, "best_step": 5}
    scores = {"valid": valid, "test": test}
    scores |= {f"{split}_beam": score + beam for split, score in scores.items() if beam}
    for split, score in scores.items():
        statistics = np.c_[np.linspace(-0.1, 0.1, 20) + score / 100, np.ones(20)]
        examples = [Example(text, "a c")]
        folder.save_evidence(0, split, Evidence(Formula(["mean"], [1]), statistics, examples))
        folder.save_outputs(0, split, [text.replace("\n", " ")] * 20)
        result[split] = {"metric": "edit", "score": score, "signature": signature}
        result[split]["length_ratio"] = score / 40
    folder.finish_stage(0, result)


def write_sweep(path, scores, **options):
    """`scores` has the validation and test score of each seed, for each arm and rate."""
    sweep, entries = SweepFolder(path), []
    for (arm, rate), seeds in scores.items():
        for seed, pair in enumerate(seeds):
            entries.append(Entry(str(len(entries)), arm, {RATE: rate, "seed": seed}))
            if pair:
                write_run(sweep.run(entries[-1].name), seed, rate, *pair, **options.get(arm, {}))
    sweep.save_entries(entries)
    return path


@pytest.fixture
def study(tmp_path):
    return write_sweep(
        tmp_path,
        {
            ("control", 0.1): [(30, 30), (32, 31), (34, 35)],
            ("control", 0.2): [(20, 90), (20, 90), (20, 90)],
            ("new", 0.1): [(10, 10), (10, 10), (10, 10)],
            ("new", 0.2): [(40, 35), (40, 37), (40, 42)],
            ("new", 0.4): [(99, 99), (None, None), (99, 99)],
            ("copy", 0.1): [(30, 30), (32, 31), (34, 35)],
        },
    )


def test_arms_are_chosen_on_validation_and_tested_on_test(study):
    report = read_report(study)
    control, new, copy = report.arms
    assert [control[x] for x in ("learning_rate", "valid", "valid_spread", "test")] == [
        0.1,
        32,
        2,
        32,
    ]
    assert (new["learning_rate"], new["gain"]) == (0.2, pytest.approx(6))
    assert 2 < new["low"] < 4.5 and new["p_holm"] == 2 * new["p_value"] < 0.05
    assert (copy["gain"], copy["p_value"]) == (0, 1)
    assert [path.name for path in report.best("new")] == ["9", "10", "11"]
    assert read_report(study, baseline="new").arms[0]["gain"] == pytest.approx(-6)
    text = report.render()
    assert "new scores above control: +6.00" in text and "copy is not clearly different" in text
    assert re.search("13 +diverged +stage 0, update 5: the loss is nan", text)
    assert re.findall(r"(\w+): the best learning_rate.*(low|high)est", text) == [("control", "low")]


def test_without_test_scores_the_arms_are_tested_on_validation(study):
    report = read_report(study, test=False)
    assert report.arms[1]["gain"] == pytest.approx(8) and "test" not in report.arms[1]
    assert "test edit" not in report.render() + report.render("html")


def test_beam_scores_are_those_of_the_settings_that_greedy_scores_chose(tmp_path):
    scores = {("a", 0.1): [(30, 20)], ("b", 0.1): [(10, 90)], ("b", 0.2): [(40, 26)]}
    report = read_report(write_sweep(tmp_path, scores, a={"beam": 4}, b={"beam": 4}))
    names = "test", "test_beam", "gain_beam", "length_ratio", "length_ratio_beam"
    assert [report.arms[1][x] for x in names] == pytest.approx([26, 30, 6, 0.65, 0.75])
    for form in ("text", "html"):
        assert re.search(r"(?s)26\.00.*65\.0%.*Greedy.*30\.00.*75\.0%.*Beam 4", report.render(form))


@pytest.mark.parametrize("other", [None, 5])
def test_unlike_beams_are_not_compared(tmp_path, other):
    scores = {(arm, 0.1): [(30, 30)] for arm in "ab"}
    report = read_report(write_sweep(tmp_path, scores, a={"beam": 4}, b={"beam": other}))
    assert "test_beam" not in report.arms[0] and "differ in their beam" in report.render()


def test_an_unfinished_sweep_compares_settings_on_the_same_seeds(tmp_path):
    scores = {("a", 0.1): [(31, 0), (10, 0)], ("a", 0.2): [(30, 0), None], ("b", 0.1): [None]}
    report = read_report(write_sweep(tmp_path, scores))
    assert [(x["learning_rate"], x["seeds"]) for x in report.arms] == [(0.1, 2), (0.1, 0)]
    assert report.render().count("not started") == 2


def test_an_arm_whose_seed_diverged_is_shown_but_not_tested(tmp_path):
    scores = {("a", 0.1): [(1, 1), (2, 2)], ("b", 0.1): [(50, 50), (None, None)]}
    report = read_report(write_sweep(tmp_path, scores))
    assert report.arms[1]["diverged"] == 1 and "p_value" not in report.arms[1]
    assert "1 of 2" in report.render()


def test_scores_with_different_signatures_never_share_a_column(tmp_path):
    scores = {(arm, 0.1): [(30, 30)] for arm in "abc"}
    report = read_report(write_sweep(tmp_path, scores, b={"signature": "nrefs:2"}))
    assert [[arm.name for arm in table.arms] for table in report.tables] == [["a", "c"], ["b"]]
    assert {"table.csv", "table-2.csv"} < {path.name for path in report.write().parent.iterdir()}


def test_without_named_arms_only_the_rates_are_tuned(tmp_path):
    sweep, entries = SweepFolder(tmp_path), []
    for width, rate, score in ((2, 0.1, 1), (2, 0.2, 2), (4, 0.1, 4), (4, 0.2, 3)):
        entries.append(Entry(str(score), None, {"model.width": width, RATE: rate}))
        write_run(sweep.run(str(score)), 0, rate, score, score)
    sweep.save_entries(entries)
    assert {x["arm"]: x["valid"] for x in read_report(tmp_path).arms} == {
        "width=2": 2,
        "width=4": 4,
    }
    by_rate = read_report(tmp_path, by=["learning_rate"]).arms
    assert [(x["width"], x["valid"]) for x in by_rate] == [(4, 4), (4, 3)]


def test_a_plain_folder_of_runs_is_grouped_by_config(tmp_path):
    for name, seed, kind in [("mle-0", 0, "xent"), ("mle-1", 1, "xent"), ("rl", 0, "mixer")]:
        write_run(RunFolder(tmp_path / name), seed, 0.1, 30 + seed, 30, kind=kind)
    write_run(RunFolder(tmp_path / "mle-2"), 1, 0.1, 31, 30)
    report = read_report(tmp_path)
    assert [(x["arm"], x["seeds"]) for x in report.arms] == [("mle", 2), ("rl", 1)]
    assert "mle-2 repeats mle-1" in report.render() and "rl: with one seed" in report.render()
    assert read_report(tmp_path / "rl").arms[0]["valid"] == 30
    (tmp_path / "rl/run.json").write_text("{")
    assert re.search("damaged.* left out", read_report(tmp_path).render())


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_users_text_stays_text_in_every_form(tmp_path):
    scores = {(arm, rate): [(30 + rate, 30)] for arm in ("a", NASTY) for rate in (0.1, 0.2)}
    report = read_report(write_sweep(tmp_path, scores, a={"text": NASTY}))
    page = Page(report.render("html"))
    assert "script" not in page.tags and page.text.count(NASTY) > 5
    pictures = [base64.b64decode(x.removeprefix("data:image/svg+xml;base64,")) for x in page.links]
    assert ["at the edge" in str([*ElementTree.fromstring(x).itertext()]) for x in pictures] == [
        False,
        True,
        False,
    ]
    assert [x["arm"] for x in csv.DictReader(io.StringIO(report.render("csv")))] == [
        "a",
        f"'{NASTY}",
    ]
    assert "\x1b" not in report.render()
    assert any("*$x$*" in text for text in ElementTree.fromstring(report.render("svg")).itertext())
    rows = [line for line in report.render("markdown").splitlines() if line.startswith("|")]
    assert len(rows) == 4 and len({len(re.findall(r"(?<!\\)\|", row)) for row in rows}) == 1
    assert r"\<script\>x\</script\> \| 50% \\input{a_b} \*\$x\$\*" in rows[-1]
    assert r"50\% \textbackslash{}input\{a\_b\} {*}\$x\$" in report.render("latex")
    header = FORMATS["latex"].sheet(Sheet(["--fast `a''"], [], 1))[2]
    assert header == r"-{}-fast \textasciigrave{}a'{}' \\"


def test_a_seed_that_lacks_an_added_stage_is_not_averaged_with_the_others(tmp_path):
    run = SweepFolder(write_sweep(tmp_path, {("a", 0.1): [(30, 30), (40, 40)]})).run("1")
    manifest = run.manifest()
    config = manifest.config.model_copy(update={"stages": manifest.config.stages * 2})
    run.save_manifest(manifest.model_copy(update={"config": config}))
    shutil.copytree(run.stage_path(0), run.stage_path(1))
    report = read_report(tmp_path)
    assert [(x["seeds"], x["valid"]) for x in report.arms] == [(1, 40)]
    assert "other runs have a stage 1" in report.render()


def test_a_folder_that_is_not_ours_is_neither_read_nor_overwritten(study):
    (study / "report").mkdir()
    (study / "report/table.md").write_text("mine")
    with pytest.raises(SeqmixError, match="not a report folder"):
        read_report(study).write()
    assert (study / "report/table.md").read_text() == "mine"
    with pytest.raises(SeqmixError, match="not a sweep, a run"):
        read_report(study / "report")


def test_the_command_writes_every_form_without_jax(study):
    code = "import sys; sys.modules['jax'] = None; from seqmix.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "report", study, "--format", "markdown"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert done.stdout == (study / "report/table.md").read_bytes()
    assert (study / "report/members.csv").read_text().count("\n") == 19
    assert "the loss is nan" in Page((study / "report/index.html").read_text("utf-8")).text
