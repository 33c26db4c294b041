import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax.training.train_state import TrainState

from seqmix import optim
from seqmix.testing import check_optimizer

FACTORIES = {
    "sgd": optim.sgd,
    "momentum": optim.momentum,
    "nesterov": lambda learning_rate, decay=0.9: optim.momentum(learning_rate, decay, True),
    "adagrad": optim.adagrad,
    "rmsprop": optim.rmsprop,
    "adadelta": optim.adadelta,
    "adam": optim.adam,
    "normalized": optim.normalized,
    "graft": lambda rate, b2=0.999: optim.graft(optim.adam(1.0, b2=b2), optim.normalized(rate)),
}


@pytest.mark.parametrize("name", FACTORIES)
def test_the_contract_holds(name):
    check_optimizer(FACTORIES[name])


@pytest.mark.parametrize("name", FACTORIES)
def test_it_finds_a_minimum_in_a_flax_train_state(name):
    def descend(state, _):
        return state.apply_gradients(grads={"x": state.params["x"] - 1}), None

    optimizer = FACTORIES[name](1.0 if name == "adadelta" else 0.02)
    state = TrainState.create(apply_fn=None, params={"x": jnp.array([0.0, 2.5])}, tx=optimizer)
    state, _ = jax.lax.scan(descend, state, length=20_000)
    np.testing.assert_allclose(state.params["x"], 1, atol=0.06)
