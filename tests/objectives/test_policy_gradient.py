"""The estimator is unbiased: over every possible sample, it averages to the true gradient."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from seqmix.data.tokenizer import Tokenizer
from seqmix.decoding import Rollout
from seqmix.objectives import Curriculum, Mixer, token_loss
from seqmix.objectives.baselines import Baseline, Greedy, Head, LeaveOneOut
from seqmix.objectives.policy import PolicyState
from seqmix.protocol import bind
from tests.toy import (
    as_draws,
    assert_trees_close,
    chosen,
    every_output,
    flat,
    plain_log_probs,
    rows_of,
    toy_batch,
    toy_model,
)

ORACLE = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)
ONE_WORD = Tokenizer("word", ["a"])  # with END and UNKNOWN, three tokens
TARGET, GOLD_TOKENS, LIMIT, MOST = "a a", 3, 6, 127
MODULE, PARAMS = toy_model(ONE_WORD)
BATCH = toy_batch(["c d"], [TARGET], ONE_WORD, width=3)
KEY = jax.random.key(0)


def enumerate_samples(prefix):
    """Every sample, filled up to one shape, with its reward by sacrebleu."""
    ended, cut = every_output(3, LIMIT, ONE_WORD.encode(TARGET)[:prefix])
    rewards = np.zeros(MOST, "float32")
    rewards[: len(ended)] = [
        ORACLE.sentence_score(ONE_WORD.decode(y), [TARGET]).score / 100 for y in ended
    ]
    tokens = rows_of(ended + cut, LIMIT, MOST - len(ended + cut))
    return Rollout(tokens, np.arange(MOST) >= len(ended)), rewards


@jax.jit
def probabilities(params, tokens, prefix, temperature):
    """Of each sample's free part, and the log-probability of the gold prefix."""
    source = jax.tree.map(lambda x: x.repeat(MOST, 0), BATCH.source)
    hot, plain = (
        chosen(plain_log_probs(bind(MODULE, params), source, tokens.ids, None, t), tokens.ids)
        for t in (temperature, 1.0)
    )
    is_gold = jnp.arange(LIMIT) < prefix
    free = (hot * (tokens.mask & ~is_gold[None])).sum(1)
    return jnp.exp(free) * (tokens.lengths > 0), (plain[0] * is_gold).sum()


@jax.jit
@jax.grad
def true_gradient(params, tokens, rewards, prefix, temperature, weight):
    chances, gold = probabilities(params, tokens, prefix, temperature)
    return -(gold + weight * chances @ rewards) / GOLD_TOKENS


@jax.jit
def mean_estimate(objective, state, samples, chances, prefix):
    def loss(params, sample):
        draws = as_draws(*jax.tree.map(lambda x: x[None], sample))
        # A greedy output, where the baseline has one drawn, comes after the samples.
        draws = jax.tree.map(lambda x, y: jnp.asarray(y).at[:, : x.shape[1]].set(x), draws, own)
        return objective.loss(bind(MODULE, params), state, BATCH._replace(draws=draws), KEY, 0)[0]

    objective = objective.replace(curriculum=Curriculum(prefix + 1, 1, 1000))
    model = bind(MODULE, PARAMS)
    own = objective.draw(model, model.encode(BATCH.source, KEY), BATCH.target, prefix, KEY)
    gradients = jax.lax.map(partial(jax.grad(loss), PARAMS), samples)
    return jax.tree.map(lambda g: jnp.tensordot(chances, g, 1), gradients)


@pytest.mark.parametrize("temperature", [1.0, 0.7])
@pytest.mark.parametrize("prefix", [0, 1, 2])
@pytest.mark.parametrize("baseline", [Baseline(), Head(), Greedy()], ids=["none", "head", "greedy"])
def test_the_expected_gradient_is_that_of_the_expected_reward(
    baseline, prefix, temperature, monkeypatch
):
    monkeypatch.setattr(token_loss, "CHUNK", 4)
    objective = Mixer(
        ONE_WORD.spelling(), baseline=baseline, policy_weight=3.0, temperature=temperature
    )
    state = baseline.init(8)
    if state:
        head = {"kernel": jnp.linspace(-1, 2, 8), "gold": 0.5, "bias": 0.3}
        state = state._replace(params=head, started=True)
    samples, rewards = enumerate_samples(prefix)
    chances, _ = probabilities(PARAMS, samples.tokens, prefix, temperature)
    assert chances.sum() == pytest.approx(1, abs=1e-5)
    assert_trees_close(
        mean_estimate(
            objective,
            PolicyState(state, None),
            jax.tree.map(lambda x: x[:, None], samples),
            chances,
            prefix,
        ),
        true_gradient(PARAMS, samples.tokens, rewards, prefix, temperature, 3.0),
        1e-4,
    )


@pytest.mark.parametrize("temperature", [1.0, 0.7])
@pytest.mark.parametrize("prefix", [0, 2])
def test_leave_one_out_is_unbiased_over_every_pair_of_samples(prefix, temperature):
    objective = Mixer(
        ONE_WORD.spelling(), baseline=LeaveOneOut(), samples=2, temperature=temperature
    )
    samples, rewards = enumerate_samples(prefix)
    chances, _ = probabilities(PARAMS, samples.tokens, prefix, temperature)
    pairs = np.stack(np.triu_indices(MOST), 1)
    pair_chances = np.asarray(chances)[pairs].prod(1) * (1 + (pairs[:, 0] != pairs[:, 1]))
    paired = jax.tree.map(lambda x: x[pairs], samples)
    assert_trees_close(
        mean_estimate(objective, PolicyState(None, None), paired, pair_chances, prefix),
        true_gradient(PARAMS, samples.tokens, rewards, prefix, temperature, 1.0),
        1e-4,
    )


@jax.jit
def draw_many(objective, prefix):
    model, batch = bind(MODULE, PARAMS), jax.tree.map(lambda x: x.repeat(40_000, 0), BATCH)
    return flat(objective.draw(model, model.encode(batch.source, None), batch.target, prefix, KEY))


@pytest.mark.parametrize(("prefix", "temperature"), [(0, 1.0), (0, 0.7), (1, 0.7), (2, 1.0)])
def test_the_rollout_draws_from_the_distribution_that_was_enumerated(prefix, temperature):
    drawn = jax.device_get(draw_many(Mixer(ONE_WORD.spelling(), temperature=temperature), prefix))
    samples, _ = enumerate_samples(prefix)
    chances = np.asarray(probabilities(PARAMS, samples.tokens, prefix, temperature)[0])
    same = (drawn.tokens.ids[:, None] == samples.tokens.ids[None]).all(-1)
    same &= drawn.tokens.lengths[:, None] == samples.tokens.lengths[None]
    assert (same.sum(1) == 1).all()
    np.testing.assert_array_equal(drawn.cut_off, samples.cut_off[same.argmax(1)])
    assert (abs(same.mean(0) - chances) <= 4.5 * np.sqrt(chances / 40_000) + 1e-4).all()
