"""A sweep's second round: each arm's chosen setting again, on seeds that had no say in it."""

from seqmix.config.sweep import on_fresh_seeds
from seqmix.reports.members import as_members
from seqmix.reports.table import make_tables
from seqmix.sweeps.plan import Plan


def confirmation(tuning: Plan) -> Plan | None:
    """None until every member of the first round has finished or diverged."""
    folder = tuning.folder
    if not any(x.fresh_seeds for x in tuning.points):
        return None
    if not all(x.has_ended() for x in tuning.members):
        return None
    members = as_members([(folder.run(entry.name), entry) for entry in tuning.entries], None)
    # An arm that only diverged goes on too, or the report would lose a failure, or its baseline.
    arms = (arm for table in make_tables(members, None, shows_test=False) for arm in table.arms)
    names = {arm.chosen.members[0].name for arm in arms}
    points = on_fresh_seeds([point for point in tuning.points if point.name in names])
    return Plan(points, folder.confirmed, tuning.vouched) if points else None
