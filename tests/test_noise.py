import jax
import jax.numpy as jnp
import numpy as np
import pytest

from seqmix.noise import dropout, uniform

KEY = jax.random.key(0)


def test_draws_are_uniform():
    draws = np.asarray(uniform(KEY, "a", 0, (400, 250)))
    counts = np.histogram(draws, 50, (0, 1))[0]
    assert counts.sum() == draws.size
    assert ((counts - 2000) ** 2 / 2000).sum() < 85  # chi-squared, 49 degrees, p = 0.001


@pytest.mark.parametrize(
    "address",
    [(KEY, "a", 1), (KEY, "b", 0), (jax.random.key(1), "a", 0), (jax.random.key(1), "a", 1)],
)
def test_another_key_purpose_or_position_gives_independent_draws(address):
    a, b = uniform(KEY, "a", 0, (200, 200)), uniform(*address, (200, 200))
    assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.02


def test_neighbouring_rows_and_units_are_independent():
    draws = uniform(KEY, "a", 0, (200, 200))
    for axis in (0, 1):
        assert abs(np.corrcoef(draws.ravel(), np.roll(draws, 1, axis).ravel())[0, 1]) < 0.02


def test_a_draw_does_not_depend_on_the_shape_around_it():
    np.testing.assert_array_equal(
        uniform(KEY, "a", 3, (9, 9))[:4, :5], uniform(KEY, "a", 3, (4, 5))
    )


def test_dropout_keeps_the_mean_and_is_off_without_a_key():
    ones = jnp.ones((300, 300))
    dropped = dropout(ones, 0.3, KEY, "a", 0)
    assert (dropped == 0).mean() == pytest.approx(0.3, abs=0.006)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert dropout(ones, 0.3, None, "a", 0) is ones
