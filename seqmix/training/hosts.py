"""Several processes as one. All of them compute, but only the first validates and writes."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental.multihost_utils import broadcast_one_to_all, process_allgather

from seqmix.errors import SeqmixError

T = TypeVar("T")


def is_leader() -> bool:
    return jax.process_index() == 0


def lead(action: Callable[[], T]) -> T:
    """Only the leader acts. Every host gets the result, which must be JSON, or the failure."""
    if jax.process_count() == 1:
        return action()
    if not is_leader():
        reply = _broadcast(None)
        if "error" in reply:
            raise SeqmixError(f"The first process stopped: {reply['error']}")
        return reply["result"]
    try:
        result = action()
    except Exception as error:
        _broadcast({"error": str(error)})
        raise
    _broadcast({"result": result})
    return result


def lead_arrays(action: Callable[[], T], shapes: Callable[[], T]) -> T:
    """The same for a pytree of arrays, whose `shapes` every host knows."""
    if jax.process_count() == 1:
        return action()
    trees = [zeros(shapes())]
    lead(lambda: trees.append(action()))
    return broadcast_one_to_all(trees[-1])


def zeros(shapes: Any) -> Any:
    """On the host, where making them compiles nothing."""
    return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)


def largest(number: int) -> int:
    return number if jax.process_count() == 1 else int(process_allgather(np.int32(number)).max())


def _broadcast(value: Any) -> Any:
    text = json.dumps(value).encode() if is_leader() else b""
    size = 1 << largest(len(text)).bit_length()  # each size is compiled
    return json.loads(broadcast_one_to_all(np.frombuffer(text.ljust(size), np.uint8)).tobytes())
