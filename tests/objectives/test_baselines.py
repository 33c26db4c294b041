import jax
import numpy as np
import pytest

from seqmix.models import BaselineHead
from seqmix.objectives import health
from seqmix.objectives.baselines import Episodes, Head
from seqmix.tokens import Sequences


@jax.jit
def learn(head, state, episodes):
    advantages, state = head(state, episodes)
    return episodes.rewards - advantages, state


def episodes(seed):
    """Rewards that the features and the gold share explain completely."""
    rng = np.random.default_rng(seed)
    features, share = rng.normal(size=(64, 1, 16)).repeat(5, 1), rng.random(64)
    rewards = (0.4 + 0.1 * features[:, 0, 3]) * (1 - share) + 0.9 * share
    return Episodes(features, rng.random((64, 5)) < 0.7, share, rewards[:, None])


def test_the_head_starts_at_the_mean_of_the_first_rewards_it_sees():
    batch, head = episodes(0), Head()
    _, state = learn(head, head.init(16), batch._replace(sampled=batch.sampled & False))
    guesses, _ = learn(head, state, batch)
    mean = np.average(batch.rewards[:, 0], weights=batch.sampled.sum(1))
    assert guesses[batch.sampled].mean() == pytest.approx(mean, abs=1e-6)


def test_the_head_learns_and_a_guess_does_not_see_its_own_reward():
    head = Head()
    state = head.init(16)
    for seed in range(300):
        guesses, state = learn(head, state, episodes(seed))
    np.testing.assert_allclose(guesses[:, :1], episodes(299).rewards, atol=0.01)
    batch = episodes(300)
    other = batch._replace(rewards=1 - batch.rewards)
    np.testing.assert_allclose(
        learn(head, state, batch)[0], learn(head, state, other)[0], atol=1e-6
    )


@pytest.mark.parametrize(("scale", "offset"), [(100, 0), (0.01, 0), (1, -5)])
def test_the_units_of_a_reward_make_no_difference_to_the_head(scale, offset):
    head = Head()
    state = other_state = head.init(16)
    for batch in map(episodes, range(30)):
        guesses, state = learn(head, state, batch)
        other = batch._replace(rewards=scale * batch.rewards + offset)
        other_guesses, other_state = learn(head, other_state, other)
        np.testing.assert_allclose((other_guesses - offset) / scale, guesses, atol=1e-3)


def test_one_wild_reward_does_not_throw_the_head():
    head = Head()
    state = head.init(16)
    for seed in range(120):
        batch = episodes(seed)
        if seed == 100:
            batch.rewards[0] = -1000
        guesses, state = learn(head, state, batch)
        assert seed <= 100 or np.abs(guesses - batch.rewards).mean() < 0.1


def test_no_gradient_reaches_the_features():
    batch, params = episodes(0), {"kernel": np.ones(16), "gold": 1.0, "bias": 0.0}
    gradient = jax.grad(
        lambda x: BaselineHead().apply({"params": params}, x, batch.gold_share).sum()
    )
    assert not gradient(batch.features).any()


def test_health_figures_equal_numpy():
    batch, rng = episodes(0), np.random.default_rng(1)
    batch.sampled[:9] = False
    sampled, rows = batch.sampled, batch.sampled.any(1)
    advantages, surprisal = rng.normal(0, 0.05, (64, 5)), rng.random((64, 5))
    cut_off = rng.random(64) < 0.2
    words, reference = (Sequences(sampled, rng.integers(1, 9, 64)) for _ in range(2))
    references = Sequences(None, np.c_[reference.lengths, 0 * reference.lengths])
    sums = health.gold_sums(surprisal, words, ~sampled)
    sums |= health.sample_sums(batch, advantages, surprisal, cut_off, words.lengths, references)
    token_rewards = np.broadcast_to(batch.rewards, sampled.shape)[sampled]
    expected = {
        "decoder_steps": words.lengths.max(),
        "cross_entropy": surprisal[~sampled].mean(),
        "reward": batch.rewards[rows].mean(),
        "advantage_mean": advantages[sampled].mean(),
        "advantage_spread": advantages[sampled].std(),
        "explained_variance": 1 - advantages[sampled].var() / token_rewards.var(),
        "entropy": surprisal[sampled].mean(),
        "length_ratio": words.lengths[rows].sum() / reference.lengths[rows].sum(),
        "cut_off_share": cut_off[rows].mean(),
    }
    assert health.summarise(jax.tree.map(float, sums)) == pytest.approx(expected, rel=1e-3)
