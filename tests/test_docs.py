import json
import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import optax
import pytest
import yaml

import seqmix
from seqmix import SeqmixError
from seqmix.cli import _COMMANDS, _parse, main
from seqmix.config import (
    as_config,
    data,
    hardware,
    models,
    objectives,
    optimizers,
    read_config,
    schema,
    stages,
)
from seqmix.config.section import Section
from seqmix.config.sweep import read_sweep

DOCS = Path(__file__).parents[1] / "docs"
PAGES = sorted([*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def commands(text):
    return [shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines()]


def code_in(*pages):
    texts = ((DOCS / page).read_text("utf-8") for page in pages)
    return " ".join(re.findall(r"`+([^`]+)`+", "".join(texts)))


@pytest.mark.example
@pytest.mark.parametrize("page", ["usage.md", "optimizers.md", "sweeps.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch, one_bucket):
    monkeypatch.chdir(tmp_path)
    examples = blocks(page, "python")
    assert examples
    exec("\n".join(examples), {})


def test_the_run_folder_is_as_described(trained, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained.path, "runs/mine")
    exec(*blocks("run-folder.md", "python"), {})
    assert str(trained.results[1]["valid"]["score"]) in capsys.readouterr().out
    files = [*trained.path.glob("[!.]*.*"), *trained.path.glob("stages/1/*")]
    keys = [*json.loads((trained.path / "run.json").read_text()), *trained.results[1]["valid"]]
    described = re.findall(r"[\w.]+", code_in("run-folder.md"))
    assert {*(x.name for x in files), *keys} <= set(described)


def test_the_readmes_commands_run(config, data, tmp_path, monkeypatch, capsys):
    """With a small model in place of the default one."""
    monkeypatch.chdir(tmp_path)
    echo, *lines = commands(blocks("../README.md", "sh")[1])
    assert len(as_config(yaml.safe_load(echo[1])).stages) == 2
    config["stages"] = [config["stages"][0] | {"steps": 45}]
    Path(echo[-1]).write_text(yaml.safe_dump(config))
    for path in data["test"].values():
        shutil.copy(path, tmp_path)
    for words in lines:
        assert main(list(takewhile(lambda word: word != ">", words[1:]))) == 0
        out = capsys.readouterr().out
        if ">" in words:
            Path(words[-1]).write_text(out, "utf-8")
    assert len(seqmix.read_report("runs/seeds").members) == 3


def test_the_scaling_examples_ask_for_their_hardware(config, tmp_path, monkeypatch):
    """Programs that do nothing stand in for Slurm."""
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text(yaml.safe_dump(config) + "".join(blocks("scaling.md", "yaml")))
    given = (_parse(words[1:])[1] for words in commands("".join(blocks("scaling.md", "sh"))))
    devices, hosts = (read_config(x.config, x.overrides).hardware for x in given)
    assert (devices.batch_devices, hosts.distributed.num_processes) == (4, 2)

    for name in ("srun", "sbatch"):
        Path(name).write_text("#!/bin/sh\necho Submitted batch job 7\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    arguments = "sweep config.yaml sweep.seed=[0,1] sweep.arms={$(id):} --out out --slurm"
    assert main(arguments.split()) == 0
    script = Path("out/slurm/7_submission.sh").read_text()
    assert all(x in script for x in ("--array=0-1", "--gpus-per-node=1", "--partition=research"))
    assert "$(id)" not in script


def test_a_users_reward_and_model_are_short_and_train(tmp_path, monkeypatch, one_bucket):
    monkeypatch.chdir(tmp_path)
    reward, model, *_ = examples = blocks("extending.md", "python")
    assert len(reward.splitlines()) <= 10 and len(model.splitlines()) <= 50
    exec("\n".join(examples), names := {"__name__": __name__})
    run, scores = names["run"], [r["score"] for r in names["run"].metrics if "score" in r]
    assert run.results[1]["valid"]["metric"] == "0.5 terse + 0.5 rougeL"
    assert scores[-1] > scores[0] + 10
    assert 0 < optax.tree.norm(names["gradient"]) < 1e6

    with pytest.raises(SeqmixError, match="same_model=True and same_reward=True"):
        seqmix.fit(names["config"], run.path)
    seqmix.fit(names["config"], run.path, same_model=True, same_reward=True)
    with pytest.raises(SeqmixError, match="is never run"):
        seqmix.load(run.path)
    Path("mine.py").write_text(model + "\n\ndef other(*sizes, width): return BagOfWords(*sizes, 4)")
    lines = names["sources"][:5]
    assert seqmix.load(run.path, model="mine.py:BagOfWords").translate(lines) == run.translate(
        lines
    )
    with pytest.raises(SeqmixError, match="weights of another model"):
        seqmix.load(run.path, model="mine.py:other")


def test_the_yaml_examples_are_valid():
    config = yaml.safe_load(*blocks("config.md", "yaml"))
    assert as_config(yaml.safe_load(*blocks("usage.md", "yaml"))).data.valid.columns == [2, 1, 3]
    examples = yaml.safe_load(*blocks("optimizers.md", "yaml"))
    config["stages"] = [{"objective": {"kind": "xent"}, "optimizer": x} for x in examples]
    assert [s.optimizer.kind for s in as_config(config).stages] == [x["kind"] for x in examples]
    del config["stages"]
    sweeps = [read_sweep(config | yaml.safe_load(text)) for text in blocks("sweeps.md", "yaml")]
    assert [len(sweep.points) for sweep in sweeps] == [21]


@pytest.mark.parametrize(
    ("module", "page"),
    [
        (schema, "config.md"),
        (data, "config.md"),
        (models, "config.md"),
        (stages, "config.md"),
        (objectives, "config.md"),
        (optimizers, "optimizers.md"),
        (hardware, "scaling.md"),
    ],
)
def test_every_key_is_documented(module, page):
    sections = [x for x in vars(module).values() if isinstance(x, type) and issubclass(x, Section)]
    keys = {key for x in sections if x.__module__ == module.__name__ for key in x.model_fields}
    assert keys and not keys - set(re.findall(r"\w+", code_in(page)))


def test_the_commands_have_just_the_options_that_are_documented(capsys):
    for name in _COMMANDS:
        with pytest.raises(SystemExit):
            main([name, "--help"])
    texts = capsys.readouterr().out, code_in("usage.md", "probes.md", "reports.md", "sweeps.md")
    real, documented = ({*re.findall(r"--[a-z][a-z-]+", text)} - {"--help"} for text in texts)
    assert real == documented


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / (file or page.name)).read_text("utf-8")
        titles = (re.sub(r"[^\w -]", "", x).lower() for x in re.findall(r"(?m)^#+ (.*)", text))
        assert not anchor or anchor in [title.replace(" ", "-") for title in titles]


def test_the_architecture_names_real_files():
    names = re.findall(r"[\w/]+\.py\b", code_in("architecture.md"))
    assert names and not [x for x in names if not (DOCS.parent / "seqmix" / x).exists()]
