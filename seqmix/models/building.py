"""From a config to a module and its first parameters."""

import inspect
from collections.abc import Callable
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Int

from seqmix.config.code import load_function
from seqmix.config.models import ModelConfig, UserModelConfig
from seqmix.config.section import hashable
from seqmix.errors import SeqmixError
from seqmix.models.attentive import AttentiveDecoder
from seqmix.models.pooled import Pooled
from seqmix.models.recurrent import Recurrent
from seqmix.models.transformer import Transformer
from seqmix.protocol import METHODS, Params, initialise
from seqmix.tokens import Source

_OWN: dict[str, Callable[..., nn.Module]] = {
    "lstm": partial(Recurrent, cell="lstm"),
    "gru": partial(Recurrent, cell="gru"),
    "pooled": Pooled,
    "transformer": Transformer,
}


def build_model(config: ModelConfig, source_size: int, target_size: int) -> nn.Module:
    """`source_size` is that of the source vocabulary, or of a feature vector."""
    arguments = {key: hashable(value) for key, value in config if key != "kind"}
    if not isinstance(config, UserModelConfig):
        return _OWN[config.kind](source_size, target_size, **arguments)
    factory = load_function(config.kind, "model.kind")
    try:
        inspect.signature(factory).bind(source_size, target_size, **arguments)
    except TypeError as error:
        raise SeqmixError(
            f"model: it must take source_size, target_size and the keys beside `kind`: {error}."
        ) from None
    module = factory(source_size, target_size, **arguments)
    if not isinstance(module, nn.Module) or not all(hasattr(module, name) for name in METHODS):
        raise SeqmixError(f"model: expected a Flax Linen module with {', '.join(METHODS)}.")
    return module


def skips_padding(module: nn.Module) -> bool:
    """Whether its loops stop at a batch's real length."""
    return isinstance(module, AttentiveDecoder)


def split_dropout(module: nn.Module) -> tuple[nn.Module, float | None]:
    """One of our modules without its rate, so that every rate shares its compiled programs."""
    if isinstance(module, Recurrent | Pooled | Transformer) and module.dropout:
        return module.clone(dropout=0.0), float(module.dropout)
    return module, None


def with_dropout(module: nn.Module, rate: float | Array | None) -> nn.Module:
    return module if rate is None else module.clone(dropout=rate)


@partial(jax.jit, static_argnames="module")
def fresh_params(
    module: nn.Module, key: Array, source: Source, counts: Int[Array, " vocabulary"]
) -> Params:
    """Random parameters. A bias named `output/bias` starts at the tokens' log frequencies."""
    params = initialise(module, key, source)
    match params:
        case {"output": {"bias": bias}} if bias.shape == counts.shape:
            params["output"]["bias"] = jnp.log((counts.astype(jnp.float32) + 0.1) / counts.sum())
    return params


def check_fit(module: nn.Module, source: Source, params: Params, name: str) -> None:
    """Refuse stored weights that are not those of this module."""
    fresh = jax.eval_shape(lambda: initialise(module, jax.random.key(0), source))
    ours, theirs = (
        {jax.tree_util.keystr(path, simple=True, separator="/"): x.shape for path, x in leaves}
        for leaves in map(jax.tree.leaves_with_path, (fresh, params))
    )
    for path in ours | theirs:
        if ours.get(path) != theirs.get(path):
            raise SeqmixError(
                f"{name} holds the weights of another model: there {path} is "
                f"{theirs.get(path, 'absent')}, and here {ours.get(path, 'absent')}."
            )
