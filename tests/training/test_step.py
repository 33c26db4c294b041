import re

import jax
import numpy as np
import optax
import pytest

from seqmix.config import as_config
from seqmix.protocol import bind
from seqmix.training.experiment import Experiment
from seqmix.training.step import first_state, run_updates
from tests.toy import assert_trees_close


def call_of(config, stage):
    experiment = Experiment.prepare(as_config(config))
    program = experiment.programs()[stage]
    batches, buckets, _ = experiment.feed(stage)(0)
    return program, first_state(program, experiment.first_params()), batches, buckets


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("stage", [0, 1], ids=["xent", "mixer"])
def test_the_step_lowers_for_accelerators_without_a_host_callback(config, stage, platform):
    call = call_of(config | {"precision": "bfloat16"}, stage)
    exported = jax.export.export(run_updates, platforms=[platform])(*call, np.int32(10))
    text = exported.mlir_module()
    assert exported.platforms == (platform,)
    assert "stablehlo.while" in text
    assert not re.search(r"custom_call @\w*callback|stablehlo\.(send|recv|infeed|outfeed)", text)


def test_updates_equal_plain_optax_on_the_whole_padded_batch(config):
    config["stages"][0]["optimizer"] |= {"clip_norm": 0.1, "eps": 1e-3}
    program, state, batches, buckets = call_of(config, 0)
    assert len(set(buckets[:7, 0])) > 1
    adam = optax.adam(lambda step: 2e-2 * program.optimizer.schedule(step), eps=1e-3)
    oracle = optax.chain(optax.clip_by_global_norm(0.1), adam)

    @jax.jit
    def plain_update(params, moments, batch, step):
        (key,) = jax.random.split(jax.random.fold_in(program.key, step), 1)
        gradient = jax.grad(
            lambda p: program.objective.loss(program.model(p), None, batch, key, step)[0]
        )(params)
        updates, moments = oracle.update(gradient, moments)
        return optax.apply_updates(params, updates), moments

    params, moments = state.params, oracle.init(state.params)
    for step in range(7):
        batch = jax.tree.map(lambda x, step=step: x[step, 0], batches)
        params, moments = plain_update(params, moments, batch, step)
    state, sums = run_updates(program, state, batches, buckets, np.int32(7))
    assert (state.step, sums["batches"]) == (7, 7)
    assert_trees_close(state.params, params, 1e-6)


def test_mixer_in_bfloat16_keeps_float32_state_and_follows_the_float32_gradient(config, one_bucket):
    # With a cold sampler, rounding does not change the samples.
    config["stages"][1]["objective"] |= {
        "horizon": 5,
        "delta": 1,
        "temperature": 0.01,
        "policy_weight": 0.01,
    }

    def first_moment(precision):
        state, sums = run_updates(*call_of(config | {"precision": precision}, 1), np.int32(1))
        assert {x.dtype.name for x in jax.tree.leaves(state)} == {"float32", "int32", "bool"}
        assert sums["samples"] > 0
        assert state.objective.baseline.started and state.objective.baseline.params["bias"]
        return optax.tree.get(state.optimizer, "mean")

    rough, exact = first_moment("bfloat16"), first_moment("float32")
    assert 1e-4 < optax.tree.norm(optax.tree.sub(rough, exact)) / optax.tree.norm(exact) < 5e-2


def test_unequal_accumulated_batches_give_the_update_of_one_large_batch(config):
    config["model"]["dropout"] = 0
    config["stages"][0] |= {"accumulate": 3, "optimizer": optax.sgd(1.0)}
    program, state, batches, buckets = call_of(config, 0)
    assert np.ptp(batches.target.lengths[0].sum(1)) > 30
    whole = jax.tree.map(lambda x: np.concatenate(x[0]), batches)

    def loss(params):
        return program.objective.loss(bind(program.module, params), None, whole, None, 0)[0]

    before, gradient = (
        jax.device_get(optax.tree.scale(1.0, state.params)),
        jax.jit(jax.grad(loss))(state.params),
    )
    state, sums = run_updates(program, state, batches, buckets, np.int32(1))
    assert (state.step, sums["batches"]) == (1, 3)
    assert_trees_close(optax.tree.sub(before, state.params), gradient)
