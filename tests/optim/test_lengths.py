import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from seqmix import optim
from tests.optim import equations
from tests.optim.streams import ALL, SPLIT, STREAMS, assert_same_path, steps_of

NOISY = STREAMS["noisy"][None]


def exact(rule, *arguments):
    return np.array([list(rule(stream.astype(float), *arguments)) for stream in ALL])


def at_lengths(steps, like, per_tensor):
    """`steps` rescaled to the lengths of `like`, which is other steps or a number."""
    parts = [np.s_[..., :SPLIT], np.s_[..., SPLIT:]] if per_tensor else [np.s_[...]]
    lengths = [
        like if np.ndim(like) == 0 else np.linalg.norm(like[p], axis=-1, keepdims=True)
        for p in parts
    ]
    return np.concatenate(
        [equations.rescale(steps[p], n) for p, n in zip(parts, lengths, strict=True)], -1
    )


@pytest.mark.parametrize("per_tensor", [False, True])
def test_normalized_follows_the_equations(per_tensor):
    plain = optim.normalized(0.1, per_tensor=per_tensor)
    assert_same_path(steps_of(plain), at_lengths(ALL.astype(float), 0.1, per_tensor))
    over_optax = optim.normalized(0.1, optax.rmsprop(7.0), per_tensor)
    assert_same_path(steps_of(over_optax), at_lengths(exact(equations.rmsprop, 1), 0.1, per_tensor))


@pytest.mark.parametrize("per_tensor", [False, True])
def test_graft_follows_the_equations(per_tensor):
    grafted = optim.graft(optax.adam(1.0), optim.momentum(0.1), per_tensor)
    expected = at_lengths(exact(equations.adam, 1), exact(equations.momentum, 0.1), per_tensor)
    assert_same_path(steps_of(grafted), expected)


def test_they_nest_and_by_default_only_graft_is_per_tensor():
    nested = optim.graft(optim.graft(optim.adagrad(1.0), optim.sgd(1.0)), optim.normalized(0.1))
    lengths = at_lengths(ALL.astype(float), 0.1, per_tensor=False)
    assert_same_path(steps_of(nested), at_lengths(exact(equations.adagrad, 1), lengths, True))


@pytest.mark.parametrize(
    "optimizer", [optim.adam(0.1), optax.sgd(0.1, 0.9), optax.MultiSteps(optax.sgd(0.1), 2)]
)
def test_an_optimizer_grafted_on_itself_is_itself(optimizer):
    assert_same_path(steps_of(optim.graft(optimizer, optimizer)), steps_of(optimizer), 1e-6)


@pytest.mark.parametrize("per_tensor", [False, True])
def test_normalized_ignores_the_scale_of_the_gradient(per_tensor):
    scaled = np.concatenate([NOISY * np.float32(scale) for scale in (1, 1e-25, 1e25)])
    steps = steps_of(optim.normalized(0.1, per_tensor=per_tensor), scaled)
    assert steps.dtype == np.float32
    assert_same_path(steps[1:], steps[[0, 0]], 1e-6)


def test_the_step_size_may_be_a_schedule():
    steps = steps_of(optim.normalized(lambda t: 1 / (t + 1), optim.adam(1.0)), NOISY)
    np.testing.assert_allclose(np.linalg.norm(steps[0], axis=-1), 1 / np.arange(1, 1001), 1e-5)


def test_a_zero_direction_gives_a_zero_step_but_nan_is_not_hidden():
    assert not steps_of(optim.graft(optax.set_to_zero(), optim.adam(0.1))).any()
    broken = np.where(np.arange(12) == 0, np.nan, NOISY)
    assert np.isnan(steps_of(optim.normalized(0.1), broken)[..., 0]).all()


def test_empty_tensors_and_trees_pass_through():
    for optimizer in (optim.normalized(2.0), optim.graft(optim.adam(1.0), optim.sgd(2.0))):
        for tree, expected in (({}, {}), ([jnp.ones(0), 1.0], [[], -2])):
            updates, _ = optimizer.update(tree, optimizer.init(tree))
            np.testing.assert_allclose(np.hstack([[], *updates]), np.hstack([[], *expected]), 1e-6)


def test_extra_arguments_reach_an_inner_optimizer_that_needs_them():
    polyak, gradient = optax.polyak_sgd(), jnp.array([3.0, 4.0])
    for optimizer, expected in [
        (optim.graft(optim.sgd(1.0), polyak), [-0.24, -0.32]),
        (optim.graft(polyak, optim.sgd(1.0)), [-3, -4]),
        (optim.normalized(1.0, polyak), [-0.6, -0.8]),
        (optax.chain(optim.scale_by_momentum(), polyak), [-0.24, -0.32]),
    ]:
        step, _ = jax.jit(optimizer.update)(gradient, optimizer.init(gradient), gradient, value=2.0)
        np.testing.assert_allclose(step, expected, 1e-6)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match=r"^step_size must be"):
        optim.normalized(-1.0)
    with pytest.raises(TypeError, match=r"^magnitude must be an optimizer"):
        optim.graft(optim.sgd(1.0), optim.adam)
