"""An arm's settings, and the choice among them. Only validation scores have a say."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev
from typing import Any

import numpy as np

from seqmix.reports.members import Member, is_rate


@dataclass(frozen=True, eq=False)
class Setting:
    """The members that differ only in their seed."""

    members: list[Member]

    @property
    def values(self) -> dict[str, Any]:
        return self.members[0].settings

    @cached_property
    def finished(self) -> dict[int | None, Member]:
        """By seed."""
        return {member.seed: member for member in self.members if member.is_finished}

    @property
    def diverged(self) -> int:
        return sum(member.state == "diverged" for member in self.members)

    def mean(self, split: str, seeds: Collection[int | None] = ()) -> float:
        return fmean(self.finished[seed].score(split) for seed in seeds or self.finished)

    def spread(self, split: str) -> float | None:
        """The standard deviation over the seeds."""
        scores = [member.score(split) for member in self.finished.values()]
        return stdev(scores) if len(scores) > 1 else None

    def length_ratio(self, split: str) -> float | None:
        ratios = [member.length_ratio(split) for member in self.finished.values()]
        known = [ratio for ratio in ratios if ratio is not None]
        return fmean(known) if known and known == ratios else None

    def statistics(self, split: str, seeds: Collection[int | None]) -> np.ndarray | None:
        """[seed, sentence, statistic], if every run has stored them."""
        stored = [x.statistics for seed in seeds if (x := self.finished[seed].evidence(split))]
        return np.stack(stored) if len(stored) == len(seeds) else None


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    settings: list[Setting]

    @cached_property
    def chosen(self) -> Setting:
        """The best on the seeds that all have finished. Survivors of a divergence would flatter."""
        scored = [setting for setting in self.settings if setting.finished]
        if not (eligible := [setting for setting in scored if not setting.diverged] or scored):
            return self.settings[0]
        common = set.intersection(*(set(setting.finished) for setting in eligible))
        return max(eligible, key=lambda setting: setting.mean("valid", common))

    def rates(self) -> dict[str, list[Setting]]:
        """For each rate that was swept, the settings that differ from the chosen one only in it."""
        chosen, lines = self.chosen.values, {}
        for key in filter(is_rate, chosen):
            line = [
                setting
                for setting in self.settings
                if isinstance(setting.values.get(key), int | float)
                and setting.values | {key: None} == chosen | {key: None}
            ]
            if len(line) > 1:
                lines[key] = sorted(line, key=lambda setting: setting.values[key])
        return lines

    def edges(self) -> dict[str, str]:
        """The rates whose best value is the lowest or the highest that was tried."""
        return {
            key: edge
            for key, line in self.rates().items()
            for edge, setting in (("lowest", line[0]), ("highest", line[-1]))
            if setting is self.chosen and setting.finished
        }
