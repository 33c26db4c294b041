import sys

import jax
import jax.numpy as jnp
import numpy as np

from seqmix.decoding import likeliest, rollout, sampler
from seqmix.protocol import bind, teacher_force
from seqmix.tokens import END
from tests.toy import toy_batch, toy_model

MODULE, PARAMS = toy_model(dropout=0.5)
BATCH = toy_batch(["a b c"] * 64, ["d e f g h"] * 64)


def roll(choose, use_gold, key, params=PARAMS):
    model = bind(MODULE, params)
    memory = model.encode(BATCH.source, key)
    use_gold = jnp.broadcast_to(use_gold, (64, 8))
    tokens = rollout(model, memory, choose, jnp.full(64, 8), BATCH.target.ids, use_gold, key).tokens
    return tokens, model.readout()(teacher_force(model, memory, tokens, key))


def test_sampling_and_scoring_see_the_same_dropout():
    seen = np.zeros((64, 8, 10), "float32")

    def choose(logits, position, places):
        jax.debug.callback(seen.__setitem__, (places, position), logits[:, :10])
        return sampler(jax.random.key(1))(logits, position, places)

    tokens, logits = jax.device_get(jax.jit(lambda: roll(choose, False, jax.random.key(0)))())
    jax.effects_barrier()
    np.testing.assert_allclose(seen[tokens.mask], logits[tokens.mask], atol=1e-5)
    assert logits[:, 0].std(0).min() > 0.1  # equal rows differ, so dropout is on


def test_any_mask_mixes_gold_and_chosen_tokens():
    use_gold = np.random.default_rng(0).random((64, 8)) < 0.5
    tokens, logits = jax.jit(lambda: roll(likeliest, use_gold, None))()
    expected = np.where(use_gold, BATCH.target.ids, logits.argmax(-1))
    np.testing.assert_array_equal(tokens.ids, np.where(tokens.mask, expected, END))


def test_rows_in_groups_draw_what_all_rows_at_once_draw(monkeypatch):
    use_gold = np.random.default_rng(0).random((64, 8)) < 0.3

    def sample():
        return jax.jit(lambda key: roll(sampler(key), use_gold, key)[0])(jax.random.key(0))

    in_groups = sample()
    monkeypatch.setattr(sys.modules[rollout.__module__], "small_groups_pay", lambda: False)
    np.testing.assert_equal(*jax.device_get((in_groups, sample())))


def test_draws_differ_across_rows_positions_and_keys():
    uniform = jax.tree.map(np.zeros_like, PARAMS)
    uniform["output"]["bias"][END] = -1e4
    sample = jax.jit(lambda key: roll(sampler(key), False, None, uniform)[0].ids)
    a, b = sample(jax.random.key(0)), sample(jax.random.key(1))
    for other in (b, np.roll(a, 1, 0), np.roll(a, 1, 1)):
        assert 0.05 < (a == other).mean() < 0.18  # one in nine by chance
