"""Flax modules: the models, which follow `seqmix.protocol.Model`, and the baseline head."""

from seqmix.models.baseline_head import BaselineHead
from seqmix.models.building import build_model, fresh_params
from seqmix.models.lstm import AttentionLstm

__all__ = ["AttentionLstm", "BaselineHead", "build_model", "fresh_params"]
