"""`seqmix.sweep`: train each distinct stage once, and hand it to the members that share it."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from seqmix.config import ConfigLike
from seqmix.config.sweep import read_sweep
from seqmix.reports import Report, read_report
from seqmix.store import SweepFolder
from seqmix.store.files import Record
from seqmix.sweeps.confirming import confirmation
from seqmix.sweeps.packing import Group, Packing, pack
from seqmix.sweeps.plan import Plan, SharedStage
from seqmix.sweeps.progress import SweepProgress
from seqmix.training import hosts
from seqmix.training.hardware import describe_devices, start_hardware
from seqmix.training.loop import train_together
from seqmix.training.member import claiming, vouched_parts
from seqmix.training.progress import Callback, Reporter
from seqmix.training.signals import Pause, until_done
from seqmix.training.stage import Stage
from seqmix.training.summary import describe_data


def sweep(
    config: ConfigLike,
    out: str | Path,
    over: Mapping[str, Any] | None = None,
    *,
    overrides: Sequence[str] = (),
    progress: bool = True,
    callback: Callback | None = None,
    same_optimizer: bool = False,
    same_model: bool = False,
    same_reward: bool = False,
) -> Report:
    """Train every member of a sweep into the folder `out`, and return the report.

    The same call again resumes, and a wider grid trains only what is new. A member that diverges
    is recorded as such, and the others go on. With `confirm`, the report is that of the fresh
    seeds. The keywords after `overrides` are those of `fit`.

    Args:
        config: As for `fit`, with a `sweep` key.
        out: A new or empty folder, or one that holds this sweep.
        over: Takes the place of the `sweep` key, as in `{"seed": range(3)}`.
        overrides: As on the command line, `dotted.key=value`.
    """
    points, folder = read_sweep(config, overrides, over).points, SweepFolder(out)
    start_hardware(points[0].config.hardware)
    hosts.lead(folder.check_free)  # before the data is read
    plan = Plan(points, folder, vouched_parts(same_optimizer, same_model, same_reward))

    def train(plan: Plan) -> Report:
        with claiming(lambda: [plan.folder.claim()]):
            hosts.lead(plan.save_entries)
            train_plan(plan, progress, callback)
        return read_report(plan.folder.path)

    report = train(plan)
    return train(second) if (second := confirmation(plan)) else report


def train_plan(plan: Plan, is_visible: bool, callback: Callback | None) -> None:
    def tell(folder: Path, record: Record) -> None:
        progress(folder, record)
        if callback:
            callback(folder, record)

    def train(pause: Pause) -> None:
        for stages in plan.stages:
            _train_stages(stages, reporter, pause)

    reporter = Reporter(is_visible, tell, shows_stages=False)
    hosts.lead(lambda: _register(plan, reporter))
    experiments = {x.experiment.batcher: x.experiment for x in plan.members}.values()
    for text in dict.fromkeys("\n".join(describe_data(x)) for x in experiments):
        reporter.say(text)
    with reporter.bar("sweep") as bar:
        progress = SweepProgress(plan, reporter, bar)
        until_done(train)


def _register(plan: Plan, reporter: Reporter) -> None:
    for member in plan.members:
        if not member.is_registered():
            with member.folder.claim(reporter.say):
                member.register()


def _train_stages(shared: list[SharedStage], reporter: Reporter, pause: Pause) -> None:
    """All of them have the same index."""
    trainers = hosts.lead(lambda: [_settle(stage, reporter) for stage in shared])
    waiting = {
        stage: Stage(stage.members[place], stage.index, reporter)
        for stage, place in zip(shared, trainers, strict=True)
        if place is not None
    }
    if not waiting:
        return
    experiment = shared[0].members[0].experiment
    packing = pack(list(waiting.values()), experiment.config.hardware, pause)
    reporter.say(
        f"stage {shared[0].index}: {len(waiting)} to train, {packing.members_at_once} at a time, "
        f"on {describe_devices(packing.devices)} in {experiment.config.precision}"
    )

    def train(lane: list[Group]) -> None:
        for group in lane:
            _train_group(group, reporter, pause, packing.threads)

    if packing.threads == 1:
        train([group for lane in packing.lanes for group in lane])
    else:
        _in_threads(train, packing, pause)
    hosts.lead(lambda: [_settle(stage, reporter) for stage in waiting])


def _settle(stage: SharedStage, reporter: Reporter) -> int | None:
    """Copy the stage to the members that lack it. If none has it, say which is to train it."""
    if donor := stage.donor():
        for folder in (member.folder for member in stage.lacking()):
            with folder.claim(reporter.say):
                if not folder.is_past(stage.index):
                    folder.adopt(donor, stage.index)
                    reporter.replay(folder, stage.index)
        return None
    trainer = stage.trainer()
    return stage.members.index(trainer) if trainer else None


def _train_group(group: Group, reporter: Reporter, pause: Pause, threads: int) -> None:
    # A Slurm job from an earlier command may be at work on the same members.
    with claiming(lambda: (stage.folder.claim(reporter.say) for stage in group.stages)):
        is_past = hosts.lead(lambda: [x.folder.is_past(x.index) for x in group.stages])
        stages = [stage for stage, past in zip(group.stages, is_past, strict=True) if not past]
        with group.layout.at_home():
            train_together(stages, group.layout, reporter, pause, threads)


def _in_threads(train: Callable[[list[Group]], None], packing: Packing, pause: Pause) -> None:
    with ThreadPoolExecutor(packing.threads) as pool:
        try:
            for future in as_completed([pool.submit(train, lane) for lane in packing.lanes]):
                future.result()
        except BaseException:
            pause.is_cancelled = True  # the others save and stop
            pool.shutdown(cancel_futures=True)
            raise
