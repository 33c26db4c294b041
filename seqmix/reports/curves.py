"""A run's log as lines to draw, across its stages."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from seqmix.grouping import grouped
from seqmix.reports.members import Member
from seqmix.store.files import Record

_MOST_POINTS = 300  # in a line


class Line(NamedTuple):
    stage: int
    updates: np.ndarray  # since the run began
    seconds: np.ndarray  # spent on those updates
    values: np.ndarray


def lines(member: Member, kind: str, figure: str) -> list[Line]:
    """One for each stage that logs the figure."""
    starts, seconds, points = [0, *accumulate(x["steps"] for x in member.results)], 0.0, []
    for record in member.log:
        seconds += _seconds(record)
        if record["kind"] == kind and figure in record:
            stage = record["stage"]
            points.append((stage, starts[stage] + record["step"], seconds, record[figure]))
    return [
        Line(stage, *_thinned(np.array(its))[:, 1:].T)
        for stage, its in grouped(points, lambda point: point[0]).items()
    ]


def training_seconds(member: Member) -> float:
    return sum(map(_seconds, member.log))


def _seconds(record: Record) -> float:
    """A call's time is shared by the members that it served."""
    if record["kind"] != "train":
        return 0
    pace = max(record["sentences_per_second"], 0.05) * record.get("members_at_once", 1)
    return record["sentences"] / pace


def _thinned(points: np.ndarray) -> np.ndarray:
    parts = np.array_split(points, min(len(points), _MOST_POINTS))
    return np.array([part.mean(0) for part in parts])
