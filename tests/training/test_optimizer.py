"""From an optimizer's config to its updates, against the same thing written with optax."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import yaml

import seqmix
from seqmix import SeqmixError, optim
from seqmix.config import as_config, read_config
from seqmix.training.describing import describe_config
from seqmix.training.optimizer import Schedule
from seqmix.training.optimizer_building import stage_optimizer
from tests.support import assert_same_run
from tests.toy import assert_trees_close

PARAMS = {"w": jnp.array([[1.0, -2.0], [0.5, 3.0]]), "b": jnp.array([0.3, -0.1])}
BARE = {"warmup_steps": 0, "cooldown": 0, "clip_norm": None}
FILE = """
import optax

def signed(learning_rate, scale=1.0):
    return optax.sign_sgd(learning_rate * scale)

def picky(learning_rate):
    if learning_rate > 1:
        raise ValueError("learning_rate is too high")
    return optax.sgd(learning_rate)
"""


def config_with(optimizer):
    stage = {"objective": {"kind": "xent"}, "optimizer": optimizer}
    return {"data": {"train": {"source": "a", "target": "b"}}, "stages": [stage]}


@pytest.fixture
def build(tmp_path):
    def build(text, wrapping=BARE):
        (tmp_path / "mine.py").write_text(FILE)
        (tmp_path / "c.yaml").write_text(
            yaml.safe_dump(config_with(wrapping | yaml.safe_load(text)))
        )
        return stage_optimizer(read_config(tmp_path / "c.yaml").stages[0].optimizer, 8, PARAMS, "o")

    return build


def descend(transformation):
    def step(carry, _):
        params, state = carry
        gradient = jax.tree.map(lambda x: x**3, params)
        update = optax.with_extra_args_support(transformation).update
        updates, state = update(gradient, state, params, value=2.0)
        return (optax.apply_updates(params, updates), state), updates

    return jax.lax.scan(step, (PARAMS, transformation.init(PARAMS)), length=8)[1]


def traced_descent(optimizer):
    return jax.jit(lambda optimizer: descend(optimizer.transformation()))(optimizer)


CASES = {
    "{kind: sgd, learning_rate: 0.01}": optax.sgd(0.01),
    "{kind: momentum, learning_rate: 0.01, nesterov: true}": optax.sgd(0.01, 0.9, nesterov=True),
    "{kind: adagrad, learning_rate: 0.1, eps: 0.5}": optax.adagrad(0.1, 0.0, 0.5),
    "{kind: rmsprop, learning_rate: 0.1, decay: 0.5}": optax.rmsprop(0.1, 0.5),
    "{kind: adadelta}": optax.adadelta(1.0),
    "{learning_rate: 0.1, weight_decay: 0.3}": optax.adamw(0.1, weight_decay=0.3),
    "{learning_rate: 0.1, warmup_steps: 4, clip_norm: 2}": optax.chain(
        optax.clip_by_global_norm(2), optax.adam(optax.linear_schedule(0.025, 0.1, 3))
    ),
    "{learning_rate: 0.1, cooldown: 1, cooldown_shape: cosine, weight_decay: 0.3}": optax.adamw(
        optax.cosine_decay_schedule(0.1, 8), weight_decay=0.3
    ),
    "{kind: normalized, step_size: 0.1, direction: {kind: optax.lion, learning_rate: 1}}": (
        optim.normalized(0.1, optax.lion(1))
    ),
    "{kind: graft, direction: {kind: adadelta}, magnitude: {kind: sgd, learning_rate: 0.01}}": (
        optim.graft(optax.adadelta(1.0), optax.sgd(0.01))
    ),
    "{kind: optax.lion, learning_rate: 1e-2, weight_decay: 0}": optax.lion(1e-2, weight_decay=0),
    "{kind: optax.adafactor, learning_rate: 0.1}": optax.adafactor(0.1),
    "{kind: optax.polyak_sgd}": optax.polyak_sgd(),
    "{kind: optax.contrib.ademamix, learning_rate: 0.1}": optax.contrib.ademamix(0.1),
    "{kind: 'mine.py:signed', learning_rate: 0.1, scale: 2}": optax.sign_sgd(0.2),
    "{kind: 'mine.py:picky', learning_rate: 0.01}": optax.sgd(0.01),
    "{kind: chain, links: [{kind: optax.clip, max_delta: 0.5}, {kind: 'mine.py:picky', "
    "learning_rate: 0.1}]}": optax.chain(optax.clip(0.5), optax.sgd(0.1)),
}


@pytest.mark.parametrize("text", CASES)
def test_a_config_gives_the_updates_of_its_equal_in_optax(build, text):
    assert_trees_close(traced_descent(build(text)), descend(CASES[text]), 1e-4)


@pytest.mark.parametrize("name", ["sgd", "momentum", "adagrad", "rmsprop", "adadelta", "adam"])
def test_a_config_has_the_defaults_of_the_function(build, name):
    built = build(f"{{kind: {name}, learning_rate: 0.5}}")
    defaults = list(getattr(optim, name).__defaults__ or ())
    config = as_config(config_with({"kind": name, "learning_rate": 1})).stages[0].optimizer
    assert list(config.arguments().values())[name != "adadelta" :] == defaults
    assert built.figures(3) == {"learning_rate": 0.5}


@pytest.mark.parametrize("kind", ["adam", "optax.lion", "'mine.py:signed'"])
def test_other_numbers_give_the_same_program(build, kind):
    a, b = (build(f"{{kind: {kind}, learning_rate: {x}, cooldown: {x}}}") for x in (0.1, 0.7))
    assert jax.tree.structure(a) == jax.tree.structure(b)


def test_the_schedule_warms_up_holds_and_cools_down():
    factors = Schedule(warmup_steps=3, cooldown_steps=4, steps=9)(np.arange(9))
    np.testing.assert_allclose(12 * factors, [4, 8, 12, 12, 12, 12, 9, 6, 3], rtol=1e-6)
    np.testing.assert_array_equal(Schedule(0, 0, 3)(np.arange(3)), [1, 1, 1])


@pytest.mark.parametrize("value", [optax.sgd(0.01), optax.MultiSteps(optax.sgd(0.01), 2)])
def test_a_ready_made_transformation_is_used_as_it_is(value):
    built = stage_optimizer(as_config(config_with(value)).stages[0].optimizer, 8, PARAMS, "o")
    plain = optax.GradientTransformation(value.init, value.update)
    assert_trees_close(traced_descent(built), descend(plain))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{kind: rmsprp}", r"optimizer\.kind: there is no 'rmsprp'. Did you mean 'rmsprop'"),
        ("{kind: lion}", r"Or write optax\.NAME"),
        ("{kind: optax.loin}", r"o\.kind: optax has no 'loin'. Did you mean 'lion'"),
        ("{kind: optax.lion, learning_rat: 1}", r"o\.learning_rat: unknown key. Did you mean"),
        ("{kind: optax.lion}", "o does not work: .*learning_rate"),
        ("{kind: optax.adadelta}", "o steps uphill"),
        ("{kind: chain, links: [{kind: optax.scale_by_adam}]}", "o steps uphill"),
        ("{kind: optax.polyak_sgd, weight_decay: 0.1}", r"o\.weight_decay is multiplied by"),
        ("{kind: optax.lbfgs}", "o does not work: .*value_fn"),
        ("{kind: optax.lion, learning_rate: {a: 1}}", "learning_rate must be a number"),
        ("{kind: 'absent.py:f'}", r"cannot load .*absent\.py"),
        ("{kind: 'mine.py:singed'}", "Did you mean 'signed'"),
        ("{kind: 'mine.py:picky', learning_rate: 2.0}", "learning_rate is too high"),
        ("{kind: chain, links: [{kind: adam, learning_rate: 1, b2: 1}]}", r"links\.0\.b2: should"),
        ("{kind: normalized, step_size: 1, direction: {kind: optax.x}}", r"o\.direction\.kind"),
    ],
)
def test_a_mistake_is_named(build, text, message):
    with pytest.raises(SeqmixError, match=message):
        build(text)


RATE = 0.1


def reads_a_global():
    return optax.sgd(RATE)


def test_code_is_described_by_its_text_and_the_numbers_it_reads(tmp_path, monkeypatch):
    def described(kind):
        return describe_config(as_config(config_with({"kind": kind}))).stages[0].optimizer.kind

    seen = {described(reads_a_global), described(optax.lion)}
    monkeypatch.setitem(globals(), "RATE", 0.2)
    seen.add(described(reads_a_global))
    for text in (FILE, FILE.replace("1.0", "2.0")):
        (tmp_path / "mine.py").write_text(text)
        seen.add(described(f"{tmp_path}/mine.py:signed"))
    assert len(seen) == 5
    assert described(lambda: tmp_path) == described(optax.sgd(1.0)) == "python:opaque"
    monkeypatch.setitem(globals(), "RATE", optax.constant_schedule(0.1))
    assert described(reads_a_global) == "python:opaque"


def test_fit_takes_python_values_and_resumes_them_on_the_callers_word(config, tmp_path, one_bucket):
    first = config["stages"][0] | {
        "steps": 45,
        "optimizer": optax.chain(optax.add_noise(1e-9, 0.5, key=0), optim.rmsprop(1e-2)),
    }
    second = first | {"optimizer": {"kind": optim.normalized, "step_size": 0.05}}
    whole = seqmix.fit(config | {"stages": [first, second]}, tmp_path / "whole", progress=False)
    losses = [r["cross_entropy"] for r in whole.metrics if r["kind"] == "train"]
    assert losses[-1] < losses[4] < losses[0]

    seqmix.fit(config | {"stages": [first]}, tmp_path / "parts", progress=False)
    config["stages"] = [first, second]
    with pytest.raises(SeqmixError, match="same_optimizer=True"):
        seqmix.fit(config, tmp_path / "parts")
    seqmix.fit(config, tmp_path / "parts", progress=False, same_optimizer=True)
    assert_same_run(tmp_path / "parts", whole.path)
