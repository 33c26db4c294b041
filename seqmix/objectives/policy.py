"""Objectives that learn from the reward of their own samples."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array, lax
from jax.typing import ArrayLike

from seqmix.decoding import Chooser, Rollout, likeliest, rollout, sampler
from seqmix.objectives import health
from seqmix.objectives.base import Objective, Outcome
from seqmix.objectives.baselines import Baseline, Episodes, Head
from seqmix.objectives.curriculum import Curriculum
from seqmix.objectives.gold import gold_loss
from seqmix.objectives.regularisers import PolicyTargets, Regularised
from seqmix.objectives.token_loss import Targets, chunked_loss, weighted_cross_entropy
from seqmix.protocol import Memory, Model, Params, frozen, params_of, teacher_force, with_params
from seqmix.rewards import sentence_bleu, spell_words
from seqmix.tokens import Batch, Sequences, Spelling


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
    reference_padding: float = 0.0
    is_reward_constant: bool = False
    entropy_bonus: float | None = None
    kl_weight: float | None = None
    xent_weight: float | None = None

    def init(self, model: Model) -> PolicyState:
        start = None if self.kl_weight is None else jax.tree.map(jnp.copy, params_of(model))
        return PolicyState(self.baseline.init(len(model.readout().kernel)), start)

    def figures(self, step: int) -> dict[str, float]:
        return {"prefix": int(self.curriculum.prefix(step))}

    def sample(
        self, model: Model, memory: Memory, target: Sequences, prefix: ArrayLike, key: Array
    ) -> Rollout:
        return continue_prefix(model, memory, target, prefix, sampler(key, self.temperature), key)

    def reward(self, sample: Rollout, reference: Sequences) -> tuple[Array, Sequences]:
        """Each sample's reward and words. One that was cut off earns no BLEU: it never ended."""
        words = spell_words(sample.tokens, self.spelling)
        bleu = jnp.where(sample.cut_off, 0, sentence_bleu(words, reference, self.reference_padding))
        return jnp.where(self.is_reward_constant, 1, bleu), words

    def loss(
        self, model: Model, state: PolicyState, batch: Batch, key: Array, step: Array
    ) -> tuple[Array, Outcome]:
        prefix = self.curriculum.prefix(step)
        memory = model.encode(batch.source, key)
        memories, targets = self._for_each_sample((memory, batch.target))
        sample = self.sample(model, memories, targets, prefix, key)
        loss, outcome = self.sample_loss(model, memory, state, batch, sample, prefix, key)
        if self.xent_weight is not None:
            features = teacher_force(model, memory, batch.target, key)
            xent, _ = gold_loss(model, features, batch.target, self.label_smoothing)
            loss += self.xent_weight * xent
        return loss, outcome

    def sample_loss(
        self,
        model: Model,
        memory: Memory,
        state: PolicyState,
        batch: Batch,
        sample: Rollout,
        prefix: Array,
        key: Array,
    ) -> tuple[Array, Outcome]:
        """Score `sample` again, with a gradient and under the dropout masks it was drawn with."""
        tokens, (_, target, reference) = sample.tokens, self._for_each_sample(batch)
        features = teacher_force(model, self._for_each_sample(memory), tokens, key)
        sampled = tokens.mask & (jnp.arange(tokens.width) >= prefix)[None]
        rewards, words = self.reward(sample, reference)

        def greedy_rewards() -> Array:
            greedy = continue_prefix(model, memory, batch.target, prefix, likeliest, None)
            return self.reward(greedy, batch.reference)[0]

        def log_probs() -> Array:
            inputs = lax.stop_gradient((model.readout(), features))
            targets = Targets.of(tokens.ids, temperature=self.temperature)
            return -chunked_loss(weighted_cross_entropy, *inputs, targets, sampled)[1].sum(1)

        episodes = Episodes(
            lax.stop_gradient(features),
            sampled,
            prefix / jnp.maximum(target.lengths, prefix + 1),
            rewards.reshape(-1, self.samples),
            tokens.ids,
            greedy_rewards,
            log_probs,
        )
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
        sums |= health.sample_sums(
            episodes, advantages, surprisal, sample.cut_off, words, reference
        )
        return loss, Outcome(PolicyState(baseline, state.start), sums)

    def _start(
        self, model: Model, state: PolicyState, source: Sequences, tokens: Sequences, key: Array
    ) -> tuple[Any, Any]:
        """The starting model's readout and features. It has the same dropout, so KL begins at 0."""
        if state.start is None:
            return None, None
        start = with_params(model, optax.tree.cast_like(state.start, params_of(model)))
        memory = self._for_each_sample(start.encode(source, key))
        return start.readout(), teacher_force(start, memory, tokens, key)

    def _for_each_sample(self, tree: Any) -> Any:
        if self.samples == 1:
            return tree
        return jax.tree.map(lambda x: jnp.repeat(x, self.samples, axis=0), tree)
