"""The contract suite catches each kind of faulty optimizer, and says what is wrong."""

import itertools

import jax
import jax.numpy as jnp
import optax
import pytest

from seqmix import optim
from seqmix.testing import check_optimizer


def uphill(learning_rate):
    return optax.scale(learning_rate)


def branching(learning_rate):
    return optim.sgd(learning_rate if learning_rate > 0 else 1.0)


def unguarded(learning_rate):
    return optax.stateless_with_tree_map(lambda g, _: -learning_rate * g / jnp.abs(g))


def counting_outside_its_state(learning_rate):
    calls = itertools.count(1)
    return optax.stateless(lambda g, _: optax.tree.scale(-learning_rate / next(calls), g))


def growing_state(learning_rate):
    return optax.GradientTransformation(
        lambda params: jnp.int32(0),
        lambda g, state, params: (jax.tree.map(jnp.negative, g), state + 0.5),
    )


def rough_moments(learning_rate):
    return optax.rmsprop(learning_rate, decay=0.999)


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (uphill, "Is the sign flipped"),
        (branching, "no Python `if` on them. But it raised TracerBoolConversionError"),
        (unguarded, "gradients of size 0.0 give NaN"),
        (counting_outside_its_state, "must be a pure function"),
        (growing_state, r"after one step, state is float32\[\], not int32\[\]"),
        (rough_moments, "moments and decay rates must stay float32"),
        (lambda learning_rate: None, "But it gave a NoneType"),
        (optim.adam(0.1), "Pass the function"),
    ],
)
def test_a_fault_is_put_in_plain_words(factory, message):
    with pytest.raises(AssertionError, match=message):
        check_optimizer(factory)
