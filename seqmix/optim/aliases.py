"""The six classics: an update rule, then the learning rate. The step is subtracted."""

import optax
from jax.typing import ArrayLike

from seqmix.optim import transforms
from seqmix.optim.transforms import scale_by_learning_rate


def sgd(learning_rate: optax.ScalarOrSchedule) -> optax.GradientTransformation:
    """Plain descent: the step is `lr g`."""
    return optax.chain(scale_by_learning_rate(learning_rate))


def momentum(
    learning_rate: optax.ScalarOrSchedule, decay: ArrayLike = 0.9, nesterov: bool = False
) -> optax.GradientTransformation:
    """The heavy ball: `v = decay v + g`, and the step is `lr v`.

    With `nesterov` it is `lr (decay v + g)`. `v` is a sum, not an average, so a steady gradient
    gives steps `1 / (1 - decay)` times those of `sgd`.
    """
    rule = transforms.scale_by_momentum(decay, nesterov)
    return optax.chain(rule, scale_by_learning_rate(learning_rate))


def adagrad(
    learning_rate: optax.ScalarOrSchedule, eps: ArrayLike = 1e-7
) -> optax.GradientTransformation:
    """Duchi et al. (2011): `s = s + g^2`, and the step is `lr g / sqrt(s + eps)`.

    The sum starts at 0, where optax's starts at 0.1.
    """
    return optax.chain(transforms.scale_by_adagrad(eps), scale_by_learning_rate(learning_rate))


def rmsprop(
    learning_rate: optax.ScalarOrSchedule, decay: ArrayLike = 0.9, eps: ArrayLike = 1e-8
) -> optax.GradientTransformation:
    """`s = decay s + (1 - decay) g^2`, and the step is `lr g / sqrt(s + eps)`.

    `eps` is inside the root, where PyTorch's is outside.
    """
    rule = transforms.scale_by_rmsprop(decay, eps)
    return optax.chain(rule, scale_by_learning_rate(learning_rate))


def adadelta(
    learning_rate: optax.ScalarOrSchedule = 1.0, decay: ArrayLike = 0.9, eps: ArrayLike = 1e-6
) -> optax.GradientTransformation:
    """Zeiler (2012): the step is `lr g sqrt(d + eps) / sqrt(s + eps)`.

    `s` is a moving average of `g^2`, and `d` one of the earlier steps squared, without `lr`.
    """
    rule = transforms.scale_by_adadelta(decay, eps)
    return optax.chain(rule, scale_by_learning_rate(learning_rate))


def adam(
    learning_rate: optax.ScalarOrSchedule,
    b1: ArrayLike = 0.9,
    b2: ArrayLike = 0.999,
    eps: ArrayLike = 1e-8,
) -> optax.GradientTransformation:
    """Kingma and Ba (2015): the step is `lr v / (sqrt(s) + eps)`.

    `v` and `s` are moving averages of `g` and `g^2`, each divided by `1 - b^t`.
    """
    return optax.chain(transforms.scale_by_adam(b1, b2, eps), scale_by_learning_rate(learning_rate))
