import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqmix.objectives import CrossEntropy, Curriculum, Mixer, health, token_loss
from seqmix.objectives.baselines import Baseline, Head
from seqmix.objectives.policy import PolicyState
from seqmix.protocol import bind
from tests.toy import (
    LETTERS,
    as_draws,
    assert_trees_close,
    chosen,
    flat,
    plain_log_probs,
    rows_of,
    scribble,
    toy_batch,
    toy_model,
)

MODULE, PARAMS = toy_model(dropout=0.3)
SOURCES, TARGETS = ["a b c d e", "h", "c c a"], ["b a c c", "d e f g h a", "c"]
BATCH = toy_batch(SOURCES, TARGETS, fillers=1)
KEY = jax.random.key(0)


def mixer(prefix):
    return Mixer(LETTERS.spelling(), Curriculum(prefix + 1, 1, 1000), Baseline(), policy_weight=5.0)


@pytest.fixture(autouse=True)
def several_chunks(monkeypatch):
    monkeypatch.setattr(token_loss, "CHUNK", 6)


@jax.jit
def evaluate(objective, batch):
    def loss(params):
        return objective.loss(
            bind(MODULE, params), objective.init(bind(MODULE, PARAMS)), batch, KEY, 0
        )

    (value, outcome), gradient = jax.value_and_grad(loss, has_aux=True)(PARAMS)
    return (value, gradient), outcome.sums


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
def test_cross_entropy_equals_plain_autodiff(smoothing):
    def plain(params):
        target = BATCH.target
        log_probs = plain_log_probs(bind(MODULE, params), BATCH.source, target.ids, KEY)
        labels = optax.smooth_labels(jax.nn.one_hot(target.ids, len(LETTERS)), smoothing)
        return -((labels * log_probs).sum(-1) * target.mask).sum() / target.lengths.sum()

    fast, _ = evaluate(CrossEntropy(smoothing), BATCH)
    assert_trees_close(fast, jax.jit(jax.value_and_grad(plain))(PARAMS))


@jax.jit
def plain_mixer(prefix):
    model, objective = bind(MODULE, PARAMS), mixer(0)
    draws = objective.draw(model, model.encode(BATCH.source, KEY), BATCH.target, prefix, KEY)
    (ids, _) = tokens = flat(draws.tokens)
    rewards, _ = objective.judge(draws, BATCH.references)
    weights = jnp.where(jnp.arange(ids.shape[1])[None] < prefix, 1, 5 * rewards)

    def loss(params):
        log_probs = chosen(plain_log_probs(bind(MODULE, params), BATCH.source, ids, KEY), ids)
        return -(weights * log_probs * tokens.mask).sum() / BATCH.target.lengths.sum()

    return jax.value_and_grad(loss)(PARAMS)


@pytest.mark.parametrize("prefix", [0, 1, 2, 4, 6])
def test_mixer_equals_plain_autodiff(prefix):
    fast, sums = evaluate(mixer(prefix), BATCH)
    assert_trees_close(fast, plain_mixer(prefix))
    assert sums["gold_tokens"] == np.minimum(BATCH.target.lengths, prefix).sum()
    assert sums["samples"] == (BATCH.target.lengths > prefix).sum()


def test_a_full_prefix_is_cross_entropy_and_an_empty_one_is_reinforce():
    assert_trees_close(evaluate(mixer(7), BATCH)[0], evaluate(CrossEntropy(0.0), BATCH)[0])
    reinforce = Mixer(LETTERS.spelling(), baseline=Baseline(), policy_weight=5.0)
    assert_trees_close(evaluate(reinforce, BATCH)[0], plain_mixer(0))


@pytest.mark.parametrize("objective", [CrossEntropy(0.1), mixer(0), mixer(2)])
def test_padding_and_filler_rows_do_not_count(objective):
    scribbled = type(BATCH)(*map(scribble, BATCH[:3]))
    assert_trees_close(evaluate(objective, scribbled), evaluate(objective, BATCH), 0)
    roomy = toy_batch(SOURCES, TARGETS, width=11, fillers=3)
    assert_trees_close(evaluate(objective, roomy)[0], evaluate(objective, BATCH)[0])


@pytest.mark.parametrize("objective", [CrossEntropy(0.1), mixer(2)])
def test_a_batch_of_filler_gives_zero(objective):
    filler = type(BATCH)(*(rows._replace(lengths=0 * rows.lengths) for rows in BATCH[:3]))
    result, sums = evaluate(objective, filler)
    assert all((leaf == 0).all() for leaf in jax.tree.leaves(result))
    assert health.summarise(sums) == {"decoder_steps": 0}


def test_the_policy_loss_has_no_gradient_in_the_head():
    objective = mixer(1).replace(baseline=Head())
    state = Head().init(8)._replace(started=True)

    def loss(head):
        return objective.loss(
            bind(MODULE, PARAMS), PolicyState(state._replace(params=head), None), BATCH, KEY, 0
        )[0]

    evaluate_head = jax.jit(jax.value_and_grad(loss))
    value, gradient = evaluate_head(state.params)
    assert value != evaluate_head(state.params | {"bias": jnp.float32(0.5)})[0]
    assert not any(leaf.any() for leaf in jax.tree.leaves(gradient))


@pytest.mark.parametrize(("on_host", "expected"), [(0, [1, 0]), (2, [3, 0]), (-3, [-2, -2])])
def test_a_sample_gains_nothing_by_never_ending(on_host, expected):
    tokens = rows_of([LETTERS.encode("a b c"), LETTERS.encode("a b c")[:-1]], 8)
    draws = as_draws(jax.tree.map(lambda x: x[None], tokens), np.array([[False, True]]))
    draws = draws._replace(host_rewards=draws.host_rewards + on_host)
    rewards, _ = jax.jit(Mixer.judge)(mixer(0), draws, toy_batch(["a"], ["a b c"]).references)
    assert rewards.tolist() == [expected]


def test_the_curriculum_of_the_paper():
    prefixes = Curriculum(horizon=25, delta=3, steps=45).prefix(np.arange(45))
    assert prefixes.tolist() == np.repeat([22, 19, 16, 13, 10, 7, 4, 1, 0], 5).tolist()


@given(horizon=st.integers(1, 40), delta=st.integers(1, 50), steps=st.integers(40, 10**7))
def test_every_curriculum_starts_below_the_horizon_and_ends_at_zero(horizon, delta, steps):
    curriculum = Curriculum(horizon, delta, steps)
    assert curriculum.prefix(0) == max(horizon - delta, 0)
    assert curriculum.prefix(steps - 1) == 0
