"""The demo's experiment: one cross-entropy model, continued by MIXER and by a control."""

from pathlib import Path
from typing import Any

import yaml

from seqmix.data.grammar import write_corpus
from seqmix.errors import SeqmixError
from seqmix.inference import Run, load
from seqmix.store import RunFolder
from seqmix.training.fitting import fit

_MARK = "GENERATED.txt"
_SIZES = {"train": 8000, "valid": 1000, "test": 1000}


def _config(second_objective: str) -> dict[str, Any]:
    def stage(kind: str, learning_rate: float, steps: int) -> dict[str, Any]:
        optimizer = {"learning_rate": learning_rate}
        return {"objective": {"kind": kind}, "optimizer": optimizer, "steps": steps}

    files = {
        split: {"source": f"data/{split}.de", "target": f"data/{split}.en"} for split in _SIZES
    }
    return {
        "data": {**files, "tokenizer": {"kind": "word"}},
        "model": {"width": 64, "dropout": 0.1},
        "evaluation": {"tokenize": "none"},
        "stages": [stage("xent", 1e-2, 400), stage(second_objective, 1e-3, 400)],
    }


def write_demo(folder: Path) -> None:
    """The corpus and two configs, unless they are there already."""
    if any(folder.glob("*")) and not (folder / _MARK).exists():
        raise SeqmixError(f"{folder} is not empty. Choose another folder for the demo.")
    if not (folder / "control.yaml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARK).write_text("`seqmix demo` generated the text in data/ from a grammar.\n")
        write_corpus(folder / "data", **_SIZES)
        for name, objective in (("mixer", "mixer"), ("control", "xent")):
            (folder / f"{name}.yaml").write_text(
                yaml.safe_dump(_config(objective), sort_keys=False)
            )


def run_demo(folder: Path) -> dict[str, Run]:
    """Train both configs in `folder`, and return the three models."""
    write_demo(folder)
    mixer = fit(folder / "mixer.yaml", folder / "mixer")
    if not (folder / "control").exists():
        RunFolder(mixer.path).branch(folder / "control", stages=1)
    control = fit(folder / "control.yaml", folder / "control")
    return {"cross-entropy": load(mixer.path, stage=0), "control": control, "MIXER": mixer}
