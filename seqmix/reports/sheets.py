"""What a table says, as cells and sentences that every format shares."""

from typing import Any, NamedTuple

from seqmix.reports.arms import Arm, Setting
from seqmix.reports.curves import training_seconds
from seqmix.reports.members import Member, describe
from seqmix.reports.table import Table
from seqmix.scoring.seeds import LEVEL
from seqmix.store import BEAM


class Sheet(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    left: int  # columns of text, which come first


def summary(table: Table) -> Sheet:
    """A row for each arm, at its chosen setting."""

    def row(arm: Arm) -> dict[str, str]:
        chosen, gain = arm.chosen, table.gains.get(arm)
        updates = {sum(x["steps"] for x in run.results) for run in chosen.finished.values()}
        cells = {
            "arm": arm.name,
            "chosen": describe(chosen.values) * bool(chosen.finished),
            "seeds": _seeds(chosen),
            "updates": "".join(f"{x:,}" for x in sorted(updates)[-1:]),
            **{f"{split} {table.metric}": _mean(chosen, split) for split in table.splits},
            "length": f"{x:.1%}" if (x := chosen.length_ratio(table.split)) is not None else "",
        }
        if not table.gains:
            return cells
        tests = ["baseline" * (arm is table.baseline), "", "", ""]
        if gain:
            mean, low, high, p = gain.difference
            tests = [f"{mean:+.2f}", f"{low:+.2f} to {high:+.2f}", _p(p), _p(gain.p_holm)]
        titles = f"{table.split} gain", f"{LEVEL:.0%} interval", "p", "p, Holm"
        return cells | dict(zip(titles, tests, strict=True))

    return _sheet([row(arm) for arm in table.arms], ("arm", "chosen"))


def every_seed(table: Table) -> Sheet:
    def row(arm: Arm, member: Member) -> dict[str, str]:
        cells = {"arm": arm.name, "seed": str(member.seed), "best at": member.state}
        if member.is_finished:
            cells["best at"] = "{best_step:,} of {steps:,}".format_map(member.results[-1])
            cells |= {f"{x} {table.metric}": f"{member.score(x):.2f}" for x in table.splits}
        if (p := table.seed_p_value(arm, member.seed)) is not None:
            gain = table.seed_gain(arm, member.seed)
            cells |= {f"{table.split} gain": f"{gain:+.2f}", "p, sentences only": _p(p)}
        return cells

    return _sheet(
        [row(arm, member) for arm in table.arms for member in arm.chosen.members], ("arm",)
    )


def every_setting(table: Table) -> Sheet:
    """Without test scores, which would invite a choice."""
    rows = [
        {
            "arm": arm.name,
            "setting": describe(setting.values),
            "seeds": _seeds(setting),
            f"valid {table.metric}": _mean(setting, "valid"),
            "chosen": "yes" * (setting is arm.chosen and bool(setting.finished)),
        }
        for arm in table.arms
        for setting in arm.settings
    ]
    return _sheet(rows, ("arm", "setting"))


def failures(members: list[Member]) -> Sheet:
    rows = [[x.name, x.state, x.detail] for x in members if not x.is_finished]
    return Sheet(["member", "state", "where"], rows, 3)


def verdicts(table: Table) -> list[str]:
    def verdict(arm: Arm) -> str:
        gain = table.gains[arm]
        mean, low, high, p = gain.difference
        finding = "is not clearly different from"
        if gain.p_holm < 1 - LEVEL:
            finding = "scores above" if mean > 0 else "scores below"
        caveats = " for this seed" * (not gain.has_seeds)
        caveats += " after Holm's correction" * (p < 1 - LEVEL <= gain.p_holm)
        return (
            f"{arm.name} {finding} {table.baseline.name}{caveats}: "
            f"{mean:+.2f} {table.split} {table.metric}, from {low:+.2f} to {high:+.2f}."
        )

    return [verdict(arm) for arm in table.gains]


def caption(table: Table) -> str:
    signatures = " and ".join(dict.fromkeys(table.signatures.values()))
    tests = " The interval and p resample seeds and sentences." * bool(table.gains)
    return f"{table.decoder}; mean ± standard deviation over seeds.{tests} {signatures}"


def arm_records(table: Table) -> list[dict[str, Any]]:
    """The summary as numbers."""

    def figures(view: Table, arm: Arm) -> dict[str, Any]:
        chosen = arm.chosen
        values: dict[str, Any] = {}
        for split in view.splits if chosen.finished else ():
            values |= {split: chosen.mean(split), f"{split}_spread": chosen.spread(split)}
        ratio = chosen.length_ratio(view.split)
        tested = {} if ratio is None else {"length_ratio": ratio}
        if gain := view.gains.get(arm):
            names = "gain", "low", "high", "p_value", "p_holm"
            tested |= dict(zip(names, (*gain.difference, gain.p_holm), strict=True))
        return values | {name + BEAM * (view is not table): x for name, x in tested.items()}

    def record(arm: Arm) -> dict[str, Any]:
        chosen = arm.chosen
        values = {"arm": arm.name, **chosen.values, "seeds": len(chosen.finished)}
        values |= {"diverged": chosen.diverged, "metric": table.metric}
        for view in table.views:
            values |= figures(view, arm)
        return values | {"signature": table.signatures[table.split]}

    return [record(arm) for arm in table.arms]


def member_records(table: Table) -> list[dict[str, Any]]:
    splits = [split for view in table.views for split in view.splits]

    def figures(member: Member) -> dict[str, Any]:
        scores = {split: member.score(split) for split in splits}
        return scores | {"seconds": round(training_seconds(member))}

    return [
        {"member": x.name, "arm": arm.name, **x.settings, "seed": x.seed, "state": x.state}
        | (figures(x) if x.is_finished else {})
        for arm in table.arms
        for setting in arm.settings
        for x in setting.members
    ]


def columns(records: list[dict[str, Any]]) -> list[str]:
    """Every key, in the order of the fullest record."""
    return list(dict.fromkeys(key for x in sorted(records, key=len, reverse=True) for key in x))


def _sheet(rows: list[dict[str, str]], texts: tuple[str, ...]) -> Sheet:
    """A column that is empty throughout is left out."""
    header = [key for key in columns(rows) if any(row.get(key) for row in rows)]
    cells = [[row.get(key, "") for key in header] for row in rows]
    return Sheet(header, cells, len(set(texts) & set(header)))


def _seeds(setting: Setting) -> str:
    finished, planned = len(setting.finished), len(setting.members)
    return str(finished) if finished == planned else f"{finished} of {planned}"


def _mean(setting: Setting, split: str) -> str:
    if not setting.finished:
        return "diverged" if setting.diverged else "unfinished"
    spread = setting.spread(split)
    return f"{setting.mean(split):.2f}" + ("" if spread is None else f" ± {spread:.2f}")


def _p(value: float) -> str:
    return f"{value:.2g}"
