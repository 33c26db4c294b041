"""The loop that generates: for greedy decoding, sampling, and the objectives that sample."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int, UInt32

from seqmix import noise
from seqmix.axes import for_all_mapped
from seqmix.compaction import for_groups, small_groups_pay
from seqmix.decoding import selection
from seqmix.protocol import Memory, Model, State
from seqmix.tokens import END, Sequences

# From the logits of some rows, the position and those rows' places in the batch, to their tokens.
Chooser = Callable[[Float[Array, "row vocabulary"], Array, Int[Array, " row"]], Int[Array, " row"]]

_ROWS_AT_ONCE = 16  # in float32; the quicker products of bfloat16 need twice as many


class Rollout(NamedTuple):
    tokens: Sequences
    cut_off: Bool[Array, " batch"]  # it reached its limit without END


class _Carry(NamedTuple):
    state: State
    token: Int[Array, " batch"]
    lengths: Int[Array, " batch"]
    ended: Bool[Array, " batch"]


def likeliest(logits: Array, position: Array, places: Array) -> Array:
    return selection.argmax(logits)


def sampler(
    key: Array,
    temperature: ArrayLike = 1.0,
    top_k: int | None = None,
    rows: UInt32[Array, " batch"] | None = None,
) -> Chooser:
    """Draws from the `top_k` likeliest tokens, or from all. Rows with equal `rows` draw alike."""

    def choose(logits: Array, position: Array, places: Array) -> Array:
        if top_k is not None:
            logits = jnp.where(
                logits >= selection.top_k(logits, top_k)[0][:, -1:], logits, -jnp.inf
            )
        addresses = places.astype(jnp.uint32) if rows is None else jnp.asarray(rows)[places]
        uniforms = noise.uniform(key, "sample", position, (len(logits), 2), addresses)
        return selection.draw(logits * (1 / temperature), uniforms)

    return choose


def rollout(
    model: Model,
    memory: Memory,
    choose: Chooser,
    limits: Int[Array, " batch"],
    gold: Int[Array, "batch time"],
    use_gold: Bool[Array, "batch time"],
    dropout_key: Array | None = None,
    stops_at_end: bool = True,
) -> Rollout:
    """Emit the `gold` token where `use_gold` is set, and what `choose` picks elsewhere.

    A row stops at END or after `limits` tokens, which is at most `time`; a limit of 0 marks a
    filler row. A step costs nothing once every row has stopped, and a row needs no logits while it
    follows gold.
    """
    rows, width = gold.shape
    readout = selection.pad_to_blocks(model.readout())

    def fill_in(tokens: Array, is_free: Array, features: Array, position: Array) -> Array:
        def for_some(read: Array, write: Array, tokens: Array) -> Array:
            chosen = choose(readout(features[read]), position, read)
            return tokens.at[write].set(chosen, mode="drop")

        def for_all() -> Array:
            return jnp.where(is_free, choose(readout(features), position, jnp.arange(rows)), tokens)

        if small_groups_pay():
            size = _ROWS_AT_ONCE * (2 if readout.kernel.dtype == jnp.bfloat16 else 1)
            return for_groups(is_free, size, for_some, tokens)
        return lax.cond(for_all_mapped(is_free.any()), for_all, lambda: tokens)

    def step(carry: _Carry, inputs: tuple[Array, Array, Array]) -> tuple[_Carry, Array]:
        position, given, is_given = inputs
        live = ~carry.ended & (position < limits)

        def advance() -> _Carry:
            embedded = model.embed(carry.token)
            state, features = model.step(memory, carry.state, embedded, position, dropout_key)
            token = jnp.where(live, fill_in(given, live & ~is_given, features, position), END)
            return _Carry(
                state,
                token,
                carry.lengths + live,
                carry.ended | live & (token == END) & stops_at_end,
            )

        following = lax.cond(for_all_mapped(live.any()), advance, lambda: carry)
        return following, jnp.where(live, following.token, END)

    first = _Carry(
        model.start(memory, width), jnp.full(rows, END), jnp.zeros(rows, int), limits == 0
    )
    last, tokens = lax.scan(step, first, (jnp.arange(width), gold.T, use_gold.T))
    return Rollout(Sequences(tokens.T, last.lengths), ~last.ended)


def generate(
    model: Model,
    memory: Memory,
    limits: Int[Array, " batch"],
    width: int,
    choose: Chooser = likeliest,
) -> Rollout:
    """A rollout without gold, of at most `limits <= width` steps. By default it is greedy."""
    nothing = jnp.zeros((len(limits), width), int)
    return rollout(model, memory, choose, limits, nothing, nothing > 0)
