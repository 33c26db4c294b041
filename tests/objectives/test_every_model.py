"""Every objective, from its config, with every kind of model."""

import jax
import numpy as np
import pytest

from seqmix.config import as_config
from seqmix.models.building import build_model
from seqmix.protocol import bind
from seqmix.training.objective_building import stage_objective
from tests.toy import LETTERS, random_params, toy_batch

BATCH, KEY = toy_batch(["a b c", "h"], ["b a c", "d e"], width=4, fillers=1), jax.random.key(0)
PREFIXED = {"horizon": 3, "delta": 1}
OBJECTIVES = [
    {"kind": "xent"},
    {"kind": "scheduled_sampling", "k": 0.5},
    {"kind": "e2e", **PREFIXED},
    {"kind": "mixer", "reward": "edit", "samples": 16, **PREFIXED},
    {"kind": "reinforce", "reward": "edit", "samples": 16},
    {"kind": "minimum_risk", "reward": "edit", "samples": 16},
]
MODELS = {
    "lstm": {},
    "gru": {"attention": False},
    "pooled": {"cell": "elman"},
    "transformer": {"layers": 1},
}


@jax.jit(static_argnums=0)
def gradient(module, params, objective):
    def loss(params):
        model = bind(module, params)
        return objective.loss(model, objective.init(model), BATCH, KEY, 1)[0]

    return jax.grad(loss)(params)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda objective: objective["kind"])
@pytest.mark.parametrize("kind", MODELS)
def test_a_finite_gradient_reaches_every_parameter(kind, objective):
    config = as_config(
        {
            "data": {"train": {"source": "", "target": ""}},
            "model": {"kind": kind, "width": 8, **MODELS[kind]},
            "stages": [{"objective": objective}],
        }
    )
    module = build_model(config.model, len(LETTERS), len(LETTERS))
    params = random_params(module)
    params["output"]["bias"][0] += 1  # or few samples end
    built = stage_objective(config.stages[0].objective, 100, LETTERS.spelling())
    sizes = jax.tree.map(np.linalg.norm, jax.device_get(gradient(module, params, built)))
    assert all(0 < size < 1e3 for size in jax.tree.leaves(sizes)), sizes
