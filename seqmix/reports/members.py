"""The runs in a folder: the arm and the settings of each, and how far it got."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seqmix.config.difference import settings as all_settings
from seqmix.config.naming import short_keys
from seqmix.errors import SeqmixError, suggestion
from seqmix.grouping import grouped
from seqmix.store import Entry, Evidence, RunFolder, SweepFolder
from seqmix.store.files import Record
from seqmix.store.sweep import runs_in


@dataclass(eq=False)
class Member:
    folder: RunFolder
    arm: str
    settings: dict[str, Any]  # what is tuned within the arm, by short key
    seed: int | None
    state: str = "not started"  # or finished, unfinished, diverged, unreadable
    detail: str = ""
    stages: int = 0  # in its config
    precision: str = ""
    search: str = ""  # the beam's settings, if it has one
    results: list[Record] = field(default_factory=list, repr=False)
    log: list[Record] = field(default_factory=list, repr=False)
    yardstick: tuple[Any, ...] = field(default=(), repr=False)  # equal where scores compare
    _evidence: dict[str, Evidence | None] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        return self.folder.path.name

    @property
    def is_finished(self) -> bool:
        return self.state == "finished"

    @property
    def splits(self) -> list[str]:
        return [split for split in ("valid", "test") if split in self.results[-1]]

    def score(self, split: str) -> float:
        return self.results[-1][split]["score"]

    def length_ratio(self, split: str) -> float | None:
        """A stage that was finished before format 3 has none."""
        return self.results[-1][split].get("length_ratio")

    def evidence(self, split: str) -> Evidence | None:
        if split not in self._evidence:
            self._evidence[split] = self.folder.evidence(len(self.results) - 1, split)
        return self._evidence[split]


def is_rate(key: str) -> bool:
    return key.rpartition(".")[2] in ("learning_rate", "step_size")


def describe(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items())


def read_members(path: Path, by: Sequence[str] | None) -> tuple[list[Member], list[str]]:
    """From a sweep, a run, or a folder of runs. Also returns notes on what was left out."""
    if (sweep := SweepFolder(path)).is_sweep():
        entries = sweep.entries()
        found = [(sweep.run(entry.name), entry) for entry in entries]
        left_out = len({run.path.name for run in sweep.runs()} - {x.name for x in entries})
        notes = [f"Runs of an earlier grid are left out: {left_out}."] * bool(left_out)
    elif runs := [run] if (run := RunFolder(path)).is_run() else runs_in(path):
        found, notes = _as_entries(runs)
    else:
        raise SeqmixError(f"{path} is not a sweep, a run, or a folder of runs.")
    return as_members(found, by), notes


def as_members(found: list[tuple[RunFolder, Entry]], by: Sequence[str] | None) -> list[Member]:
    short = short_keys([key for _, entry in found for key in entry.settings if key != "seed"])
    if by is None:  # without named arms, only the rates are taken to be tuned
        by = [] if found[0][1].arm is not None else [key for key in short if not is_rate(key)]
    for key in by:
        if key not in (*short, *short.values()):
            hint = suggestion(key, short)
            raise SeqmixError(f"Apart from the seed, the grid has no key '{key}'. {hint}")
    members = []
    for run, entry in found:
        tuned = {short[key]: value for key, value in entry.settings.items() if key in short}
        apart = {x: tuned.pop(x) for key, x in short.items() if {key, x} & {*by} and x in tuned}
        arm = ", ".join(filter(None, [entry.arm, describe(apart)])) or "all"
        members.append(_read(Member(run, arm, tuned, entry.settings.get("seed"))))
    _wait_for_added_stages(members)
    return members


def _wait_for_added_stages(members: list[Member]) -> None:
    """A queued job's run does not yet know of a stage that other seeds and rates have got."""

    def method(member: Member) -> tuple[str, str]:
        return member.arm, describe({k: x for k, x in member.settings.items() if not is_rate(k)})

    for alike in grouped(members, method).values():
        most = max(member.stages for member in alike)
        for member in alike:
            if member.is_finished and member.stages < most:
                member.state, member.yardstick = "unfinished", ()
                member.detail = f"other runs have a stage {member.stages}"


def _read(member: Member) -> Member:
    folder = member.folder
    if not folder.is_run():
        return member
    try:
        manifest, member.results = folder.manifest(), folder.results()
        # A run that is training may have begun another stage since its results were read.
        member.log = [x for x in folder.metrics.read() if x["stage"] <= len(member.results)]
    except SeqmixError as error:
        member.state, member.detail = "unreadable", str(error)
        return member
    member.seed, member.precision = manifest.config.seed, manifest.config.precision
    if (evaluation := manifest.config.evaluation).beam:
        member.search = f"Beam {evaluation.beam}, alpha {evaluation.alpha:g}"
    member.stages = len(manifest.config.stages)
    if len(member.results) == member.stages:
        member.state = "finished"
        member.yardstick = (
            str(manifest.config.evaluation.metric),
            *(
                (member.results[-1][split]["signature"], manifest.fingerprints[f"data.{split}"])
                for split in member.splits
            ),
        )
    elif member.log:
        last = member.log[-1]
        member.state = "diverged" if last["kind"] == "diverged" else "unfinished"
        place = f"stage {last['stage']}, update {last['step']}"
        member.detail = ": ".join(filter(None, [place, last.get("symptom")]))
    return member


def _as_entries(runs: list[RunFolder]) -> tuple[list[tuple[RunFolder, Entry]], list[str]]:
    """Runs that differ only in seeds and rates are an arm, named by what their names share."""
    manifests, finished, errors = {}, {}, []
    for run in runs:
        try:
            manifests[run], finished[run] = run.manifest(), len(run.results())
        except SeqmixError as error:
            errors.append(error)
    if not manifests:
        raise errors[0]
    notes = [f"{error} Its run is left out." for error in errors]
    settings = {run: all_settings(manifest.config) for run, manifest in manifests.items()}

    def method(run: RunFolder) -> frozenset:
        fixed = {x for x in settings[run].items() if x[0] != "seed" and not is_rate(x[0])}
        return frozenset(fixed | manifests[run].fingerprints.items())

    arms = list(grouped(manifests, method).values())
    stems = [os.path.commonprefix([x.path.name for x in arm]) for arm in arms]  # noqa: RUF071
    stems = [
        x.rstrip("0123456789.,_-= ") if len(arm) > 1 else x
        for x, arm in zip(stems, arms, strict=True)
    ]
    found = []
    for arm, stem in zip(arms, stems, strict=True):
        name = stem if stem and stems.count(stem) == 1 else arm[0].path.name
        keys = dict.fromkeys(key for run in arm for key in settings[run])
        varied = [key for key in keys if len({settings[x].get(key) for x in arm}) > 1]
        for alike in grouped(arm, lambda run: frozenset(settings[run].items())).values():
            first, *copies = sorted(alike, key=lambda run: -finished[run])
            found.append(
                (first, Entry(first.path.name, name, {k: settings[first].get(k) for k in varied}))
            )
            notes += [f"{x.path.name} repeats {first.path.name}, and is left out." for x in copies]
    return found, notes
