"""Cross-entropy, MIXER and REINFORCE. Each chooses tokens, weighs them, and calls the one loss."""

from typing import Any, NamedTuple, Protocol

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from seqmix.decoding import Rollout, rollout, sampler
from seqmix.objectives import health
from seqmix.objectives.baselines import Episodes, HeadBaseline, NoBaseline
from seqmix.objectives.curriculum import Curriculum
from seqmix.objectives.token_loss import Targets, chunked_loss, weighted_cross_entropy
from seqmix.protocol import Memory, Model, frozen, teacher_force
from seqmix.rewards import sentence_bleu, spell_words
from seqmix.tokens import Batch, Sequences, Spelling


class Outcome(NamedTuple):
    state: Any  # what the objective carries to the next update
    sums: health.Sums


class Objective(Protocol):
    """A pytree of numbers that gives a loss for a batch."""

    def init(self, width: int) -> Any:
        """The first state, for a model whose features have this width."""

    def loss(
        self, model: Model, state: Any, batch: Batch, key: Array, step: Array
    ) -> tuple[Array, Outcome]: ...


def _loss_per_gold_token(
    model: Model, features: Array, tokens: Sequences, batch: Batch, *weighing: ArrayLike
) -> tuple[Array, Array]:
    """The divisor is the count of gold tokens: one that depended on the samples would be a bias."""
    targets = Targets(tokens.ids, *(jnp.broadcast_to(x, tokens.ids.shape) for x in weighing))
    targets = targets._replace(weights=targets.weights / jnp.maximum(batch.target.lengths.sum(), 1))
    return chunked_loss(weighted_cross_entropy, model.readout(), features, targets, tokens.mask)


class CrossEntropy(NamedTuple):
    label_smoothing: float = 0.0

    def init(self, width: int) -> None:
        return None

    def loss(
        self, model: Model, state: None, batch: Batch, key: Array, step: Array
    ) -> tuple[Array, Outcome]:
        target = batch.target
        features = teacher_force(model, model.encode(batch.source, key), target, key)
        loss, surprisal = _loss_per_gold_token(
            model, features, target, batch, 1.0, self.label_smoothing, 1.0
        )
        return loss, Outcome(None, health.gold_sums(surprisal, target, target.mask))


def sample_limit(gold_length: Any) -> Any:
    """The most tokens that a sample may have, END included. Filler rows get none."""
    return (gold_length * 3 // 2 + 2) * (gold_length > 0)


class Mixer(NamedTuple):
    """Cross-entropy on a gold prefix, and REINFORCE on the sampled rest (Ranzato et al., 2016).

    The loss is `sum(-log p(gold)) + policy_weight * sum((reward - baseline) * -log p(sampled))`.
    A sentence that ends inside the prefix has the first term only, and with no prefix this is
    REINFORCE. The reward is that of the whole sequence, prefix included.
    """

    spelling: Spelling
    curriculum: Curriculum = Curriculum()
    baseline: HeadBaseline | NoBaseline = HeadBaseline()
    policy_weight: float = 1.0
    temperature: float = 1.0
    label_smoothing: float = 0.0
    reference_padding: float = 0.0

    def init(self, width: int) -> Any:
        return self.baseline.init(width)

    def sample(
        self, model: Model, memory: Memory, target: Sequences, prefix: ArrayLike, key: Array
    ) -> Rollout:
        width = sample_limit(target.width)
        gold = jnp.pad(target.ids, ((0, 0), (0, width - target.width)))
        use_gold = jnp.broadcast_to(jnp.arange(width) < prefix, gold.shape)
        choose, limits = sampler(key, self.temperature), sample_limit(target.lengths)
        return rollout(
            frozen(model), lax.stop_gradient(memory), choose, limits, gold, use_gold, key
        )

    def reward(self, sample: Rollout, reference: Sequences) -> tuple[Array, Sequences]:
        """Each sample's reward and words. One that was cut off earns nothing: it never ended."""
        words = spell_words(sample.tokens, self.spelling)
        bleu = sentence_bleu(words, reference, self.reference_padding)
        return jnp.where(sample.cut_off, 0, bleu), words

    def loss(
        self, model: Model, state: Any, batch: Batch, key: Array, step: Array
    ) -> tuple[Array, Outcome]:
        prefix = self.curriculum.prefix(step)
        memory = model.encode(batch.source, key)
        sample = self.sample(model, memory, batch.target, prefix, key)
        return self.sample_loss(model, memory, state, batch, sample, prefix, key)

    def sample_loss(
        self,
        model: Model,
        memory: Memory,
        state: Any,
        batch: Batch,
        sample: Rollout,
        prefix: Array,
        key: Array,
    ) -> tuple[Array, Outcome]:
        """Score `sample` again, with a gradient and under the dropout masks it was drawn with."""
        tokens = sample.tokens
        features = teacher_force(model, memory, tokens, key)
        sampled = tokens.mask & (jnp.arange(tokens.width) >= prefix)[None]
        rewards, words = self.reward(sample, batch.reference)
        gold_share = prefix / jnp.maximum(batch.target.lengths, prefix + 1)
        episodes = Episodes(lax.stop_gradient(features), sampled, gold_share, rewards)
        guesses, state = self.baseline(state, episodes)
        advantages = rewards[:, None] - guesses
        loss, surprisal = _loss_per_gold_token(
            model,
            features,
            tokens,
            batch,
            jnp.where(sampled, self.policy_weight * advantages, 1.0),
            jnp.where(sampled, 0.0, self.label_smoothing),
            jnp.where(sampled, self.temperature, 1.0),
        )
        sums = health.gold_sums(surprisal, tokens, tokens.mask & ~sampled) | health.sample_sums(
            episodes, advantages, surprisal, sample.cut_off, words, batch.reference
        )
        return loss, Outcome(state, sums)
