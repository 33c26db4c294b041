"""Which members train side by side, and on what."""

import math
import os
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import numpy as np
import optax
import psutil

from seqmix.config.hardware import HardwareConfig
from seqmix.grouping import grouped
from seqmix.training import hosts
from seqmix.training.calls import Calls
from seqmix.training.layout import Layout, arrange
from seqmix.training.member import Member
from seqmix.training.stage import Stage

_USABLE = 0.8  # of the memory; validation needs the rest
_COPIES = 3  # of a member's state that exist at once, at the least


class Group(NamedTuple):
    stages: Sequence[Stage]
    layout: Layout


def program_key(member: Member, index: int) -> Hashable:
    """Equal for stages that one compiled program serves."""
    leaves, structure = jax.tree.flatten(member.programs[index])
    numbers = tuple((np.shape(x), np.result_type(x)) for x in leaves)
    experiment = member.experiment
    batches = experiment.config.updates_per_call, experiment.config.stages[index].accumulate
    references = len(experiment.corpus.train.references)
    return structure, numbers, batches, references, experiment.judges[index] is None


def pack(stages: Sequence[Stage], hardware: HardwareConfig) -> tuple[list[Group], int]:
    """The groups, and how many of them train at a time."""
    if jax.device_count() == 1 and jax.default_backend() == "cpu":
        # A core for each member beats both mapping them and spreading each over the cores.
        threads = hardware.members_at_once or _threads(stages)
        return [Group([stage], Layout()) for stage in stages], min(threads, len(stages))
    groups = []
    for alike in grouped(stages, _lockstep_key).values():
        layout = _layout(alike, hardware)
        groups += [
            Group(alike[i : i + layout.size], layout) for i in range(0, len(alike), layout.size)
        ]
    return groups, 1


def even_size(count: int, most: int, overshoot: Callable[[int], float]) -> int:
    """The size of the fewest equal groups that fit. `overshoot` is the need over the limit."""
    while True:
        size = math.ceil(count / math.ceil(count / max(most, 1)))
        if size == 1 or (factor := overshoot(size)) <= 1:
            return size
        most = int(size / factor)


def _lockstep_key(stage: Stage) -> Hashable:
    lengths = stage.steps, stage.settings.validate_every
    return program_key(stage.member, stage.index), stage.experiment.batcher, lengths


def _threads(stages: Sequence[Stage]) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (threads := min(cores or 1, len(stages))) == 1:
        return 1
    programs = grouped(stages, lambda stage: program_key(stage.member, stage.index))
    with ThreadPoolExecutor(threads) as pool:
        need = max(pool.map(lambda x: Calls(x[:1], Layout()).memory(), programs.values()))
    return max(min(threads, _host_memory() // (_COPIES * need)), 1)


def _layout(stages: Sequence[Stage], hardware: HardwareConfig) -> Layout:
    batch_devices = hardware.batch_devices or 1
    rows = jax.device_count() // batch_devices
    if jax.process_count() == 1:  # otherwise every host has to take part
        rows = min(rows, len(stages))
    in_a_row = math.ceil(len(stages) / rows)

    def layout(size: int) -> Layout:
        return arrange(rows * batch_devices, batch_devices, size)

    if hardware.members_at_once:
        return layout(even_size(in_a_row, hardware.members_at_once, lambda size: 0))
    on_device, on_host = hosts.lead(lambda: (_device_memory(), _host_memory()))
    states = _COPIES * 4 * optax.tree.size(stages[0].state_shapes())
    most = min(on_device, on_host // rows) // states
    return layout(
        even_size(in_a_row, most, lambda n: Calls(stages[:1], layout(n)).memory() / on_device)
    )


def _device_memory() -> int:
    if statistics := jax.local_devices()[0].memory_stats():
        return int(_USABLE * statistics["bytes_limit"])
    return _host_memory() // jax.local_device_count()


def _host_memory() -> int:
    return int(_USABLE * psutil.virtual_memory().available)
