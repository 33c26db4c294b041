import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from seqmix.models import Pooled, attentive, recurrent
from seqmix.models.cells import CELLS
from seqmix.products import Affine
from seqmix.protocol import bind, teacher_force
from tests.toy import assert_trees_close, toy_batch, toy_model

SOURCES, TARGETS = ["a b c d e", "h", "c c a"], ["b a", "d e f g h a", "c"]
KEY = jax.random.key(3)


def plain_recur(cell, maps, context, carry, inputs, steps):
    positions = jnp.arange(len(jax.tree.leaves(inputs)[0]))
    return jax.lax.scan(lambda c, x: cell(maps, context, c, *x), carry, (inputs, positions))[1]


@pytest.mark.parametrize("options", [{}, {"cell": "gru", "layers": 2}], ids=["lstm", "deep gru"])
def test_the_recurrence_and_its_gradient_equal_plain_autodiff(monkeypatch, options):
    module, params = toy_model(dropout=0.5, **options)
    batch = toy_batch(SOURCES, TARGETS, fillers=1)
    cotangent = np.random.default_rng(0).normal(size=(4, 8, 8)).astype("float32")

    def features(params):
        model = bind(module, params)
        memory = model.encode(batch.source, KEY)
        return teacher_force(model, memory, batch.target, KEY) * batch.target.mask[..., None]

    def with_gradient(params):
        value, pull = jax.vjp(features, params)
        return value, pull(cotangent)

    fast = jax.jit(with_gradient)(params)
    for user in (attentive, recurrent):
        monkeypatch.setattr(user, "recur", plain_recur)
    assert_trees_close(fast, jax.jit(lambda params: with_gradient(params))(params))


@pytest.mark.parametrize("attention", [True, False])
def test_the_encoder_equals_a_textbook_bidirectional_lstm(attention):
    module, params = toy_model(attention=attention)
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
        expected = y if attention else [np.r_[y[-1, :4], y[0, 4:]]]
        np.testing.assert_allclose(values[row, :length], expected, atol=1e-5)


def test_the_gru_equals_that_of_flax():
    rng = np.random.default_rng(0)
    x, hidden, inputs, recurrent, bias = (
        rng.normal(size=size).astype("float32") for size in ((2, 5), (2, 4), (5, 12), (4, 12), 12)
    )
    own_bias = np.r_[np.zeros(8), rng.normal(size=4)].astype("float32")
    maps = {"g_input": Affine(inputs, bias), "g_hidden": Affine(recurrent, own_bias)}
    params = {}
    for place, gate in enumerate("rzn"):
        part = slice(4 * place, 4 * place + 4)
        params[f"i{gate}"] = {"kernel": inputs[:, part], "bias": bias[part]}
        params[f"h{gate}"] = {"kernel": recurrent[:, part], "bias": own_bias[part]}
    expected = jax.jit(nn.GRUCell(4).apply)({"params": params}, hidden, x)[0]
    assert_trees_close(
        jax.jit(lambda: CELLS["gru"].advance(maps, "g", x, (hidden,))[0])(), expected
    )


def test_the_pooled_model_equals_the_papers_equations():
    module, params = toy_model(kind=Pooled, cell="elman")
    source, target, *_ = toy_batch(["a b c d e f"], ["b a h"])
    model = bind(module, params)
    features = jax.jit(lambda: teacher_force(model, model.encode(source, None), target, None))()

    values = params["source_embedding"]["embedding"][source.ids[0, :7]] + params["positions"][:7]
    keys = np.array([values[max(i - 2, 0) : i + 3].mean(0) for i in range(7)])
    hidden = np.zeros(8)
    for position, token in enumerate([0, *target.ids[0, :3]]):
        weights = np.exp(keys @ hidden) / np.exp(keys @ hidden).sum()
        inputs = np.r_[params["target_embedding"]["embedding"][token], weights @ values, hidden]
        hidden = np.tanh(inputs @ params["gates"]["kernel"] + params["gates"]["bias"])
        np.testing.assert_allclose(features[0, position], hidden, atol=1e-5)
