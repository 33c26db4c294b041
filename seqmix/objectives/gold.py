"""Objectives whose targets are gold. They differ in what the decoder is fed."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array, lax

from seqmix import noise
from seqmix.decoding import likeliest, rollout, sampler, selection
from seqmix.objectives import health
from seqmix.objectives.base import Objective, Outcome
from seqmix.objectives.curriculum import Curriculum, GoldChance
from seqmix.objectives.token_loss import Targets, token_cross_entropy
from seqmix.protocol import Memory, Model, frozen, in_float32, teacher_force
from seqmix.tokens import END, Batch, Sequences


class CrossEntropy(Objective):
    """Gold inputs."""

    label_smoothing: float = 0.0

    def features(
        self, model: Model, memory: Memory, target: Sequences, key: Array, step: Array
    ) -> Array:
        return teacher_force(model, memory, target, key)

    def loss(
        self, model: Model, state: None, batch: Batch, key: Array, step: Array
    ) -> tuple[Array, Outcome]:
        features = self.features(model, model.encode(batch.source, key), batch.target, key, step)
        loss, surprisal = gold_loss(model, features, batch.target, self.label_smoothing)
        return loss, Outcome(None, health.gold_sums(surprisal, batch.target, batch.target.mask))


def gold_loss(
    model: Model, features: Array, target: Sequences, smoothing: float
) -> tuple[Array, Array]:
    targets = Targets.of(target.ids, 1 / jnp.maximum(target.lengths.sum(), 1), smoothing)
    return token_cross_entropy(model.readout(), features, targets, target.mask)


class ScheduledSampling(CrossEntropy):
    """A coin for each token picks the gold input or the model's own (Bengio et al., 2015)."""

    chance: GoldChance = struct.field(default_factory=GoldChance)
    takes_argmax: bool = struct.field(pytree_node=False, default=False)

    def inputs(
        self, model: Model, memory: Memory, target: Sequences, key: Array, step: Array
    ) -> Sequences:
        use_gold = noise.uniform(key, "coin", 0, target.ids.shape) < self.chance(step)
        choose = likeliest if self.takes_argmax else sampler(key)
        model, memory = frozen(model), lax.stop_gradient(memory)
        # The targets go on, even after the model has guessed END.
        return rollout(
            model, memory, choose, target.lengths, target.ids, use_gold, key, stops_at_end=False
        ).tokens

    def features(
        self, model: Model, memory: Memory, target: Sequences, key: Array, step: Array
    ) -> Array:
        return teacher_force(model, memory, self.inputs(model, memory, target, key, step), key)

    def figures(self, step: int) -> dict[str, float]:
        return {"gold_chance": float(self.chance(step))}


class EndToEnd(CrossEntropy):
    """E2E (Ranzato et al., 2016): after a gold prefix, the input is a blend of likely tokens.

    The blend is the mean of the `top_k` embeddings, weighted by their renormalised probabilities.
    The gradient flows through the weights, so this rollout is the one that is differentiated.
    """

    curriculum: Curriculum = struct.field(default_factory=Curriculum)
    top_k: int = struct.field(pytree_node=False, default=5)

    def features(
        self, model: Model, memory: Memory, target: Sequences, key: Array, step: Array
    ) -> Array:
        model = in_float32(model)
        prefix, readout = self.curriculum.prefix(step), model.readout()
        whole = selection.pad_to_blocks(lax.stop_gradient(readout))
        columns, k = readout.kernel.T, min(self.top_k, len(readout.bias))

        def blend(features: Array) -> Array:
            _, tokens = selection.top_k(whole(lax.stop_gradient(features)), k)
            # Computed again, so that the backward pass touches k logits and not the vocabulary.
            logits = jnp.einsum("bw,bkw->bk", features, columns[tokens]) + readout.bias[tokens]
            return jnp.einsum("bk,bkw->bw", jax.nn.softmax(logits), model.embed(tokens))

        def advance(carry: tuple, inputs: tuple[Array, Array]) -> tuple[tuple, Array]:
            gold, position = inputs
            state, features = model.step(memory, carry[0], carry[1], position, key)
            return (state, jnp.where(position < prefix, gold, blend(features))), features

        first = model.start(memory, target.width), model.embed(jnp.full(len(target.ids), END))
        inputs = model.embed(target.ids.T), jnp.arange(target.width)
        return lax.scan(advance, first, inputs)[1].swapaxes(0, 1)

    def figures(self, step: int) -> dict[str, float]:
        return {"prefix": int(self.curriculum.prefix(step))}
