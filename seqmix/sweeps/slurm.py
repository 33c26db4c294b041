"""A sweep as a Slurm array, through submitit."""

import pickle
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seqmix.config import ConfigLike
from seqmix.config.sweep import Point, read_sweep
from seqmix.errors import SeqmixError, import_extra
from seqmix.store import SweepFolder
from seqmix.sweeps.confirming import confirmation
from seqmix.sweeps.plan import Plan
from seqmix.sweeps.running import train_plan
from seqmix.training.hardware import start_hardware
from seqmix.training.member import OPAQUE_PARTS, Member, vouched_parts
from seqmix.training.progress import Callback

# submitit would stop a job after five minutes, and give up on it after three such stops.
_DEFAULTS = {"cluster": "slurm", "name": "seqmix", "timeout_min": 240, "slurm_max_num_timeout": 100}


class _Task:
    def __init__(
        self, points: list[Point], out: Path, callback: Callback | None, inputs: list[Any]
    ) -> None:
        # Pickled once: by the time of a requeue, a callback may hold files or threads.
        self.pickled = import_extra("cloudpickle", "slurm").dumps((points, out, callback, inputs))

    def __call__(self) -> None:
        points, out, callback, inputs = pickle.loads(self.pickled)
        start_hardware(points[0].config.hardware)
        # Python objects were vouched for on submitting, and travel with the task.
        plan = Plan(points, SweepFolder(out), OPAQUE_PARTS)
        if [_inputs(member) for member in plan.members] != inputs:
            raise SeqmixError(
                "The data or the code files have changed since this job was submitted."
            )
        train_plan(plan, True, callback)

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
    plan = confirmation(plan) or plan
    points, folder = list(plan.points), plan.folder

    # Members that share a first stage stay in one job, which trains it once.
    families = [
        stage.members for stage in plan.stages[0] if not all(x.has_ended() for x in stage.members)
    ]
    point_of, tasks = dict(zip(plan.members, points, strict=True)), []
    for share in np.array_split(range(len(families)), min(jobs, len(points))):
        if members := [member for place in share for member in families[place]]:
            its_points = [point_of[member] for member in members]
            tasks.append(_Task(its_points, folder.path, callback, [*map(_inputs, members)]))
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


def _inputs(member: Member) -> tuple[Any, ...]:
    """The hashes of the files that a job reads for itself."""
    code = re.findall(r"\.py:[\w.]+@\w+", str(member.manifest.config))
    return member.manifest.fingerprints, code


def _asks_for_gpus(settings: Mapping[str, Any]) -> bool:
    def asks(key: str, value: Any) -> bool:
        if isinstance(value, Mapping):
            return _asks_for_gpus(value)
        return bool(value) and "gpu" in (str(value) if "gres" in key else key)

    return any(asks(*item) for item in settings.items())


def _on_a_gpu(point: Point) -> Point:
    if (hardware := point.config.hardware).platform == "auto":
        hardware = hardware.model_copy(update={"platform": "gpu"})
    return point._replace(config=point.config.model_copy(update={"hardware": hardware}))
