"""What a report needs to know of a split, so that it can do without the data."""

from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seqmix.scoring.statistics import Formula
from seqmix.store.files import read_json, reading, write_json


class Example(NamedTuple):
    source: str
    reference: str


class Evidence(NamedTuple):
    formula: Formula
    statistics: np.ndarray  # [sentence, statistic]
    examples: list[Example]  # the split's first lines


def write_evidence(path: Path, evidence: Evidence) -> None:
    parts = {"statistics": evidence.statistics.tolist(), "examples": evidence.examples}
    write_json(path, asdict(evidence.formula) | parts, indent=None)


def read_evidence(path: Path) -> Evidence:
    with reading(path):
        stored = read_json(path)
        return Evidence(
            Formula(stored["forms"], stored["weights"]),
            np.array(stored["statistics"], float),
            [Example(*pair) for pair in stored["examples"]],
        )
