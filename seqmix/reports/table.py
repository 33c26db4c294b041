"""Arms whose scores are on one scale, each tested against a baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqmix.grouping import grouped
from seqmix.reports.arms import Arm, Setting
from seqmix.reports.members import Member, describe
from seqmix.scoring.seeds import Difference, difference
from seqmix.scoring.significance import TRIALS, holm, p_value
from seqmix.scoring.statistics import Formula
from seqmix.store import BEAM


class Gain(NamedTuple):
    difference: Difference
    p_holm: float
    has_seeds: bool  # whether both arms have several, so that the interval covers their luck


class _Pair(NamedTuple):
    """Sentence statistics of the baseline and of an arm."""

    baseline: np.ndarray
    arm: np.ndarray
    is_paired: bool


@dataclass(frozen=True, eq=False)
class Table:
    arms: list[Arm]
    baseline: Arm
    example: Member  # any that has finished
    splits: list[str]
    decoder: str = "Greedy"

    @property
    def split(self) -> str:
        """The one on which the arms are tested."""
        return self.splits[-1]

    @cached_property
    def views(self) -> list["Table"]:
        """Itself, and then the same runs under beam search, if all have one and the same."""
        if self._searches() != {self.example.search} or not self.example.search:
            return [self]
        splits = [split + BEAM for split in self.splits]
        return [self, replace(self, splits=splits, decoder=self.example.search)]

    @property
    def metric(self) -> str:
        return self.example.results[-1][self.split]["metric"]

    @property
    def signatures(self) -> dict[str, str]:
        return {split: self.example.results[-1][split]["signature"] for split in self.splits}

    @cached_property
    def gains(self) -> dict[Arm, Gain]:
        """Over the baseline. There is none with a diverged seed, which has no score to count."""
        if not (formula := self._formula()):
            return {}
        pairs = {arm: pair for arm in self.arms if (pair := self._pair(arm))}
        differences = [difference(x.baseline, x.arm, formula, x.is_paired) for x in pairs.values()]
        corrected = holm([x.p_value for x in differences])
        return {
            arm: Gain(its, p, min(len(pair.baseline), len(pair.arm)) > 1)
            for (arm, pair), its, p in zip(pairs.items(), differences, corrected, strict=True)
        }

    @property
    def interval_ends(self) -> list[float]:
        """Of every view, so that all can be drawn to one scale."""
        differences = (gain.difference for view in self.views for gain in view.gains.values())
        return [end for x in differences for end in (x.low, x.high)]

    def seed_gain(self, arm: Arm, seed: int | None) -> float:
        return arm.chosen.mean(self.split, [seed]) - self.baseline.chosen.mean(self.split, [seed])

    def seed_p_value(self, arm: Arm, seed: int | None) -> float | None:
        """Approximate randomisation against the baseline's run of the same seed."""
        settings, formula = (self.baseline.chosen, arm.chosen), self._formula()
        if arm is self.baseline or not formula or not all(seed in x.finished for x in settings):
            return None
        a, b = (setting.statistics(self.split, [seed]) for setting in settings)
        return (
            None
            if a is None or b is None
            else p_value(a[0], b[0], formula, "randomisation", TRIALS, 0)
        )

    def cautions(self) -> Iterator[str]:
        for arm in self.arms:
            chosen = arm.chosen
            for key, edge in arm.edges().items():
                yield f"{arm.name}: the best {key}, {chosen.values[key]}, is the {edge} tried."
            if chosen.diverged:
                untested = (
                    "no arm is tested against it" if arm is self.baseline else "it is not tested"
                )
                yield f"{arm.name}: no setting was free of divergence, so {untested}."
            elif chosen.finished and chosen.statistics(self.split, chosen.finished) is None:
                yield f"{arm.name}: not tested, as a run has no {self.split}.json, like format 1."
            if arm in self.gains and not self.gains[arm].has_seeds:
                yield f"{arm.name}: with one seed, the interval leaves out the luck of training."
        runs = (run for arm in self.arms for run in arm.chosen.finished.values())
        if len({run.precision for run in runs}) > 1:
            yield "Some of these runs trained in bfloat16, and some in float32."
        if len(self._searches()) > 1:
            yield "These runs differ in their beam search, so only greedy scores are compared."
        if self.gains and self.split == "valid":
            yield (
                "The arms are tested on validation. Checkpoints and settings were chosen on these "
                "sentences, which favours the arms that had more to choose from."
            )

    def _searches(self) -> set[str]:
        settings = (setting for arm in self.arms for setting in arm.settings)
        return {run.search for setting in settings for run in setting.finished.values()}

    def _formula(self) -> Formula | None:
        stored = (member.evidence(self.split) for member in self.baseline.chosen.finished.values())
        return next((evidence.formula for evidence in stored if evidence), None)

    def _pair(self, arm: Arm) -> _Pair | None:
        theirs, ours = self.baseline.chosen, arm.chosen
        if arm is self.baseline or not ours.finished or theirs.diverged or ours.diverged:
            return None
        is_paired = ours.finished.keys() == theirs.finished.keys()
        a = theirs.statistics(self.split, theirs.finished)
        b = ours.statistics(self.split, (theirs if is_paired else ours).finished)
        return None if a is None or b is None else _Pair(a, b, is_paired)


def make_tables(members: list[Member], baseline: str | None, shows_test: bool) -> list[Table]:
    """One for each yardstick. Members without a score stand with the rest of their arm."""
    finished = grouped((x for x in members if x.is_finished), lambda x: x.yardstick)
    scored_arms = {member.arm for member in members if member.is_finished}
    tables: list[Table] = []
    for yardstick, its in finished.items():
        names = {x.arm for x in its} | (
            {x.arm for x in members} - scored_arms if not tables else set()
        )
        shown = [x for x in members if x.arm in names and x.yardstick in (yardstick, ())]
        arms = [
            Arm(name, [*map(Setting, grouped(theirs, lambda x: describe(x.settings)).values())])
            for name, theirs in grouped(shown, lambda x: x.arm).items()
        ]
        first = next((arm for arm in arms if arm.name == baseline), arms[0])
        tables.append(Table(arms, first, its[0], its[0].splits if shows_test else ["valid"]))
    return tables
