"""What a sweep shows: one bar for all its updates, and a line for each stage that ends."""

import time
from pathlib import Path

from rich.progress import Progress

from seqmix.store.files import Record
from seqmix.sweeps.plan import Plan, SharedStage
from seqmix.training.progress import SECONDS_BETWEEN_LINES, Reporter


class SweepProgress:
    """A callback. A stage that members share counts once."""

    def __init__(self, plan: Plan, reporter: Reporter, bar: Progress) -> None:
        waiting = [stage for stages in plan.stages for stage in stages if stage.trainer()]
        self._stage_at = {(m.folder.path, x.index): x for x in waiting for m in x.members}
        self._updates = dict.fromkeys(waiting, 0)
        self._ended: set[SharedStage] = set()
        self._reporter, self._bar, self._last_line = reporter, bar, time.monotonic()
        self._total = sum(stage.steps for stage in waiting)
        self._task = bar.add_task("updates", total=self._total)
        reporter.say(f"members: {len(plan.members)}, distinct stages to train: {len(waiting)}")

    def __call__(self, folder: Path, record: Record) -> None:
        stage = self._stage_at.get((folder, record["stage"]))
        if not stage or stage in self._ended:
            return
        self._updates[stage] = record["step"]
        done = sum(self._updates.values())
        self._bar.update(self._task, completed=done)
        if record["kind"] == "result":
            self._end(stage, folder, "valid {metric} {score:.2f}".format_map(record["valid"]))
        elif record["kind"] == "diverged":
            self._end(stage, folder, "diverged by update {step}: {symptom}".format_map(record))
        elif self._bar.disable and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._say(f"{done:,}/{self._total:,} updates")

    def _end(self, stage: SharedStage, folder: Path, outcome: str) -> None:
        self._ended.add(stage)
        count, others = f"{len(self._ended)}/{len(self._updates)}", len(stage.members) - 1
        name = folder.name + f" and {others} more" * bool(others)
        self._say(f"{count}  stage {stage.index} of {name}  {outcome}")

    def _say(self, line: str) -> None:
        self._reporter.say(line)
        self._last_line = time.monotonic()
