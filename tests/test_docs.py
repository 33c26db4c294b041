import re
from pathlib import Path

import optax
import pytest
import yaml

import seqmix
from seqmix import SeqmixError
from seqmix.config import as_config, data, hardware, models, objectives, optimizers, schema, stages
from seqmix.config.section import Section
from seqmix.config.sweep import read_sweep

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["usage.md", "optimizers.md", "sweeps.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = blocks(page, "python")
    assert examples
    exec("\n".join(examples), {})


def test_a_users_reward_and_model_are_short_and_train(tmp_path, monkeypatch):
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
    code = " ".join(re.findall(r"`+([^`]+)`+", (DOCS / page).read_text("utf-8")))
    assert keys and not keys - set(re.findall(r"\w+", code))
