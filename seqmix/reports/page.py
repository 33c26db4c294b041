"""The report as one HTML page, which needs no other file, no script and no network."""

from base64 import b64encode
from difflib import SequenceMatcher
from typing import NamedTuple

import jinja2

from seqmix import __version__
from seqmix.reports import plots, sheets
from seqmix.reports.members import Member
from seqmix.reports.table import Table
from seqmix.store import Example

_SHOWN = 10


class Word(NamedTuple):
    text: str
    is_new: bool  # beside the baseline's output


class Outputs(NamedTuple):
    line: int
    example: Example
    by_arm: dict[str, list[Word]]


def render_page(title: str, members: list[Member], tables: list[Table], notes: list[str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("seqmix.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda text: b64encode(text.encode(errors="replace")).decode()
    return environment.get_template("page.html").render(
        title=title,
        members=members,
        tables=tables,
        notes=notes,
        version=__version__,
        sheets=sheets,
        plots=plots,
        side_by_side=_side_by_side,
        reach=_reach,
    )


def _reach(table: Table) -> float:
    """How far from 0 the drawn intervals go."""
    return max(map(abs, table.interval_ends), default=0) or 1


def _side_by_side(table: Table) -> list[Outputs]:
    """The first validation sentences on which the arms disagree, so that nobody picks them."""
    arms = [table.baseline, *(arm for arm in table.arms if arm is not table.baseline)]
    runs = {x.name: next(iter(x.chosen.finished.values())) for x in arms if x.chosen.finished}
    stored = next(filter(None, (run.evidence("valid") for run in runs.values())), None)
    outputs = [run.folder.outputs(len(run.results) - 1, "valid") for run in runs.values()]
    rows = list(enumerate(zip(stored.examples if stored else [], *outputs, strict=False), 1))
    rows.sort(key=lambda row: len(set(row[1][1:])) == 1)
    return [
        Outputs(
            line, example, {name: _words(x, texts[0]) for name, x in zip(runs, texts, strict=True)}
        )
        for line, (example, *texts) in rows[:_SHOWN]
    ]


def _words(output: str, baseline: str) -> list[Word]:
    words = output.split()
    blocks = SequenceMatcher(None, words, baseline.split(), autojunk=False).get_matching_blocks()
    shared = {place for start, _, size in blocks for place in range(start, start + size)}
    return [Word(word, place not in shared) for place, word in enumerate(words)]
