import jax
import jax.numpy as jnp
import numpy as np
import pytest

from seqmix.decoding import sampler, selection


@pytest.mark.parametrize("k", [1, 5, 70])
def test_argmax_and_top_k_equal_a_sort(k):
    logits = np.random.default_rng(k).normal(size=(9, 640)).astype("float32")
    order = np.argsort(-logits)
    values, tokens = jax.jit(selection.top_k, static_argnums=1)(logits, k)
    np.testing.assert_array_equal(tokens, order[:, :k])
    np.testing.assert_array_equal(values, np.take_along_axis(logits, order[:, :k], 1))
    np.testing.assert_array_equal(jax.jit(selection.argmax)(logits), order[:, 0])


@pytest.mark.parametrize("temperature", [1.0, 0.7])
def test_the_sampler_draws_with_the_right_frequencies(temperature):
    logits = np.random.default_rng(0).normal(size=192).astype("float32")
    logits[::3] = -np.inf
    choose = jax.jit(sampler(jax.random.key(0), temperature))
    rows = np.tile(logits, (5000, 1))
    tokens = np.concatenate([choose(rows, t, np.arange(5000)) for t in range(20)])
    counts = np.bincount(tokens, minlength=192)
    expected = np.exp(logits / temperature) / np.exp(logits / temperature).sum() * len(tokens)
    assert not counts[::3].any()
    possible = expected > 0
    assert ((counts - expected)[possible] ** 2 / expected[possible]).sum() < 182  # p = 0.001


@pytest.mark.parametrize("uniform", [0.0, 1 - 2**-24, 1.0])
def test_rounding_never_picks_an_impossible_token(uniform):
    rng = np.random.default_rng(0)
    logits = np.where(rng.random((500, 320)) < 0.7, -np.inf, rng.normal(0, 10, (500, 320)))
    logits[:, :70] = logits[:, -70:] = -np.inf
    tokens = jax.jit(selection.draw)(logits, jnp.full((500, 2), uniform))
    assert np.isfinite(logits[np.arange(500), tokens]).all()
