"""A sweep's second round: each arm's chosen setting again, on seeds that had no say in it."""

from seqmix.config.sweep import on_fresh_seeds
from seqmix.reports import read_report
from seqmix.sweeps.plan import Plan


def confirmation(tuning: Plan) -> Plan | None:
    """None until every member of the first round has finished or diverged."""
    folder = tuning.folder
    if not any(x.fresh_seeds for x in tuning.points):
        return None
    if not all(x.has_ended() for x in tuning.members):
        return None
    if [entry.name for entry in folder.entries()] != [point.name for point in tuning.points]:
        return None  # the report would be of another grid
    arms = (arm for table in read_report(folder.path).tables for arm in table.arms)
    names = {arm.chosen.members[0].name for arm in arms if arm.chosen.finished}
    points = on_fresh_seeds([point for point in tuning.points if point.name in names])
    return Plan(points, folder.confirmed, tuning.vouched) if points else None
