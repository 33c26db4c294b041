"""The host's memory."""

import ctypes
import platform

import jax
import psutil

from seqmix.errors import SeqmixError
from seqmix.protocol import Params

_BYTES_A_WEIGHT = 12  # at the least: itself, its gradient and a copy to save


def check_room(shapes: Params) -> None:
    """The system would let a model that cannot fit be allocated, and then kill the process."""
    weights, memory = sum(x.size for x in jax.tree.leaves(shapes)), psutil.virtual_memory().total
    if _BYTES_A_WEIGHT * weights > memory:
        raise SeqmixError(
            f"The model has {weights:,} weights, too many to train in {memory / 2**30:.0f} GiB of "
            "memory. Lower model.width or data.tokenizer.max_size."
        )


def return_freed_memory() -> None:
    """glibc keeps what the compiler has freed, which is half of a small run's memory."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
