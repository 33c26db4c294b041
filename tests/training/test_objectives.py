"""Every objective, from its config, on a task whose best output is known."""

import numpy as np
import pytest

import seqmix

RIGHT = {"x": "a b c d", "y": "d c b a"}
SPLIT = {"source": [*RIGHT] * 8, "target": [*RIGHT.values()] * 8}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    def train(objective):
        stage = {"objective": objective, "optimizer": {"learning_rate": 3e-3}, "steps": 600}
        config = {
            "data": {"train": SPLIT, "valid": SPLIT, "tokenizer": {"kind": "word"}},
            "model": {"width": 16, "dropout": 0},
            "precision": "float32",
            "updates_per_call": 100,
            "stages": [stage | {"validate_every": 600}],
        }
        return seqmix.fit(config, tmp_path_factory.mktemp("run"), progress=False)

    return train


@pytest.mark.parametrize(
    "objective",
    [
        {"kind": "reinforce", "baseline": "none", "samples": 4},
        {"kind": "reinforce", "baseline": "head"},
        {"kind": "reinforce", "baseline": "greedy", "entropy_bonus": 0.01, "kl_weight": 0.001},
        {"kind": "reinforce", "baseline": "leave_one_out"},
        {"kind": "reinforce", "baseline": "group"},
        {"kind": "mixer", "baseline": "none", "samples": 4, "horizon": 2, "delta": 1},
        {"kind": "minimum_risk"},
    ],
    ids=lambda objective: f"{objective['kind']} {objective.get('baseline', '')}",
)
def test_the_reward_teaches_a_random_model_and_a_constant_reward_does_not(train, objective):
    """Without a baseline the control's updates are noise. A baseline cancels even that."""
    run, control = train(objective), train(objective | {"reward": "constant"})
    rewards = [record["reward"] for record in run.metrics if "reward" in record]
    assert rewards[-1] > rewards[0] + 0.15
    assert run.results[0]["valid"]["score"] > control.results[0]["valid"]["score"] + 5


@pytest.mark.parametrize(
    ("objective", "figure", "last"),
    [
        ({"kind": "scheduled_sampling", "schedule": "inverse_sigmoid"}, "gold_chance", 0.5),
        ({"kind": "e2e"}, "prefix", 0),
        ({"kind": "mixer", "baseline": "leave_one_out"}, "prefix", 0),
    ],
    ids=["scheduled_sampling", "e2e", "mixer"],
)
def test_a_curriculum_learns_the_task_while_its_gold_falls(train, objective, figure, last):
    run = train(objective)
    gold = [record[figure] for record in run.metrics if figure in record]
    assert run.translate(list(RIGHT)) == list(RIGHT.values())
    assert gold[0] > gold[-1] == pytest.approx(last, abs=0.01)
    assert (np.diff(gold) <= 0).all()
