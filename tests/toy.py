"""Tiny models and batches, and plain versions of the fast paths to compare them with."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

from seqmix.data.hashing import hash_words
from seqmix.data.ragged import Ragged
from seqmix.data.tokenizer import Tokenizer
from seqmix.models import Recurrent
from seqmix.protocol import initialise
from seqmix.tokens import END, Batch, Draws

LETTERS = Tokenizer("word", list("abcdefgh"))


def toy_model(tokenizer=LETTERS, dropout=0.0, seed=0, kind=Recurrent, **options):
    module = kind(len(LETTERS), len(tokenizer), width=8, dropout=dropout, **options)
    return module, random_params(module, seed)


def random_params(module, seed=0):
    """Every one random and large, so that a slip in any of them shows."""
    rng = np.random.default_rng(seed)
    shapes = jax.eval_shape(lambda: initialise(module, jax.random.key(0)))
    return jax.tree.map(lambda x: rng.normal(0, 0.4, x.shape).astype(x.dtype), shapes)


def rows_of(lists, width, fillers=0, dtype=np.int32):
    return Ragged(lists, dtype).pad(np.array([*range(len(lists)), *[-1] * fillers]), width)


def toy_batch(sources, targets, tokenizer=LETTERS, width=8, fillers=0):
    references = rows_of([hash_words(line) for line in targets], width, fillers, np.uint32)
    return Batch(
        rows_of([LETTERS.encode(line) for line in sources], width, fillers),
        rows_of([tokenizer.encode(line) for line in targets], width, fillers),
        jax.tree.map(lambda x: x[:, None], references),
    )


def as_draws(tokens, cut_off):
    """Rows of [source, draw, time] as a policy objective takes them."""
    return Draws(tokens, cut_off, np.zeros(cut_off.shape, np.float32))


def flat(tree):
    """From [source, draw, ...] to a row for each draw."""
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), tree)


def scribble(rows):
    """Overwrite everything past each row's length."""
    junk = np.random.default_rng(0).integers(0, 3, rows.ids.shape).astype(rows.ids.dtype)
    return rows._replace(ids=np.where(rows.mask, rows.ids, junk))


def plain_features(model, memory, ids, key=None):
    def step(carry, inputs):
        state, features = model.step(memory, carry[0], model.embed(carry[1]), inputs[1], key)
        return (state, inputs[0]), features

    first = model.start(memory, ids.shape[1]), jnp.full(len(ids), END)
    return jax.lax.scan(step, first, (ids.T, jnp.arange(ids.shape[1])))[1].swapaxes(0, 1)


def plain_log_probs(model, source, ids, key=None, temperature=1.0, memory=None):
    """[batch, time, vocabulary], one step at a time, with ordinary autodiff."""
    kernel, bias = model.readout()
    logits = (
        plain_features(model, memory or model.encode(source, key), ids, key) @ kernel
        + bias[None, None]
    )
    return jax.nn.log_softmax(logits / temperature)


def chosen(log_probs, ids):
    return jnp.take_along_axis(log_probs, ids[..., None], -1)[..., 0]


def every_output(vocabulary, limit, prefix=()):
    """All that a rollout can give: outputs that end within `limit`, and those cut off at it."""
    room, words = limit - len(prefix), range(1, vocabulary)
    ended = [[*prefix, *w, END] for n in range(room) for w in itertools.product(words, repeat=n)]
    return ended, [[*prefix, *w] for w in itertools.product(words, repeat=room)]


def assert_trees_close(actual, expected, tolerance=1e-5):
    """To `tolerance` times the largest expected value, which must not be zero."""
    scale = max(np.abs(leaf).max() for leaf in jax.tree.leaves(expected))
    assert scale > 1e-4
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, 0, tolerance * scale, equal_nan=False),
        actual,
        expected,
    )
