"""The members of a sweep, and which of their stages are one and the same."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from seqmix.config import Config
from seqmix.config.difference import settings
from seqmix.config.sweep import Point
from seqmix.data.tokenizers import Tokenizers
from seqmix.errors import SeqmixError
from seqmix.grouping import grouped
from seqmix.metrics import name_of
from seqmix.store import Entry, RunFolder, SweepFolder
from seqmix.training.describing import describe_config
from seqmix.training.member import Member
from seqmix.training.shelf import Shelf

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class SharedStage:
    """A stage of the members that agree up to its end. One trains it, and the others copy it."""

    index: int
    members: list[Member]
    outsiders: list[RunFolder]  # runs of an earlier grid that agree too

    @property
    def steps(self) -> int:
        return self.members[0].experiment.steps(self.index)

    def lacking(self) -> list[Member]:
        return [member for member in self.members if not member.folder.is_past(self.index)]

    def donor(self) -> RunFolder | None:
        """A folder in which it has finished or diverged."""
        folders = *(member.folder for member in self.members), *self.outsiders
        return next((x for x in folders if x.has_best(self.index) and x.is_past(self.index)), None)

    def trainer(self) -> Member | None:
        """Who is to train it, if that is still to do. A member that has begun goes on."""
        lacking = [] if self.donor() else self.lacking()
        return max(lacking, key=lambda member: member.folder.has_best(self.index), default=None)


class Plan:
    """Making one finds the mistakes of every member, and writes nothing."""

    def __init__(
        self, points: Sequence[Point], folder: SweepFolder, vouched: Collection[str]
    ) -> None:
        folder.check()
        self.points, self.folder, self.vouched, shelf = points, folder, vouched, Shelf()
        self.members = [self._prepare(point, shelf) for point in points]
        self._with_ids = {x: describe_config(x.experiment.config, True) for x in self.members}
        self._refuse_unlike_metrics()

    @cached_property
    def stages(self) -> list[list[SharedStage]]:
        """For each index, its distinct stages."""
        described = {
            member: _describe(config, member.manifest.fingerprints, member.experiment.tokenizers)
            for member, config in self._with_ids.items()
        }
        members, outsiders = _by_stage(described), _by_stage(self._outsiders())
        stages = [SharedStage(key[0], its, outsiders.get(key, [])) for key, its in members.items()]
        return list(grouped(stages, lambda stage: stage.index).values())

    @property
    def entries(self) -> list[Entry]:
        return [Entry(point.name, point.arm, point.settings) for point in self.points]

    def save_entries(self) -> None:
        self.folder.save_entries(self.entries)

    def _prepare(self, point: Point, shelf: Shelf) -> Member:
        try:
            member = Member.prepare(point.config, self.folder.run(point.name), self.vouched, shelf)
        except SeqmixError as error:
            raise SeqmixError(f"{point.name}: {error}") from error
        member.checked_manifest()
        return member

    def _refuse_unlike_metrics(self) -> None:
        metrics = {x: str(config.evaluation.metric) for x, config in self._with_ids.items()}
        pairs = zip(self.points, self.members, strict=True)
        # The default follows the reward, so an arm and its control could be judged differently.
        unset = {metrics[x]: x for point, x in pairs if point.config.evaluation.metric is None}
        if len(unset) > 1:
            names = " and ".join(name_of(x.experiment.metric) for x in unset.values())
            raise SeqmixError(
                f"By default the members would be validated on {names}, and could not be "
                "compared. Set evaluation.metric."
            )
        if len({str(x.manifest.config.evaluation.metric) for x in metrics}) < len(
            {*metrics.values()}
        ):
            raise SeqmixError(
                "evaluation.metric: a report could not tell these functions apart, and would "
                "compare their scores. Give each a sweep of its own."
            )

    def _outsiders(self) -> dict[RunFolder, list[Hashable]]:
        ours = {member.folder.path for member in self.members}
        found = {}
        for run in self.folder.runs():
            if run.path not in ours and run.has_tokenizers():
                manifest, tokenizers = run.manifest(), Tokenizers.from_stored(run.tokenizers())
                found[run] = _describe(manifest.config, manifest.fingerprints, tokenizers)
        return found


def _by_stage(runs: dict[T, list[Hashable]]) -> dict[tuple[int, Hashable], list[T]]:
    pairs = [(run, stage) for run, stages in runs.items() for stage in enumerate(stages)]
    return {key: [run for run, _ in its] for key, its in grouped(pairs, lambda x: x[1]).items()}


def _describe(
    config: Config, fingerprints: dict[str, str], tokenizers: Tokenizers
) -> list[Hashable]:
    """For each stage, all that its weights and scores depend on."""
    data = frozenset(fingerprints.items()), tokenizers.digest()
    return [(data, frozenset(settings(config, 1 + i).items())) for i in range(len(config.stages))]
