"""From a config to a module and its first parameters."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Int

from seqmix.config.schema import ModelConfig
from seqmix.models.lstm import AttentionLstm
from seqmix.protocol import Params, initialise


def build_model(config: ModelConfig, source_size: int, target_size: int) -> nn.Module:
    return AttentionLstm(source_size, target_size, config.width, config.dropout)


@partial(jax.jit, static_argnames="module")
def fresh_params(module: nn.Module, key: Array, counts: Int[Array, " vocabulary"]) -> Params:
    """Random parameters, with the output bias at the target tokens' log frequencies."""
    params = initialise(module, key)
    params["output"]["bias"] = jnp.log((counts.astype(jnp.float32) + 0.1) / counts.sum())
    return params
