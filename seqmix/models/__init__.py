"""Flax modules: the models, which follow `seqmix.protocol.Model`, and the baseline head."""

from seqmix.models.baseline_head import BaselineHead
from seqmix.models.layers import Weights
from seqmix.models.pooled import Pooled
from seqmix.models.recurrent import Recurrent
from seqmix.models.transformer import Transformer

__all__ = ["BaselineHead", "Pooled", "Recurrent", "Transformer", "Weights"]
