"""Where the members of a group lie on the devices, and how one member's function runs for all."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from seqmix.axes import BATCH, MEMBERS

Tree = Any
_OWN_ARGUMENTS = 3  # a member's program, state and batches


class Layout:
    """One member on one device, where nothing has to be mapped."""

    @property
    def size(self) -> int:
        return 1

    @property
    def devices(self) -> int:
        return 1

    def stack(self, trees: Sequence[Tree]) -> Tree:
        """From at most `size` trees, one for each member, to the form that `mapped` takes."""
        (tree,) = trees
        return jax.device_put(tree)

    def unstack(self, tree: Tree) -> list[Tree]:
        """A tree for each of the `size` places, on every host."""
        return [tree]

    def mapped(self, function: Any, donates_state: bool = False) -> Any:
        """`function(program, state, batches, *shared)`, which is jitted, for all the members."""
        return function

    def at_home(self) -> AbstractContextManager[Any]:
        """Within this, work that is not mapped stays off other layouts' devices."""
        return nullcontext()


@dataclass(frozen=True)
class MeshLayout(Layout):
    """Each row of the mesh maps over members of its own, and its devices share their batches."""

    mesh: Mesh
    members_in_a_row: int

    @property
    def size(self) -> int:
        return self.mesh.shape[MEMBERS] * self.members_in_a_row

    @property
    def devices(self) -> int:
        return self.mesh.size

    def stack(self, trees: Sequence[Tree]) -> Tree:
        sharding = NamedSharding(self.mesh, PartitionSpec(MEMBERS))

        def place(*leaves: Any) -> jax.Array:
            whole = np.stack(leaves)
            return jax.make_array_from_callback(whole.shape, sharding, whole.__getitem__)

        # Copies fill the spare places, so that a short group needs no program of its own.
        return jax.tree.map(place, *trees, *[trees[0]] * (self.size - len(trees)))

    def unstack(self, tree: Tree) -> list[Tree]:
        leaves, structure = jax.tree.flatten(process_allgather(tree, tiled=True))
        return [jax.tree.unflatten(structure, parts) for parts in zip(*leaves, strict=True)]

    def mapped(self, function: Any, donates_state: bool = False) -> Any:
        return _over_mesh(self.mesh, function, donates_state)

    def at_home(self) -> AbstractContextManager[Any]:
        home = self.mesh.local_devices[0]
        return nullcontext() if home == jax.local_devices()[0] else jax.default_device(home)


def arrange(rows: np.ndarray, members_in_a_row: int) -> Layout:
    """The devices in a row share their members' batches."""
    if rows.tolist() == [jax.devices()[:1]] and members_in_a_row == 1:
        return Layout()
    return MeshLayout(Mesh(rows, (MEMBERS, BATCH)), members_in_a_row)


@cache
def _over_mesh(mesh: Mesh, function: Callable[..., Tree], donates_state: bool) -> Any:
    def on_a_row(own: Tree, shared: Tree) -> Tree:
        if len(jax.tree.leaves(own)[0]) > 1:
            return jax.vmap(lambda own: function(*own, *shared))(own)
        result = function(*jax.tree.map(lambda x: x[0], own), *shared)
        return jax.tree.map(lambda x: x[None], result)

    # Rows never wait for each other. Within one, the compiler splits the batch.
    by_member = PartitionSpec(MEMBERS)
    on_all_rows = jax.shard_map(
        on_a_row,
        mesh=mesh,
        in_specs=(by_member, PartitionSpec()),
        out_specs=by_member,
        axis_names={MEMBERS},
        check_vma=False,
    )
    return jax.jit(
        lambda *arguments: on_all_rows(arguments[:_OWN_ARGUMENTS], arguments[_OWN_ARGUMENTS:]),
        out_shardings=NamedSharding(mesh, by_member),
        donate_argnums=1 if donates_state else (),
    )
