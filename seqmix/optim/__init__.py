"""Optimizers as pure `(init, update)` pairs that go anywhere in an optax chain.

docs/optimizers.md gives the equations, and the settings that match optax and PyTorch.
"""

from seqmix.optim.aliases import adadelta, adagrad, adam, momentum, rmsprop, sgd
from seqmix.optim.lengths import GraftState, graft, normalized, scale_to_unit_length
from seqmix.optim.transforms import (
    AdadeltaState,
    AdagradState,
    AdamState,
    MomentumState,
    RmspropState,
    scale_by_adadelta,
    scale_by_adagrad,
    scale_by_adam,
    scale_by_learning_rate,
    scale_by_momentum,
    scale_by_rmsprop,
)

__all__ = [
    "AdadeltaState",
    "AdagradState",
    "AdamState",
    "GraftState",
    "MomentumState",
    "RmspropState",
    "adadelta",
    "adagrad",
    "adam",
    "graft",
    "momentum",
    "normalized",
    "rmsprop",
    "scale_by_adadelta",
    "scale_by_adagrad",
    "scale_by_adam",
    "scale_by_learning_rate",
    "scale_by_momentum",
    "scale_by_rmsprop",
    "scale_to_unit_length",
    "sgd",
]
