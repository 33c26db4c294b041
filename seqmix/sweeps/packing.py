"""Which members train side by side, and on what."""

import math
import os
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import numpy as np

from seqmix.config.hardware import HardwareConfig
from seqmix.grouping import grouped
from seqmix.training import hosts
from seqmix.training.calls import Calls
from seqmix.training.layout import Layout, arrange
from seqmix.training.member import Member
from seqmix.training.memory import free_memory
from seqmix.training.signals import Pause
from seqmix.training.stage import Stage

_USABLE = 0.8  # of the memory; validation needs the rest
_COPIES = 3  # of a member's state that exist at once, at the least


class Group(NamedTuple):
    stages: Sequence[Stage]
    layout: Layout


class Packing(NamedTuple):
    lanes: list[list[Group]]  # a lane's groups train one after the other
    threads: int  # lanes that run side by side
    members_at_once: int
    devices: int


def program_key(member: Member, index: int) -> Hashable:
    """Equal for stages that one compiled program serves."""
    leaves, structure = jax.tree.flatten(member.programs[index])
    numbers = tuple((np.shape(x), np.result_type(x)) for x in leaves)
    experiment = member.experiment
    batches = experiment.config.updates_per_call, experiment.config.stages[index].accumulate
    references = len(experiment.corpus.train.references)
    return structure, numbers, batches, references, experiment.judges[index] is None


def pack(stages: Sequence[Stage], hardware: HardwareConfig, pause: Pause) -> Packing:
    if jax.device_count() == 1 and jax.default_backend() == "cpu":
        # A core for each member beats both mapping them and spreading each over the cores.
        threads = min(hardware.members_at_once or _threads(stages, pause), len(stages))
        return Packing([[Group([stage], Layout())] for stage in stages], threads, threads, 1)

    batch_devices, sets = hardware.batch_devices or 1, [*grouped(stages, _lockstep_key).values()]
    rows = jax.device_count() // batch_devices
    shares = share_out([len(x) * x[0].steps for x in sets], rows if jax.process_count() == 1 else 1)
    devices = np.reshape(jax.devices()[: rows * batch_devices], (rows, batch_devices))
    lanes: list[list[Group]] = []
    for share, its_rows in zip(shares, np.array_split(devices, len(shares)), strict=True):
        lanes.append([])
        for alike in (sets[place] for place in share):
            pause.check()
            layout = _layout(alike, its_rows, hardware.members_at_once)
            starts = range(0, len(alike), layout.size)
            lanes[-1] += [Group(alike[start : start + layout.size], layout) for start in starts]
    firsts = [lane[0].layout for lane in lanes]
    return Packing(lanes, len(lanes), sum(x.size for x in firsts), sum(x.devices for x in firsts))


def share_out(costs: Sequence[int], most_lanes: int) -> list[list[int]]:
    """The places of the costs in each lane. The dearest goes first, to the least busy lane."""
    lanes: list[list[int]] = [[] for _ in range(min(most_lanes, len(costs)))]
    for place in sorted(range(len(costs)), key=lambda place: -costs[place]):
        min(lanes, key=lambda lane: sum(costs[x] for x in lane)).append(place)
    return lanes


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


def _threads(stages: Sequence[Stage], pause: Pause) -> int:
    def memory(alike: list[Stage]) -> int:
        pause.check()
        return Calls(alike[:1], Layout()).memory()

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (threads := min(cores or 1, len(stages))) == 1:
        return 1
    programs = grouped(stages, lambda stage: program_key(stage.member, stage.index))
    with ThreadPoolExecutor(threads) as pool:
        need = max(pool.map(memory, programs.values()))
    return max(min(threads, _host_memory() // (_COPIES * need)), 1)


def _layout(stages: Sequence[Stage], rows: np.ndarray, most: int | None) -> Layout:
    if jax.process_count() == 1:  # otherwise every host has to take part
        rows = rows[: len(stages)]
    in_a_row = math.ceil(len(stages) / len(rows))
    if most:
        return arrange(rows, even_size(in_a_row, most, lambda size: 0))
    on_device, on_host = hosts.lead(lambda: (_device_memory(), _host_memory()))

    def overshoot(size: int) -> float:
        try:
            with (layout := arrange(rows, size)).at_home():
                return Calls(stages[:1], layout).memory() / on_device
        except jax.errors.JaxRuntimeError as error:  # a compiler may try its kernels out
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            return 2

    states = _COPIES * sum(
        x.size * x.dtype.itemsize for x in jax.tree.leaves(stages[0].state_shapes())
    )
    most = min(on_device, on_host // jax.device_count()) // states
    return arrange(rows, even_size(in_a_row, most, overshoot))


def _device_memory() -> int:
    if statistics := jax.local_devices()[0].memory_stats():
        return int(_USABLE * statistics["bytes_limit"])
    return _host_memory() // jax.local_device_count()


def _host_memory() -> int:
    return int(_USABLE * free_memory())
