import re
from pathlib import Path

import pytest
import yaml

from seqmix.config import as_config, objectives, optimizers, schema, stages
from seqmix.config.section import Section

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["usage.md", "optimizers.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = blocks(page, "python")
    assert examples
    exec("\n".join(examples), {})


def test_the_yaml_examples_are_valid():
    config = yaml.safe_load(*blocks("config.md", "yaml"))
    examples = yaml.safe_load(*blocks("optimizers.md", "yaml"))
    config["stages"] = [{"objective": {"kind": "xent"}, "optimizer": x} for x in examples]
    assert [s.optimizer.kind for s in as_config(config).stages] == [x["kind"] for x in examples]


@pytest.mark.parametrize(
    ("module", "page"),
    [
        (schema, "config.md"),
        (stages, "config.md"),
        (objectives, "config.md"),
        (optimizers, "optimizers.md"),
    ],
)
def test_every_key_is_documented(module, page):
    sections = [x for x in vars(module).values() if isinstance(x, type) and issubclass(x, Section)]
    keys = {key for section in sections for key in section.model_fields}
    code = " ".join(re.findall(r"`+([^`]+)`+", (DOCS / page).read_text("utf-8")))
    assert keys and not keys - set(re.findall(r"\w+", code))
