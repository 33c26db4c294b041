"""What is subtracted from the reward, to cut the policy gradient's variance."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jaxtyping import Bool, Float

from seqmix import optim
from seqmix.models import BaselineHead
from seqmix.protocol import Params


class Episodes(NamedTuple):
    """A batch of rollouts, as a baseline sees it."""

    features: Float[Array, "batch time width"]  # from before each token was drawn
    sampled: Bool[Array, "batch time"]
    gold_share: Float[Array, " batch"]
    rewards: Float[Array, " batch"]

    def mean(self, values: Array) -> Array:
        """The mean over sampled tokens, or zero if there are none."""
        return jnp.where(self.sampled, values, 0).sum() / jnp.maximum(self.sampled.sum(), 1)


class NoBaseline(NamedTuple):
    def init(self, width: int) -> None:
        return None

    def __call__(self, state: None, episodes: Episodes) -> tuple[Array, None]:
        return jnp.zeros(episodes.sampled.shape), None


class HeadState(NamedTuple):
    params: Params
    optimizer: optax.OptState
    started: Bool[Array, ""]


class HeadBaseline(NamedTuple):
    """A `BaselineHead`, fitted to the reward by squared error.

    It has an optimizer of its own, so it stays out of the model's clipping norm. It starts at the
    mean of the first rewards it sees, or its first errors would swamp the advantages.
    """

    learning_rate: float = 1e-2

    def init(self, width: int) -> HeadState:
        example = jnp.zeros((1, 1, width)), jnp.zeros(1)
        params = BaselineHead().init(jax.random.key(0), *example)["params"]
        return HeadState(params, optim.adam(self.learning_rate).init(params), jnp.bool_(False))

    def __call__(self, state: HeadState, episodes: Episodes) -> tuple[Array, HeadState]:
        """The guesses, and the head after it has learnt from their errors."""
        rewards = episodes.rewards[:, None]

        def squared_error(params: Params) -> tuple[Array, Array]:
            guesses: Any = BaselineHead().apply(
                {"params": params}, episodes.features, episodes.gold_share
            )
            return episodes.mean(jnp.square(guesses - rewards)), guesses

        share = episodes.gold_share[:, None]
        first_bias = episodes.mean(rewards - share) / (1 - episodes.mean(share))
        bias = jnp.where(state.started, state.params["bias"], first_bias)
        params = {**state.params, "bias": bias}
        gradient, guesses = jax.grad(squared_error, has_aux=True)(params)
        updates, optimizer = optim.adam(self.learning_rate).update(gradient, state.optimizer)
        started = state.started | episodes.sampled.any()
        return guesses, HeadState(optax.apply_updates(params, updates), optimizer, started)
