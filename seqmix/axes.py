"""The two axes of a mesh, as code that is written for one member and one device meets them."""

from typing import Any

import jax
from jax import Array
from jax.sharding import PartitionSpec, get_abstract_mesh

MEMBERS, BATCH = "members", "batch"


@jax.custom_batching.custom_vmap
def for_all_mapped(bound: Array) -> Array:
    """A loop's bound or a branch's flag. Under `vmap`, the largest of those that are mapped.

    With one for each, `vmap` would run both sides of a branch, and mask a loop's whole carry at
    every step. So doing more than a member needs must not change its result.
    """
    return bound


for_all_mapped.def_vmap(lambda size, is_mapped, bounds: (for_all_mapped(bounds.max(0)), False))


def batch_shards() -> int:
    """The number of devices that share each batch."""
    return get_abstract_mesh().shape.get(BATCH, 1)


def shard_rows(tree: Any) -> Any:
    """Spread the first axis over those devices. The compiler splits what follows from it."""
    if batch_shards() == 1:
        return tree
    return jax.lax.with_sharding_constraint(tree, PartitionSpec(BATCH))
