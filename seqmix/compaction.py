"""Work on just the rows that need it, in groups of a fixed size, as compiled code must."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Int

from seqmix.axes import batch_shards, for_all_mapped

Carry = TypeVar("Carry")


def for_groups(
    is_wanted: Bool[Array, " rows"],
    size: int,
    action: Callable[[Int[Array, " size"], Int[Array, " size"], Carry], Carry],
    carry: Carry,
) -> Carry:
    """`carry = action(read, write, carry)` for each group of the wanted rows, in order.

    Both are the group's indices. A short group is filled up: in `read` with a wanted row, so that
    all of it is finite, and in `write` with an index that `.at[write].set(..., mode="drop")` drops.
    Under `vmap`, a member with no wanted row reads its last row, and writes none.
    """
    rows = len(is_wanted)
    size = min(size, rows)
    groups = jnp.flatnonzero(is_wanted, size=rows + -rows % size, fill_value=rows).reshape(-1, size)

    def act(index: Array, carry: Carry) -> Carry:
        write = groups[index]
        return action(jnp.where(write < rows, write, groups[0, 0]), write, carry)

    return lax.fori_loop(0, for_all_mapped(-(-is_wanted.sum() // size)), act, carry)


def small_groups_pay() -> bool:
    """A CPU multiplies a few rows at its full rate. An accelerator wants all of them at once."""
    return jax.default_backend() == "cpu" and batch_shards() == 1
