import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from seqmix import optim
from tests.optim import equations
from tests.optim.streams import ALL, assert_same_path, steps_of

CASES = [  # our name, our arguments, and optax's equal
    ("sgd", {}, optax.sgd(0.1)),
    ("momentum", {}, optax.sgd(0.1, momentum=0.9)),
    ("momentum", {"decay": 0.5, "nesterov": True}, optax.sgd(0.1, 0.5, nesterov=True)),
    ("adagrad", {}, optax.adagrad(0.1, initial_accumulator_value=0)),
    ("adagrad", {"eps": 0.5}, optax.adagrad(0.1, initial_accumulator_value=0, eps=0.5)),
    ("rmsprop", {}, optax.rmsprop(0.1)),
    ("rmsprop", {"decay": 0.99, "eps": 0.5}, optax.rmsprop(0.1, 0.99, 0.5)),
    ("adadelta", {}, optax.adadelta(0.1)),
    ("adadelta", {"decay": 0.5, "eps": 0.5}, optax.adadelta(0.1, rho=0.5, eps=0.5)),
    ("adam", {}, optax.adam(0.1)),
    ("adam", {"b1": 0.5, "b2": 0.9, "eps": 0.5}, optax.adam(0.1, 0.5, 0.9, 0.5)),
    ("adam", {"b1": 0.0, "b2": 0.0}, optax.adam(0.1, 0.0, 0.0)),
]
CLASSICS = sorted({name for name, _, _ in CASES})


def by_the_equations(name, arguments):
    rule = getattr(equations, name)
    return np.array([list(rule(stream.astype(float), 0.1, **arguments)) for stream in ALL])


@pytest.mark.parametrize(
    ("name", "arguments", "oracle"), CASES, ids=[f"{n}{a}" for n, a, _ in CASES]
)
def test_1000_steps_follow_the_equations_and_optax(name, arguments, oracle):
    steps = steps_of(getattr(optim, name)(0.1, **arguments))
    assert_same_path(steps, by_the_equations(name, arguments))
    assert_same_path(steps, steps_of(oracle), 5e-5)


@pytest.mark.parametrize("name", CLASSICS)
def test_float64_parameters_keep_their_precision(name):
    with jax.enable_x64():
        steps = steps_of(getattr(optim, name)(0.1), ALL.astype(float))
    assert_same_path(steps, by_the_equations(name, {}), 1e-12)


@pytest.mark.parametrize("name", CLASSICS)
def test_a_schedule_scales_each_step(name):
    schedule = optax.linear_schedule(0.1, 0.0, 1000)
    expected = by_the_equations(name, {}) * np.linspace(1, 0, 1001)[None, :-1, None]
    assert_same_path(steps_of(getattr(optim, name)(schedule)), expected, 5e-5)


@pytest.mark.parametrize("name", ["adagrad", "rmsprop", "adadelta", "adam"])
def test_an_eps_of_zero_gives_zero_steps_for_zero_gradients(name):
    assert not steps_of(getattr(optim, name)(0.1, eps=0.0), ALL[2:3]).any()


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        *((name, "learning_rate", -0.1) for name in CLASSICS),
        ("sgd", "learning_rate", float("nan")),
        ("sgd", "learning_rate", float("inf")),
        ("momentum", "decay", 1.0),
        ("adagrad", "eps", -1e-9),
        ("rmsprop", "decay", -0.1),
        ("rmsprop", "eps", np.float32(-1)),
        ("adadelta", "decay", 2),
        ("adadelta", "eps", -1),
        ("adam", "b1", jnp.float32(1.5)),
        ("adam", "b2", 1),
        ("adam", "eps", -1),
    ],
)
def test_a_hyperparameter_out_of_range_is_named(name, argument, value):
    with pytest.raises(ValueError, match=f"^{argument} must be"):
        getattr(optim, name)(**{"learning_rate": 0.1, argument: value})


def test_a_decay_that_bfloat16_rounded_to_one_is_refused_with_the_cure():
    with pytest.raises(ValueError, match=r"b2 must be.*hyperparam_dtype"):
        optax.inject_hyperparams(optim.adam)(0.1).init(jnp.ones(2, jnp.bfloat16))
    with pytest.raises(TypeError, match="learning_rate must be a number"):
        optim.adam("1e-3")


def test_importing_the_optimizers_loads_neither_flax_nor_sacrebleu():
    code = "import sys, seqmix.optim; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "optax" in loaded
    assert not {"flax", "sacrebleu", "pydantic"} & set(loaded)
