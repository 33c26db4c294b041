"""From rewards to advantages. A baseline cuts the policy gradient's variance."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from jaxtyping import Bool, Float, Int

from seqmix import optim
from seqmix.models import BaselineHead
from seqmix.protocol import Params


class Episodes(NamedTuple):
    """A batch of rollouts, as a baseline sees it. The samples of one source are neighbours."""

    features: Float[Array, "batch time width"]  # from before each token was drawn
    sampled: Bool[Array, "batch time"]
    gold_share: Float[Array, " batch"]
    rewards: Float[Array, "source sample"]
    tokens: Int[Array, "batch time"] | None = None
    greedy_rewards: Float[Array, "source 1"] | None = None  # for a baseline that `needs_greedy`
    # It costs a further pass, so it is computed only for a baseline that calls it.
    log_probs: Callable[[], Float[Array, " batch"]] | None = None

    def mean(self, values: Array) -> Array:
        """The mean over sampled tokens, or zero if there are none."""
        return jnp.where(self.sampled, values, 0).sum() / jnp.maximum(self.sampled.sum(), 1)


class Baseline(struct.PyTreeNode):
    """No baseline at all: the advantage is the reward."""

    needs_greedy: ClassVar[bool] = False

    def init(self, width: int) -> Any:
        return None

    def __call__(self, state: Any, episodes: Episodes) -> tuple[Array, Any]:
        """Advantages that broadcast to `[batch, time]`, and the next state."""
        return self.advantages(episodes).reshape(-1, 1), state

    def advantages(self, episodes: Episodes) -> Float[Array, "source sample"]:
        return episodes.rewards


class Greedy(Baseline):
    """Self-critical training (Rennie et al., 2017): the reward of the greedy continuation."""

    needs_greedy = True

    def advantages(self, episodes: Episodes) -> Array:
        assert episodes.greedy_rewards is not None
        return episodes.rewards - episodes.greedy_rewards


class LeaveOneOut(Baseline):
    """The mean reward of the source's other samples (Kool et al., 2019)."""

    def advantages(self, episodes: Episodes) -> Array:
        rewards = episodes.rewards
        return rewards - (rewards.sum(1, keepdims=True) - rewards) / (rewards.shape[1] - 1)


class Group(Baseline):
    """As in GRPO: the source's rewards, standardised. This one is biased."""

    def advantages(self, episodes: Episodes) -> Array:
        centred = episodes.rewards - episodes.rewards.mean(1, keepdims=True)
        return centred / (centred.std(1, keepdims=True) + 1e-4)


class Risk(Baseline):
    """The weights under which REINFORCE is minimum risk training (Shen et al., 2016).

    The risk is `-sum(q r)` over distinct samples, for `q = softmax(alpha log p)`. Its gradient is
    `alpha q (r - sum(q r))` times that of `-log p`. The factor `alpha` is left out: it is tiny, and
    would sink the gradient into Adam's `eps`.
    """

    alpha: float = 5e-3

    def advantages(self, episodes: Episodes) -> Array:
        assert episodes.log_probs and episodes.tokens is not None
        rewards = episodes.rewards
        tokens = episodes.tokens.reshape(*rewards.shape, -1)
        is_repeat = jnp.tril((tokens[:, :, None] == tokens[:, None]).all(-1), -1).any(-1)
        q = jax.nn.softmax(
            self.alpha * episodes.log_probs().reshape(rewards.shape), where=~is_repeat
        )
        # The loss takes a mean over samples, where the risk has a sum.
        return rewards.shape[1] * q * (rewards - (q * rewards).sum(1, keepdims=True))


class HeadState(NamedTuple):
    params: Params
    optimizer: optax.OptState
    started: Bool[Array, ""]


class Head(Baseline):
    """MIXER's: a `BaselineHead`, fitted to the reward by squared error.

    It has an optimizer of its own, so it stays out of the model's clipping norm. It starts at the
    mean of the first rewards it sees, or its first errors would swamp the advantages. Its start and
    its steps are in the rewards' own units, so their scale and offset make no difference.
    """

    learning_rate: float = 1e-2

    def init(self, width: int) -> HeadState:
        example = jnp.zeros((1, 1, width)), jnp.zeros(1)
        params = BaselineHead().init(jax.random.key(0), *example)["params"]
        return HeadState(params, optim.adam(self.learning_rate).init(params), jnp.bool_(False))

    def __call__(self, state: HeadState, episodes: Episodes) -> tuple[Array, HeadState]:
        rewards, share = episodes.rewards.reshape(-1, 1), episodes.gold_share

        def squared_error(params: Params) -> tuple[Array, Array]:
            guesses: Any = BaselineHead().apply({"params": params}, episodes.features, share)
            return episodes.mean(jnp.square(guesses - rewards)), rewards - guesses

        first = _first_guess(episodes)
        params = state.params | {
            k: jnp.where(state.started, state.params[k], first[k]) for k in first
        }
        gradient, advantages = jax.grad(squared_error, has_aux=True)(params)
        # The first batch has set the bias, so its gradient can be rounding error and nothing else.
        # Adam would make a full step of that.
        gradient = optax.tree.scale(state.started, gradient)
        updates, optimizer = optim.adam(self.learning_rate).update(gradient, state.optimizer)
        mean_guess = episodes.mean(rewards - advantages)
        updates = optax.tree.scale(_spread(episodes, rewards - mean_guess), updates)
        started = state.started | episodes.sampled.any()
        return advantages, HeadState(optax.apply_updates(params, updates), optimizer, started)


def _spread(episodes: Episodes, errors: Array) -> Array:
    """About the range of the errors, but from their upper quartile, which no outlier can move."""
    sizes = jnp.sort(jnp.where(episodes.sampled, jnp.abs(errors), 0).ravel())
    return 4 * sizes[-1 - episodes.sampled.sum() // 4]


def _first_guess(episodes: Episodes) -> dict[str, Array]:
    """Right on average, and higher for a wholly gold sentence by the spread of the rewards."""
    rewards = episodes.rewards.reshape(-1, 1)
    mean = episodes.mean(rewards)
    rise = _spread(episodes, rewards - mean)
    bias = mean - rise * episodes.mean(episodes.gold_share[:, None])
    return {"bias": bias, "gold": bias + rise}
