"""The objectives that MIXER is compared with, and its options, against plain autodiff."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from seqmix.objectives import (
    CrossEntropy,
    Curriculum,
    EndToEnd,
    GoldChance,
    Mixer,
    ScheduledSampling,
)
from seqmix.objectives.baselines import Baseline, Episodes, Greedy, Group, Risk
from seqmix.objectives.policy import PolicyState
from seqmix.protocol import bind
from seqmix.tokens import END
from tests.toy import (
    LETTERS,
    assert_trees_close,
    chosen,
    flat,
    plain_log_probs,
    toy_batch,
    toy_model,
)

MODULE, PARAMS = toy_model(dropout=0.3)
BATCH = toy_batch(["a b c d e", "h", "c c a"], ["b a c c", "d e f g h a", "c"], fillers=1)
TARGET, KEY = BATCH.target, jax.random.key(0)


def gradient_of(loss):
    return jax.jit(jax.grad(lambda params: loss(bind(MODULE, params))))(PARAMS)


def gradient(objective, state=None):
    return gradient_of(lambda model: objective.loss(model, state, BATCH, KEY, 0)[0])


def plain_gold_loss(model, next_input):
    """Gold targets, with `next_input(position, log_probs)` fed after each step."""
    memory, (kernel, bias) = model.encode(BATCH.source, KEY), model.readout()

    def step(carry, position):
        state, features = model.step(memory, *carry, position, KEY)
        log_probs = jax.nn.log_softmax(features @ kernel + bias[None])
        return (state, next_input(position, log_probs)), log_probs

    first = model.start(memory, 8), model.embed(jnp.full(4, END))
    log_probs = jax.lax.scan(step, first, jnp.arange(8))[1].swapaxes(0, 1)
    return -(chosen(log_probs, TARGET.ids) * TARGET.mask).sum() / TARGET.lengths.sum()


def test_scheduled_sampling_without_gold_feeds_the_argmax_even_after_end():
    def plain(model):
        return plain_gold_loss(model, lambda _, log_probs: model.embed(log_probs.argmax(-1)))

    objective = ScheduledSampling(0.0, GoldChance("inverse_sigmoid", 1e-20), takes_argmax=True)
    assert_trees_close(gradient(objective), gradient_of(plain))


def test_scheduled_sampling_tosses_a_coin_for_each_token():
    params = jax.tree.map(np.zeros_like, PARAMS)
    params["output"]["bias"][END] = 1e4
    model = bind(MODULE, params)
    source, target, *_ = toy_batch(["a"] * 500, ["a b c d e f g"] * 500)
    objective = ScheduledSampling(chance=GoldChance("linear", 0.01))
    inputs = jax.jit(lambda: objective.inputs(model, model.encode(source, KEY), target, KEY, 30))()
    is_gold = np.asarray(inputs.ids == target.ids)[:, :7]
    np.testing.assert_allclose(is_gold.mean(0), 0.7, atol=0.07)
    assert is_gold.all(1).mean() == pytest.approx(0.7**7, abs=0.04)


@pytest.mark.parametrize(
    ("schedule", "k", "formula"),
    [
        ("linear", 0.01, lambda i: 1 - 0.01 * i),
        ("exponential", 0.98, lambda i: 0.98**i),
        ("inverse_sigmoid", 20.0, lambda i: 20 / (20 + np.exp(i / 20))),
    ],
)
def test_the_three_schedules(schedule, k, formula):
    steps = np.arange(200)
    expected = np.maximum(formula(steps), 0.1)
    np.testing.assert_allclose(GoldChance(schedule, k, 0.1)(steps), expected, atol=1e-5)
    default = GoldChance.reaching(schedule, 0.3, 900)
    assert default(0) > 0.99 and default(890) > 0.3
    assert float(default(900)) == pytest.approx(0.3, abs=1e-3)


def test_e2e_feeds_a_differentiable_blend_after_the_prefix():
    def plain(model):
        def next_input(position, log_probs):
            probs = jnp.exp(log_probs) * (log_probs >= jnp.sort(log_probs)[:, -3, None])
            blend = probs @ model.embed(jnp.arange(10)) / probs.sum(1, keepdims=True)
            return jnp.where(position < 2, model.embed(jnp.asarray(TARGET.ids)[:, position]), blend)

        return plain_gold_loss(model, next_input)

    assert_trees_close(gradient(EndToEnd(0.0, Curriculum(3, 1, 99), top_k=3)), gradient_of(plain))


def draw(objective, prefix, params=PARAMS):
    """The samples that `objective.loss` draws, their rewards, and a way to score them."""
    model = bind(MODULE, params)

    def repeat(tree):
        return jax.tree.map(lambda x: x.repeat(objective.samples, 0), tree)

    def log_probs(model):
        memory = repeat(model.encode(BATCH.source, KEY))
        return plain_log_probs(model, None, tokens.ids, KEY, objective.temperature, memory)

    draws = objective.draw(model, model.encode(BATCH.source, KEY), TARGET, prefix, KEY)
    tokens = flat(draws.tokens)
    return tokens, objective.judge(draws, BATCH.references)[0], log_probs


def test_minimum_risk_descends_the_risk_over_distinct_samples():
    objective = Mixer(LETTERS.spelling(), baseline=Risk(0.3), samples=30, temperature=0.5)
    tokens = jax.jit(lambda: draw(objective, 0)[0])()
    groups = np.asarray(tokens.ids).reshape(4, 30, -1).tolist()
    distinct = np.array([[y not in group[:i] for i, y in enumerate(group)] for group in groups])
    assert not distinct[:3].all()

    def risk(model):
        tokens, rewards, log_probs = draw(objective, 0)
        total = (chosen(log_probs(model), tokens.ids) * tokens.mask).sum(1).reshape(4, 30)
        q = jax.nn.softmax(jnp.where(distinct, 0.3 * total, -jnp.inf))
        return (q * (1 - rewards.reshape(4, 30)))[:3].sum() / TARGET.lengths.sum() / 0.3

    assert_trees_close(gradient(objective, PolicyState(None, None)), gradient_of(risk), 1e-4)


def test_the_entropy_kl_and_cross_entropy_terms():
    start = toy_model(seed=1)[1]
    objective = Mixer(LETTERS.spelling(), baseline=Baseline(), samples=2, temperature=0.7).replace(
        is_reward_constant=True, entropy_bonus=0.2, kl_weight=0.3, xent_weight=0.4
    )

    def plain(model):
        tokens, _, log_probs = draw(objective, 0)
        ours, theirs = log_probs(model), log_probs(bind(MODULE, start))
        entropy, kl = (-jnp.exp(ours) * ours).sum(-1), (jnp.exp(ours) * (ours - theirs)).sum(-1)
        each = -chosen(ours, tokens.ids) - 0.2 * entropy + 0.3 * kl
        xent, _ = CrossEntropy().loss(model, None, BATCH, KEY, 0)
        return (each * tokens.mask).sum() / (2 * TARGET.lengths.sum()) + 0.4 * xent

    assert_trees_close(gradient(objective, objective.init(bind(MODULE, start))), gradient_of(plain))


def test_in_bfloat16_the_kl_term_starts_at_zero_and_e2e_sums_in_float32():
    rough = jax.tree.map(
        lambda x: x.astype(jnp.bfloat16) if x.ndim == 2 and len(x) != 10 else x, PARAMS
    )
    objective = Mixer(LETTERS.spelling(), baseline=Baseline(), kl_weight=0.0)

    @jax.jit
    def loss(objective):
        return objective.loss(bind(MODULE, rough), PolicyState(None, PARAMS), BATCH, KEY, 0)[0]

    assert loss(objective.replace(kl_weight=1e3)) == pytest.approx(loss(objective).item(), abs=1e-3)
    e2e = jax.grad(lambda params: EndToEnd().loss(bind(MODULE, params), None, BATCH, KEY, 0)[0])
    scans = [e for e in jax.make_jaxpr(e2e)(rough).eqns if e.primitive.name == "scan"]
    sums = [x.aval for scan in scans for x in scan.outvars if x.aval.shape == (24, 32)]
    assert {gates_gradient.dtype.name for gates_gradient in sums} == {"float32"}


def test_a_greedy_sample_has_no_advantage_over_the_greedy_baseline():
    module, params = toy_model()
    params["output"]["bias"][END] += 2  # or no greedy output ends, and every reward is 0
    model = bind(module, params)
    objective = Mixer(LETTERS.spelling(), Curriculum(3, 1, 99), Greedy(), temperature=1e-4)
    sums = jax.jit(lambda: objective.loss(model, objective.init(model), BATCH, KEY, 0)[1].sums)()
    assert sums["reward"] > 0 and sums["advantage_squared"] == 0


def test_the_group_baseline_standardises_each_sources_rewards():
    rewards = np.array([[0.1, 0.3], [0.9, 0.2], [0.5, 0.5]])
    advantages, _ = Group()(None, Episodes(None, None, None, rewards))
    np.testing.assert_allclose(advantages[:, 0], [-1, 1, 1, -1, 0, 0], atol=2e-3)
