"""A sweep as a Slurm array, through submitit."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seqmix.config import ConfigLike
from seqmix.config.sweep import Point, read_sweep
from seqmix.errors import SeqmixError, import_extra
from seqmix.store import SweepFolder
from seqmix.sweeps.plan import Plan
from seqmix.sweeps.running import train_plan
from seqmix.training.hardware import start_hardware
from seqmix.training.member import vouched_parts
from seqmix.training.progress import Callback

# submitit would stop a job after five minutes, and give up on it after three such stops.
_DEFAULTS = {"cluster": "slurm", "name": "seqmix", "timeout_min": 240, "slurm_max_num_timeout": 100}


@dataclass(frozen=True)
class _Task:
    points: list[Point]
    out: Path
    callback: Callback | None

    def __call__(self) -> None:
        start_hardware(self.points[0].config.hardware)
        # The code in the configs was checked on submitting, and travels with them.
        plan = Plan(self.points, SweepFolder(self.out), vouched_parts(True, True, True))
        train_plan(plan, True, self.callback)

    def checkpoint(self) -> Any:
        """submitit requeues what this returns. Training has saved before the signal reaches it."""
        return import_extra("submitit", "slurm").helpers.DelayedSubmission(self)


def submit(
    config: ConfigLike,
    out: str | Path,
    over: Mapping[str, Any] | None = None,
    *,
    overrides: Sequence[str] = (),
    callback: Callback | None = None,
    same_optimizer: bool = False,
    same_model: bool = False,
    same_reward: bool = False,
) -> list[Any]:
    """Submit what is left of a sweep, and return submitit's jobs. Arguments are as for `sweep`."""
    points, given = read_sweep(config, overrides, over)
    settings, folder = _DEFAULTS | given, SweepFolder(out)
    jobs = settings.pop("jobs", len(points))
    if type(jobs) is not int or jobs < 1:
        raise SeqmixError(f"slurm.jobs: expected a whole number above 0, not {jobs!r}.")
    if "%" in str(folder.path):
        raise SeqmixError(f"Slurm would expand the % in {folder.path}. Choose another folder.")
    if _asks_for_gpus(settings):
        points = [_on_a_gpu(point) for point in points]
    with tempfile.TemporaryDirectory() as scratch:  # an executor makes its folder at once
        _executor(Path(scratch), settings)
    plan = Plan(points, folder, vouched_parts(same_optimizer, same_model, same_reward))

    # Members that share a first stage stay in one job, which trains it once.
    point_of = dict(zip(plan.members, points, strict=True))
    families = [
        [point_of[member] for member in stage.members]
        for stage in plan.stages[0]
        if not all(x.folder.is_past(len(x.programs) - 1) for x in stage.members)
    ]
    shares = (x for x in np.array_split(range(len(families)), min(jobs, len(points))) if len(x))
    tasks = [
        _Task([x for i in share for x in families[i]], folder.path, callback) for share in shares
    ]
    with folder.claim():
        plan.save_entries()
        try:
            return _executor(folder.path / "slurm", settings).submit_array(tasks) if tasks else []
        except RuntimeError as error:
            raise SeqmixError(f"Slurm did not take the jobs: {error}") from None


def _executor(logs: Path, settings: dict[str, Any]) -> Any:
    submitit = import_extra("submitit", "slurm")
    settings = dict(settings)
    own = {name: settings.pop(name) for name in ("cluster", "slurm_max_num_timeout")}
    try:
        executor = submitit.AutoExecutor(logs, **own)
        executor.update_parameters(**settings)
    except (RuntimeError, ValueError, NameError, AssertionError) as error:
        raise SeqmixError(f"slurm: {error}") from None
    return executor


def _asks_for_gpus(settings: dict[str, Any]) -> bool:
    return any(x and "gpu" in f"{key}{x if 'gres' in key else ''}" for key, x in settings.items())


def _on_a_gpu(point: Point) -> Point:
    if (hardware := point.config.hardware).platform == "auto":
        hardware = hardware.model_copy(update={"platform": "gpu"})
    return point._replace(config=point.config.model_copy(update={"hardware": hardware}))
