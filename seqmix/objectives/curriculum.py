"""How long MIXER's gold prefix is at each update."""

from typing import NamedTuple

import jax.numpy as jnp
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
