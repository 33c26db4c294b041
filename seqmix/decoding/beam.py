"""Batched beam search with a length penalty."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import Float, Int

from seqmix.decoding import selection
from seqmix.protocol import Memory, Model, State
from seqmix.tokens import END


class Hypotheses(NamedTuple):
    """Several outputs for each source. A place that holds none has a score of minus infinity."""

    ids: Int[Array, "batch n time"]
    lengths: Int[Array, "batch n"]
    scores: Float[Array, "batch n"]


class _Search(NamedTuple):
    position: Array
    state: State  # leaves are [batch, beam, ...]
    live: Hypotheses  # scored by log-probability
    ended: Hypotheses  # scored with the length penalty


def length_penalty(length: Any, alpha: Any) -> Any:
    return ((5 + length) / 6) ** alpha


def _penalised(log_prob: Array, length: Array, alpha: ArrayLike) -> Array:
    return log_prob / length_penalty(length, alpha)


def _pick(tree: State, places: Int[Array, "batch n"]) -> State:
    return jax.tree.map(lambda x: x[jnp.arange(len(x))[:, None], places], tree)


def _join(a: Hypotheses, b: Hypotheses) -> Hypotheses:
    return jax.tree.map(lambda x, y: jnp.concatenate([x, y], 1), a, b)


def _extend(live: Hypotheses, logits: Array, position: Array) -> tuple[Hypotheses, Array]:
    """The best one-token extensions of the beam, and the place of the prefix that each extends."""
    rows, beam = live.scores.shape
    logits = logits.reshape(rows * beam, -1)
    best, tokens = selection.top_k(logits, beam)
    # A beam wider than the vocabulary takes in padding, which has no embedding.
    tokens = jnp.where(jnp.isneginf(best), END, tokens)
    log_total = jnp.log(jnp.exp(logits - best[:, :1]).sum(-1, keepdims=True)) + best[:, :1]
    candidates = live.scores.reshape(-1, 1) + (best - log_total)
    scores, places = selection.largest(candidates.reshape(rows, -1), beam)
    parents = places // best.shape[1]
    ids = _pick(live.ids, parents).at[:, :, position].set(_pick(tokens.reshape(rows, -1), places))
    return Hypotheses(ids, live.lengths + 1, scores), parents


def beam_search(
    model: Model,
    memory: Memory,
    limits: Int[Array, " batch"],
    width: int,
    beam: int,
    alpha: ArrayLike = 0.0,
    n_best: int = 1,
) -> Hypotheses:
    """The `n_best` outputs by `log p / ((5 + length) / 6)^alpha`, best first, END counted.

    Each step keeps the `beam` best extensions, and retires those that end. A row is done when no
    live prefix can overtake its ended ones, which needs `alpha >= 0`, or at its limit, which is at
    most `width`. Prefixes cut off there rank after every output that ended.
    """
    rows = len(limits)
    readout = selection.pad_to_blocks(model.readout())

    def is_open(search: _Search) -> Array:
        hope = _penalised(search.live.scores.max(1), limits, alpha)
        return (search.position < limits) & (hope > search.ended.scores[:, -1])

    def step(search: _Search) -> _Search:
        position, state, live, ended = search
        previous = jnp.where(position > 0, live.ids[:, :, position - 1], END)
        # Mapping over the beam shares the memory, where tiling would copy it.
        state, features = jax.vmap(
            lambda state, embedded: model.step(memory, state, embedded, position, None), 1, 1
        )(state, model.embed(previous))
        grown, parents = _extend(live, readout(features), position)

        is_end = grown.ids[:, :, position] == END
        active = is_open(search)[:, None]
        final = _penalised(grown.scores, grown.lengths, alpha)
        pool = _join(ended, grown._replace(scores=jnp.where(is_end & active, final, -jnp.inf)))
        live = Hypotheses(
            jnp.where(active[..., None], grown.ids, live.ids),
            jnp.where(active, grown.lengths, live.lengths),
            jnp.where(active, jnp.where(is_end, -jnp.inf, grown.scores), live.scores),
        )
        ended = _pick(pool, selection.largest(pool.scores, n_best)[1])
        return _Search(position + 1, _pick(state, parents), live, ended)

    def empty(n: int) -> Hypotheses:
        ids = jnp.full((rows, n, width), END, jnp.int32)
        return Hypotheses(ids, jnp.zeros((rows, n), jnp.int32), jnp.full((rows, n), -jnp.inf))

    state = jax.tree.map(lambda x: x[:, None].repeat(beam, 1), model.start(memory, width))
    root = empty(beam)._replace(scores=empty(beam).scores.at[:, 0].set(0))
    first = _Search(jnp.int32(0), state, root, empty(n_best))
    _, _, live, ended = lax.while_loop(lambda search: is_open(search).any(), step, first)

    pool = _join(ended, live._replace(scores=_penalised(live.scores, live.lengths, alpha)))
    # Both halves are in order already, so a stable sort has only to move the empty places last.
    return _pick(pool, jnp.argsort(jnp.isneginf(pool.scores), axis=1, stable=True)[:, :n_best])
