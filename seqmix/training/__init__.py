"""From a config to a trained run."""

from seqmix.training.fitting import fit

__all__ = ["fit"]
