"""Batched beam search with a length penalty."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import Float, Int

from seqmix.compaction import for_groups, small_groups_pay
from seqmix.decoding import selection
from seqmix.protocol import Memory, Model, State
from seqmix.tokens import END

_PREFIXES_AT_ONCE = 40
_FIRST_ROOM = 16  # positions; a state is copied at every step, and most outputs are short


class Hypotheses(NamedTuple):
    """Several outputs for each source. A place that holds none has a score of minus infinity."""

    ids: Int[Array, "batch n time"]
    lengths: Int[Array, "batch n"]
    scores: Float[Array, "batch n"]


class _Beams(NamedTuple):
    live: Hypotheses  # scored by log-probability
    parents: Int[Array, "batch beam"]  # the place of the state that each live prefix goes on from
    ended: Hypotheses  # scored with the length penalty


class _Search(NamedTuple):
    position: Array
    states: State  # leaves are [batch, beam, ...]
    beams: _Beams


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


def _retire(beams: _Beams, position: Array, alpha: ArrayLike) -> _Beams:
    """Move the extensions that end out of the beam."""
    grown, parents, ended = beams
    is_end = grown.ids[:, :, position] == END
    final = jnp.where(is_end, _penalised(grown.scores, grown.lengths, alpha), -jnp.inf)
    pool = _join(ended, grown._replace(scores=final))
    ended = _pick(pool, selection.largest(pool.scores, ended.scores.shape[1])[1])
    return _Beams(grown._replace(scores=jnp.where(is_end, -jnp.inf, grown.scores)), parents, ended)


def _roots(rows: int, width: int, beam: int, n_best: int) -> _Beams:
    def empty(n: int) -> Hypotheses:
        ids = jnp.full((rows, n, width), END, jnp.int32)
        return Hypotheses(ids, jnp.zeros((rows, n), jnp.int32), jnp.full((rows, n), -jnp.inf))

    live = empty(beam)._replace(scores=empty(beam).scores.at[:, 0].set(0))
    return _Beams(live, jnp.zeros((rows, beam), jnp.int32), empty(n_best))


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
    rows, readout = len(limits), selection.pad_to_blocks(model.readout())
    size = max(_PREFIXES_AT_ONCE // beam, 1) if small_groups_pay() else rows

    lengthen: Any = getattr(model, "lengthen", None)

    def is_open(search: _Search) -> Array:
        hope = _penalised(search.beams.live.scores.max(1), limits, alpha)
        return (search.position < limits) & (hope > search.beams.ended.scores[:, -1])

    def extend(read: Array, write: Array, search: _Search) -> _Search:
        position = search.position
        own_memory = jax.tree.map(lambda x: jnp.asarray(x)[read], memory)
        live, parents, ended = jax.tree.map(lambda x: x[read], search.beams)
        previous = jnp.where(position > 0, live.ids[:, :, position - 1], END)
        states = jax.tree.map(lambda x: x[read[None], parents.T], search.states)
        # Mapped, so that a row's prefixes share one copy of its memory.
        states, features = jax.vmap(
            lambda state, embedded: model.step(own_memory, state, embedded, position, None)
        )(states, model.embed(previous.T))
        grown, parents = _extend(live, readout(features.swapaxes(0, 1)), position)
        beams = _retire(_Beams(grown, parents, ended), position, alpha)
        places = write[None], jnp.arange(beam)[:, None]
        return _Search(
            position,
            jax.tree.map(lambda x, y: x.at[places].set(y, mode="drop"), search.states, states),
            jax.tree.map(lambda x, y: x.at[write].set(y, mode="drop"), search.beams, beams),
        )

    def step(search: _Search) -> _Search:
        search = for_groups(is_open(search), size, extend, search)
        return search._replace(position=search.position + 1)

    def finish(search: _Search, room: int) -> _Beams:
        """With states that have `room` for that many positions, and get more when they need it."""
        search = lax.while_loop(lambda x: (x.position < room) & is_open(x).any(), step, search)
        if room == width:
            return search.beams

        def go_on() -> _Beams:
            more = 2 * room if width > 3 * room else width  # each size is compiled
            states = jax.vmap(lambda x: lengthen(x, more), 1, 1)(search.states)
            return finish(search._replace(states=states), more)

        return lax.cond(is_open(search).any(), go_on, lambda: search.beams)

    room = min(_FIRST_ROOM, width) if lengthen else width
    states = jax.tree.map(lambda x: x[:, None].repeat(beam, 1), model.start(memory, room))
    live, _, ended = finish(_Search(jnp.int32(0), states, _roots(rows, width, beam, n_best)), room)

    pool = _join(ended, live._replace(scores=_penalised(live.scores, live.lengths, alpha)))
    # Both halves are in order already, so a stable sort has only to move the empty places last.
    return _pick(pool, jnp.argsort(jnp.isneginf(pool.scores), axis=1, stable=True)[:, :n_best])
