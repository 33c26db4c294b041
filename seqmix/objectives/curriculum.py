"""How much gold the decoder is fed at each update."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.typing import ArrayLike


class Curriculum(NamedTuple):
    """The prefix starts at `horizon - delta` and falls by `delta` each phase until it is zero.

    The phases share `steps` updates equally. The default has no prefix at all, which is REINFORCE.
    """

    horizon: int = 1
    delta: int = 1
    steps: int = 1

    def prefix(self, step: ArrayLike) -> Array:
        phases = -(-self.horizon // self.delta)
        phase = jnp.asarray(step) * phases // self.steps
        return jnp.maximum(self.horizon - self.delta * (phase + 1), 0)


class GoldChance(struct.PyTreeNode):
    """Scheduled sampling's chance of a gold input at update `i`, which never falls below `floor`.

    It is `1 - k i` if linear, `k^i` if exponential, and `k / (k + exp(i / k))` if inverse sigmoid.
    """

    schedule: str = struct.field(pytree_node=False, default="linear")
    k: float = 0.0
    floor: float = 0.0

    @classmethod
    def reaching(cls, schedule: str, floor: float, steps: int) -> Self:
        """With the `k` that brings it down to `floor`, or to 0.01 if that is 0, after `steps`."""
        last = max(floor, 0.01)
        if schedule == "linear":
            return cls(schedule, (1 - floor) / steps, floor)
        if schedule == "exponential":
            return cls(schedule, last ** (1 / steps), floor)
        candidates = np.geomspace(1, 1e9, 20_000)
        log_odds = np.log(candidates) - steps / candidates
        return cls(
            schedule, float(np.interp(np.log(last / (1 - last)), log_odds, candidates)), floor
        )

    def __call__(self, step: ArrayLike) -> Array:
        step = jnp.asarray(step, jnp.float32)
        if self.schedule == "linear":
            chance = 1 - self.k * step
        elif self.schedule == "exponential":
            chance = self.k**step
        else:
            chance = jax.nn.sigmoid(jnp.log(self.k) - step / self.k)
        return jnp.maximum(chance, self.floor)
