from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from seqmix.models import AttentionLstm, lstm
from seqmix.protocol import bind, teacher_force
from tests.toy import assert_trees_close, plain_features, scribble, toy_batch, toy_model

SOURCES, TARGETS = ["a b c d e", "h", "c c a"], ["b a", "d e f g h a", "c"]
KEY = jax.random.key(3)


def plain_recur(cell, maps, context, carry, inputs, steps):
    positions = jnp.arange(len(jax.tree.leaves(inputs)[0]))
    return jax.lax.scan(lambda c, x: cell(maps, context, c, *x), carry, (inputs, positions))[1]


@partial(jax.jit, static_argnums=0)
def features_of(module, params, batch):
    model = bind(module, params)
    features = teacher_force(model, model.encode(batch.source, KEY), batch.target, KEY)
    return features * batch.target.mask[..., None]


def test_the_parallel_pass_and_its_gradient_equal_plain_autodiff_of_steps(monkeypatch):
    module, params = toy_model(dropout=0.5)
    batch = toy_batch(SOURCES, TARGETS, fillers=1)
    cotangent = np.random.default_rng(0).normal(size=(4, 8, 8)).astype("float32")

    def stepwise(params):
        model = bind(module, params)
        features = plain_features(model, model.encode(batch.source, KEY), batch.target.ids, KEY)
        return features * batch.target.mask[..., None]

    def with_gradient(function):
        value, pull = jax.vjp(function, params)
        return value, pull(cotangent)

    fast = jax.jit(lambda: with_gradient(lambda params: features_of(module, params, batch)))()
    monkeypatch.setattr(lstm, "recur", plain_recur)
    assert_trees_close(fast, jax.jit(lambda: with_gradient(stepwise))())


def test_the_encoder_equals_a_textbook_bidirectional_lstm():
    module, params = toy_model()
    source = toy_batch(SOURCES, TARGETS).source
    values = jax.jit(lambda: bind(module, params).encode(source, None).values)()

    def read(weights, inputs):
        hidden = cell = np.zeros(4)
        for x in inputs:
            i, f, g, o = np.split(np.r_[x, hidden] @ weights["kernel"] + weights["bias"], 4)
            cell = cell / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
            hidden = np.tanh(cell) / (1 + np.exp(-o))
            yield hidden

    for row, (ids, length) in enumerate(zip(*source, strict=True)):
        x = params["source_embedding"]["embedding"][ids[:length]]
        y = x + np.c_[[*read(params["rightward"], x)], [*read(params["leftward"], x[::-1])][::-1]]
        y = (y - y.mean(1, keepdims=True)) / np.sqrt(y.var(1, keepdims=True) + 1e-5)
        np.testing.assert_allclose(values[row, :length], y, atol=1e-5)


def test_padding_its_content_and_batch_mates_change_nothing():
    module, params = toy_model(dropout=0.5)
    alone = features_of(module, params, toy_batch(SOURCES[1:2], TARGETS[:1], width=3))
    crowd = toy_batch([SOURCES[1], *SOURCES], [TARGETS[0], *TARGETS])
    crowd = crowd._replace(source=scribble(crowd.source), target=scribble(crowd.target))
    assert_trees_close(features_of(module, params, crowd)[:1, :3], alone)


def test_features_see_only_earlier_tokens():
    module, params = toy_model(dropout=0.5)
    a, b = (
        features_of(module, params, toy_batch(["a"], [target], fillers=3))[0]
        for target in ("a b c d", "a b h d")
    )
    np.testing.assert_array_equal(a[:3], b[:3])
    assert abs(a[3] - b[3]).max() > 1e-3


def test_a_model_without_a_parallel_pass_is_forced_step_by_step(monkeypatch):
    module, params = toy_model(dropout=0.5)
    batch = toy_batch(SOURCES, TARGETS, fillers=1)
    expected = features_of(module, params, batch)
    monkeypatch.delattr(AttentionLstm, "parallel")
    stepwise = jax.jit(lambda: features_of.__wrapped__(module, params, batch))
    assert_trees_close(stepwise(), expected)
