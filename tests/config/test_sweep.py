import numpy as np
import optax
import pytest
import yaml

from seqmix import SeqmixError
from seqmix.config import as_config, read_config
from seqmix.config.sweep import on_fresh_seeds, read_sweep

BASE = {"data": {"train": {"source": "a.de", "target": "a.en"}}}
RATE = "stages.1.optimizer.learning_rate"


def points(over, config=BASE, overrides=()):
    return {point.name: point for point in read_sweep(config, overrides, over).points}


def test_each_member_of_a_grid_is_the_config_with_those_overrides(tmp_path):
    path = tmp_path / "sweep.yaml"
    path.write_text(yaml.safe_dump(BASE) + f"sweep:\n  seed: [0, 1]\n  {RATE}: [3e-5, 1e-4]\n")
    found = points(None, path, ["batch_size=7"])
    assert [*found] == [f"learning_rate={x},seed={n}" for x in (3e-5, 1e-4) for n in (0, 1)]
    for point in found.values():
        overrides = [f"{key}={value}" for key, value in point.settings.items()]
        assert point.config == read_config(path, ["batch_size=7", *overrides])


def test_an_arm_may_be_confirmed_on_seeds_of_its_own_or_on_none():
    arms = {"a": {}, "b": {"sweep": {"confirm": [3]}}, "c": {"sweep": {"confirm": None}}}
    tuned = list(points({"arms": arms, "confirm": [1, 2]}).values())
    assert [(x.arm, x.config.seed) for x in on_fresh_seeds(tuned)] == [("a", 1), ("a", 2), ("b", 3)]


def test_arms_cross_the_grid_but_for_keys_that_they_set_or_drop():
    arms = {
        "first stage": {"stages.1": None},
        "control": {"stages.1.objective": {"kind": "xent"}, RATE: 0.5},
        "mixer": None,
        "sgd": {"stages.1.optimizer": {"kind": "sgd"}, "sweep": {RATE: [1.0]}},
    }
    found = list(points({"arms": arms, RATE: [0.1, 0.2]}).values())
    assert [(x.arm, *x.settings.values()) for x in found] == [
        ("first stage",),
        ("control",),
        ("mixer", 0.1),
        ("mixer", 0.2),
        ("sgd", 1.0),
    ]
    last = [x.config.stages[-1] for x in found]
    assert [(x.objective.kind, x.optimizer.kind, x.optimizer.learning_rate) for x in last] == [
        ("xent", "adam", 3e-3),
        ("xent", "adam", 0.5),
        ("mixer", "adam", 0.1),
        ("mixer", "adam", 0.2),
        ("mixer", "sgd", 1.0),
    ]


def test_the_more_specific_key_wins_and_the_given_config_is_not_changed():
    config = BASE | {"model": {"width": 8}}
    (point,) = points({"model.width": [4], "model": [{"kind": "gru", "width": 2}]}, config).values()
    assert (point.config.model.kind, point.config.model.width) == ("gru", 4)
    assert config == BASE | {"model": {"width": 8}}


def test_python_values_serve_as_a_grid_over_a_checked_config():
    found = points({"seed": range(2), RATE: np.geomspace(0.01, 1, 3)}, as_config(BASE))
    assert len(found) == 6
    assert found["learning_rate=0.1,seed=1"].config.stages[1].optimizer.learning_rate == 0.1


def test_paths_in_a_sweep_are_relative_to_its_file_and_so_are_its_names(tmp_path):
    arms = {"own": {"stages.1.objective": {"kind": "mixer", "reward": "r.py:f"}}}
    sweep = {"data.train.source": ["x.de"], "arms": arms}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(BASE | {"sweep": sweep}))
    config = points(None, tmp_path / "c.yaml")["own,source=x.de"].config
    assert config.data.train.source == str(tmp_path / "x.de")
    assert config.stages[1].objective.reward == f"{tmp_path}/r.py:f"


def test_overrides_reach_into_the_sweep():
    config = BASE | {"sweep": {"seed": [0], "model.width": [2], "arms": {"a": {}}}}
    overrides = ["sweep.seed=[5]", "sweep.model.width=null", "sweep.arms.a.model.layers=3"]
    (point,) = points(None, config, overrides).values()
    assert (point.name, point.config.model.layers, point.config.model.width) == ("a,seed=5", 3, 256)
    with pytest.raises(SeqmixError, match=r"no effect.*sweep\.seed="):
        points(None, config, ["seed=4"])
    arms = {"a": {"stages.1.steps": 5}, "b": None}
    config = BASE | {"sweep": {"arms": arms, "stages.1.epochs": [1, 2]}}
    assert [*points(None, config, ["sweep.arms.b=null"])] == ["a"]
    with pytest.raises(SeqmixError, match="no effect"):
        points(None, config, ["stages.1.steps=4"])


def test_any_arm_name_gives_a_folder_of_its_own():
    names = ["..", "a/b", "a b", "A", "a", "-x", "$(rm)", "é" * 300, "é" * 301, ""]
    found = points({"arms": dict.fromkeys(names)})
    assert [point.arm for point in found.values()] == names
    assert len({name.casefold() for name in found}) == len(names)
    for name in found:
        assert name.replace("_", "").isalnum() and len(name.encode()) < 200


@pytest.mark.parametrize(
    ("over", "message"),
    [
        (None, "nothing to sweep"),
        ({"seed": 3}, r"sweep\.seed: expected a list"),
        ({"control": {"seed": 1}}, "named arms go under `arms`"),
        ({"seed": [0, 1, 0]}, "0 is there twice"),
        ({"stages.0.optimizer": [optax.sgd(0.1), optax.sgd(0.2)]}, "need named arms"),
        ({"model.widht": [4]}, "widht=4: model.widht: unknown key. Did you mean 'width'"),
        ({"arms": ["a"]}, r"sweep\.arms: expected keys"),
        ({"hardware.platform": ["cpu"]}, "cannot be swept"),
        ({"seed": range(10**12)}, "10,000 members at most"),
        (dict.fromkeys(("seed", "batch_size", "model.layers"), range(1, 999)), "994,011,992"),
    ],
)
def test_mistakes_are_named(over, message):
    with pytest.raises(SeqmixError, match=message):
        points(over)
