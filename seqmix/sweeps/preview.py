"""What a sweep would do: its members, its programs and the stages that they share."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from seqmix.config import ConfigLike
from seqmix.config.sweep import read_sweep
from seqmix.store import SweepFolder
from seqmix.sweeps.confirming import confirmation
from seqmix.sweeps.packing import program_key
from seqmix.sweeps.plan import Plan
from seqmix.tables import aligned
from seqmix.training.member import OPAQUE_PARTS


def preview(
    config: ConfigLike,
    out: str | Path,
    over: Mapping[str, Any] | None = None,
    *,
    overrides: Sequence[str] = (),
) -> str:
    """With the arguments of `sweep`. It reads the data and checks every member, writing nothing."""
    points = read_sweep(config, overrides, over).points
    plan = Plan(points, SweepFolder(out), OPAQUE_PARTS)
    plan = confirmation(plan) or plan
    programs: dict[Hashable, int] = {}
    routes: dict[Any, list[str]] = {member: [] for member in plan.members}
    rows: list[list[object]] = [["stage", "objective", "updates", "members", "program", "state"]]
    to_train = 0
    for stages in plan.stages:
        for number, stage in enumerate(stages):
            first, name, donor = stage.members[0], f"{stage.index}.{number}", stage.donor()
            program = programs.setdefault(program_key(first, stage.index), len(programs))
            objective = first.experiment.config.stages[stage.index].objective.kind
            is_done = donor and len(donor.results()) > stage.index
            state = "to train" if stage.trainer() else "done" if is_done else "diverged"
            to_train += stage.steps * (state == "to train")
            rows.append([name, objective, stage.steps, len(stage.members), program, state])
            for member in stage.members:
                routes[member].append(name)

    members = [[member.folder.path.name, " > ".join(route)] for member, route in routes.items()]
    unshared = sum(stage.steps * len(stage.members) for stages in plan.stages for stage in stages)
    totals = (
        f"members: {len(members)}, distinct stages: {len(rows) - 1}, programs: {len(programs)}, "
        f"updates to train: {to_train:,} of the members' {unshared:,}"
    )
    return "\n".join(
        [*aligned([["member", "stages"], *members], 2), "", *aligned(rows, 2), "", totals]
    )
