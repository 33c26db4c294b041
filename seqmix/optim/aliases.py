"""The named optimizers: an update rule, then the learning rate."""

import optax
from jax.typing import ArrayLike

from seqmix.optim.transforms import scale_by_adam


def sgd(learning_rate: optax.ScalarOrSchedule) -> optax.GradientTransformation:
    """Plain descent: the step is `lr g`."""
    return optax.chain(optax.scale_by_learning_rate(learning_rate))


def adam(
    learning_rate: optax.ScalarOrSchedule,
    b1: ArrayLike = 0.9,
    b2: ArrayLike = 0.999,
    eps: ArrayLike = 1e-8,
) -> optax.GradientTransformation:
    """Kingma and Ba (2015): the step is `lr v / (sqrt(s) + eps)`. See `scale_by_adam`."""
    return optax.chain(scale_by_adam(b1, b2, eps), optax.scale_by_learning_rate(learning_rate))
