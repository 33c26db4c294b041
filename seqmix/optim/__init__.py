"""Optimizers as pure `(init, update)` pairs that go anywhere in an optax chain."""

from seqmix.optim.aliases import adam, sgd
from seqmix.optim.transforms import AdamState, scale_by_adam

__all__ = ["AdamState", "adam", "scale_by_adam", "sgd"]
