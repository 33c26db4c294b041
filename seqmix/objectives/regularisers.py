"""A chunk's loss with the terms that keep a policy broad, or close to where it started."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from seqmix.objectives.token_loss import Targets, weighted_cross_entropy
from seqmix.products import Affine


class PolicyTargets(NamedTuple):
    targets: Targets
    extra_weights: Float[Array, "*tokens"]  # of the two terms; zero in the gold prefix
    start_features: Float[Array, "*tokens width"] | None


class Regularised(NamedTuple):
    """Adds `kl_weight KL(p || start) - entropy_bonus H(p)`, each exact over the vocabulary.

    A term whose weight is None is not compiled.
    """

    entropy_bonus: float | None
    kl_weight: float | None
    start_readout: Affine | None

    def __call__(self, logits: Array, labels: PolicyTargets) -> tuple[Array, Array]:
        losses, surprisal = weighted_cross_entropy(logits, labels.targets)

        def log_probs(logits: Array) -> Array:
            return jax.nn.log_softmax(logits / labels.targets.temperature[:, None])

        def expected(values: Array) -> Array:
            return labels.extra_weights * (jnp.exp(log_probs(logits)) * values).sum(-1)

        if self.entropy_bonus is not None:
            losses += self.entropy_bonus * expected(log_probs(logits))
        if self.kl_weight is not None:
            assert self.start_readout and labels.start_features is not None
            start = log_probs(self.start_readout(labels.start_features))
            losses += self.kl_weight * expected(log_probs(logits) - start)
        return losses, surprisal
