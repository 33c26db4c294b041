"""The host's memory."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import jax
import psutil

from seqmix.errors import SeqmixError
from seqmix.protocol import Params

_BYTES_A_WEIGHT = 12  # at the least: itself, its gradient and a copy to save

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # in cgroups 2 and 1


def total_memory() -> int:
    """The machine's, or less inside a container or a Slurm job."""
    return min([psutil.virtual_memory().total, *_group_limits()])


def free_memory() -> int:
    left = total_memory() - psutil.Process().memory_info().rss
    return min(psutil.virtual_memory().available, left)


def check_room(shapes: Params) -> None:
    """The system would let a model that cannot fit be allocated, and then kill the process."""
    weights, memory = sum(x.size for x in jax.tree.leaves(shapes)), total_memory()
    if _BYTES_A_WEIGHT * weights > memory:
        raise SeqmixError(
            f"The model has {weights:,} weights, too many to train in {memory / 2**30:.3g} GiB of "
            "memory. Lower model.width or data.tokenizer.max_size."
        )


def return_freed_memory() -> None:
    """glibc keeps what the compiler has freed, which is half of a small run's memory."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _group_limits() -> Iterator[int]:
    """Of this process's control group, and of each that contains it."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents) if controller in _LIMIT_FILES else ():
            file = _GROUPS / controller / level / _LIMIT_FILES[controller]
            with suppress(OSError, ValueError):  # it is out of sight, or says `max`
                yield int(file.read_text())
