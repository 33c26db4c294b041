"""Objectives that learn from the reward of their own samples."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array, lax
from jax.typing import ArrayLike

from seqmix.decoding import Chooser, Rollout, likeliest, rollout, sampler
from seqmix.decoding.mbr import Utility
from seqmix.objectives import health
from seqmix.objectives.base import Objective, Outcome
from seqmix.objectives.baselines import Baseline, Episodes, Head
from seqmix.objectives.curriculum import Curriculum
from seqmix.objectives.gold import gold_loss
from seqmix.objectives.regularisers import PolicyTargets, Regularised
from seqmix.objectives.token_loss import Targets, chunked_loss, log_likelihood
from seqmix.protocol import Memory, Model, Params, frozen, params_of, teacher_force, with_params
from seqmix.rewards import WeightedSum, spell_words
from seqmix.tokens import Batch, Draws, Sequences, Source, Spelling


def sample_limit(gold_length: Any) -> Any:
    """The most tokens that a sample may have, END included. Filler rows get none."""
    return (gold_length * 3 // 2 + 2) * (gold_length > 0)


def continue_prefix(
    model: Model,
    memory: Memory,
    target: Sequences,
    prefix: ArrayLike,
    choose: Chooser,
    key: Array | None,
) -> Rollout:
    """Follow `target` for `prefix` tokens and `choose` the rest, without a gradient."""
    width = sample_limit(target.width)
    gold = jnp.pad(target.ids, ((0, 0), (0, width - target.width)))
    use_gold = jnp.broadcast_to(jnp.arange(width) < prefix, gold.shape)
    limits = sample_limit(target.lengths)
    return rollout(frozen(model), lax.stop_gradient(memory), choose, limits, gold, use_gold, key)


class PolicyState(NamedTuple):
    baseline: Any
    start: Params | None  # of the stage's starting model, for the KL term


class Mixer(Objective):
    """Cross-entropy on a gold prefix, and REINFORCE on the sampled rest (Ranzato et al., 2016).

    The loss is `sum(-log p(gold)) + policy_weight * sum(advantage * -log p(sampled))`, as a mean
    over a source's samples. A sentence that ends inside the prefix has the first term only. With no
    prefix this is REINFORCE, and with the `Risk` baseline too it is minimum risk training. The
    reward is that of the whole sequence, prefix included.
    """

    spelling: Spelling
    curriculum: Curriculum = struct.field(default_factory=Curriculum)
    baseline: Baseline = struct.field(default_factory=Head)
    samples: int = struct.field(pytree_node=False, default=1)
    policy_weight: float = 1.0
    temperature: float = 1.0
    label_smoothing: float = 0.0
    reward: Utility = struct.field(default_factory=WeightedSum)  # any callable pytree
    is_reward_constant: bool = False
    entropy_bonus: float | None = None
    kl_weight: float | None = None
    xent_weight: float | None = None

    def init(self, model: Model) -> PolicyState:
        start = None if self.kl_weight is None else jax.tree.map(jnp.copy, params_of(model))
        return PolicyState(self.baseline.init(len(model.readout().kernel)), start)

    def figures(self, step: int) -> dict[str, float]:
        return {"prefix": int(self.curriculum.prefix(step))}

    def draw(
        self, model: Model, memory: Memory, target: Sequences, prefix: ArrayLike, key: Array
    ) -> Draws:
        """Each source's samples, and after them its greedy output if the baseline needs one."""
        memories, targets = self._for_each_sample((memory, target))
        choose = sampler(key, self.temperature)
        rollouts = [continue_prefix(model, memories, targets, prefix, choose, key)]
        if self.baseline.needs_greedy:
            rollouts.append(continue_prefix(model, memory, target, prefix, likeliest, None))

        def by_source(*parts: Array) -> Array:
            rows = len(target.lengths)
            return jnp.concatenate([x.reshape(rows, -1, *x.shape[1:]) for x in parts], 1)

        tokens, cut_off = jax.tree.map(by_source, *rollouts)
        return Draws(tokens, cut_off, jnp.zeros(cut_off.shape))

    def judge(self, draws: Draws, references: Sequences) -> tuple[Array, Array]:
        """Each draw's reward and count of words. One that never ended earns no more than 0."""

        def judge_column(tokens: Sequences) -> tuple[Array, Array]:
            words = spell_words(tokens, self.spelling)
            return self.reward(words, references), words.lengths

        rewards, words = jax.vmap(judge_column, 1, 1)(draws.tokens)
        rewards += draws.host_rewards
        rewards = jnp.where(draws.cut_off, jnp.minimum(rewards, 0), rewards)
        return jnp.where(self.is_reward_constant, 1, rewards), words

    def replay(
        self,
        model: Model,
        memory: Memory,
        target: Sequences,
        draws: Draws,
        rewards: Array,
        prefix: Array,
        key: Array,
    ) -> tuple[Array, Episodes]:
        """The samples' features, with a gradient and under the dropout they were drawn with."""
        tokens = self._samples_in(draws.tokens)
        features = teacher_force(model, self._for_each_sample(memory), tokens, key)
        sampled = tokens.mask & (jnp.arange(tokens.width) >= prefix)[None]

        def log_probs() -> Array:
            return log_likelihood(model.readout(), features, tokens.ids, sampled, self.temperature)

        return features, Episodes(
            lax.stop_gradient(features),
            sampled,
            prefix / jnp.maximum(self._for_each_sample(target.lengths), prefix + 1),
            rewards[:, : self.samples],
            tokens.ids,
            rewards[:, self.samples :],
            log_probs,
        )

    def loss(
        self, model: Model, state: PolicyState, batch: Batch, key: Array, step: Array
    ) -> tuple[Array, Outcome]:
        prefix = self.curriculum.prefix(step)
        memory = model.encode(batch.source, key)
        draws = batch.draws or self.draw(model, memory, batch.target, prefix, key)
        loss, outcome = self._policy_loss(model, memory, state, batch, draws, prefix, key)
        if self.xent_weight is not None:
            features = teacher_force(model, memory, batch.target, key)
            xent, _ = gold_loss(model, features, batch.target, self.label_smoothing)
            loss += self.xent_weight * xent
        return loss, outcome

    def _policy_loss(
        self,
        model: Model,
        memory: Memory,
        state: PolicyState,
        batch: Batch,
        draws: Draws,
        prefix: Array,
        key: Array,
    ) -> tuple[Array, Outcome]:
        rewards, words = self.judge(draws, batch.references)
        features, episodes = self.replay(model, memory, batch.target, draws, rewards, prefix, key)
        tokens, cut_off, words = self._samples_in((draws.tokens, draws.cut_off, words))
        target, references = self._for_each_sample((batch.target, batch.references))
        sampled = episodes.sampled
        advantages, baseline = self.baseline(state.baseline, episodes)

        gold_tokens = jnp.maximum(target.lengths.sum(), 1)
        targets = Targets.of(
            tokens.ids,
            jnp.where(sampled, self.policy_weight * advantages, 1.0) / gold_tokens,
            jnp.where(sampled, 0.0, self.label_smoothing),
            jnp.where(sampled, self.temperature, 1.0),
        )
        start_readout, start_features = self._start(model, state, batch.source, tokens, key)
        loss, surprisal = chunked_loss(
            Regularised(self.entropy_bonus, self.kl_weight, start_readout),
            model.readout(),
            features,
            PolicyTargets(targets, self.policy_weight * sampled / gold_tokens, start_features),
            tokens.mask,
        )
        sums = health.gold_sums(surprisal, tokens, tokens.mask & ~sampled)
        sums |= health.sample_sums(episodes, advantages, surprisal, cut_off, words, references)
        return loss, Outcome(PolicyState(baseline, state.start), sums)

    def _start(
        self, model: Model, state: PolicyState, source: Source, tokens: Sequences, key: Array
    ) -> tuple[Any, Any]:
        """The starting model's readout and features. It has the same dropout, so KL begins at 0."""
        if state.start is None:
            return None, None
        start = with_params(model, optax.tree.cast_like(state.start, params_of(model)))
        memory = self._for_each_sample(start.encode(source, key))
        return start.readout(), teacher_force(start, memory, tokens, key)

    def _samples_in(self, draws: Any) -> Any:
        """A row for each sample, without the greedy outputs."""
        return jax.tree.map(lambda x: x[:, : self.samples].reshape(-1, *x.shape[2:]), draws)

    def _for_each_sample(self, tree: Any) -> Any:
        if self.samples == 1:
            return tree
        return jax.tree.map(lambda x: jnp.repeat(x, self.samples, axis=0), tree)
