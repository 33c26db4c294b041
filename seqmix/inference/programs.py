"""The compiled decoders."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, UInt32

from seqmix import decoding
from seqmix.decoding import Hypotheses, Rollout
from seqmix.objectives.token_loss import log_likelihood
from seqmix.protocol import Params, bind, teacher_force
from seqmix.tokens import Sequences, Source


@partial(jax.jit, static_argnames=("module", "width"))
def greedy(
    module: nn.Module, params: Params, source: Source, limits: Array, width: int
) -> Sequences:
    model = bind(module, params)
    memory = model.encode(source, None)
    return decoding.generate(model, memory, limits, width).tokens


@partial(jax.jit, static_argnames=("module", "width", "beam", "n_best"))
def search(
    module: nn.Module,
    params: Params,
    source: Source,
    limits: Array,
    width: int,
    beam: int,
    alpha: float,
    n_best: int,
) -> Hypotheses:
    model = bind(module, params)
    memory = model.encode(source, None)
    return decoding.beam_search(model, memory, limits, width, beam, alpha, n_best)


@partial(jax.jit, static_argnames=("module", "width", "top_k"))
def sample(
    module: nn.Module,
    params: Params,
    source: Source,
    limits: Array,
    width: int,
    addresses: UInt32[Array, "batch sample"],
    seed: int,
    temperature: float,
    top_k: int | None,
) -> Rollout:
    """[batch, sample, ...]. A sample follows from its source, its address and the seed alone."""
    model, count = bind(module, params), addresses.shape[1]
    memory, limits = jax.tree.map(
        lambda x: jnp.repeat(x, count, axis=0), (model.encode(source, None), limits)
    )
    choose = decoding.sampler(jax.random.key(seed), temperature, top_k, addresses.ravel())
    drawn = decoding.generate(model, memory, limits, width, choose)
    return jax.tree.map(lambda x: x.reshape(-1, count, *x.shape[1:]), drawn)


@partial(jax.jit, static_argnames="module")
def log_probs(
    module: nn.Module, params: Params, source: Source, target: Sequences
) -> Float[Array, " batch"]:
    model = bind(module, params)
    features = teacher_force(model, model.encode(source, None), target, None)
    return log_likelihood(model.readout(), features, target.ids, target.mask)


expected_utility = jax.jit(decoding.expected_utility)
