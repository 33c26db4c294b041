"""Does MIXER beat equally many further updates of cross-entropy on Multi30k?

    python multi30k_control.py RUNS

For each seed it trains multi30k.yaml, then branches a control off its first stage at each of two
rates. The same command resumes.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import seqmix
from seqmix.config import read_config
from seqmix.data.corpus import read_corpus
from seqmix.scoring import score
from seqmix.store import RunFolder

CONFIG = Path(__file__).with_name("multi30k.yaml")
SEEDS, CONTROL_RATES = (0, 1, 2), (2e-4, 5e-4)


def train_arms(seed: int, folder: Path) -> dict[str, seqmix.Run]:
    config = read_config(CONFIG, [f"seed={seed}"])
    mixer = seqmix.fit(config, folder / f"mixer-{seed}")
    arms = {"cross-entropy": seqmix.load(mixer.path, stage=0)}
    for rate in CONTROL_RATES:
        out = folder / f"control-{rate:g}-{seed}"
        if not out.exists():
            RunFolder(mixer.path).branch(out, stages=1)
        np.testing.assert_equal(RunFolder(out).best(0), RunFolder(mixer.path).best(0))
        objective = config.stages[0].objective.model_dump_json()
        changes = [f"stages.1.objective={objective}", f"stages.1.optimizer.learning_rate={rate}"]
        control = read_config(CONFIG, [f"seed={seed}", *changes])
        arms[f"control at {rate:g}"] = seqmix.fit(control, out)
    return arms | {"MIXER": mixer}


def measure(run: seqmix.Run) -> dict[str, float]:
    result, test = run.results[run.stage], read_corpus(run.config.data).held_out["test"]
    validations = [r for r in run.metrics if (r["kind"], r["stage"]) == ("valid", run.stage)]
    (best,) = (r for r in validations if r["step"] == result["best_step"])
    beam = score(run.translate(test.sources, beam=5), [test.targets], tokenize="none")
    return {
        "valid, best": best["score"],
        "valid, last": validations[-1]["score"],
        "best update": best["step"],
        "valid length %": 100 * best["length_ratio"],
        "test2016, greedy": result["test"]["score"],
        "test2016, beam 5": beam.score,
    }


def print_row(name: str, seed: object, figures: Iterable[float], style: str = "") -> None:
    cells = (name, seed, *(f"{x:.2f}" if isinstance(x, float) else x for x in figures))
    print("|", " | ".join(f"{style}{cell}{style}" for cell in cells), "|")


def main() -> None:
    seeds = [train_arms(seed, Path(sys.argv[1])) for seed in SEEDS]
    arms = {name: [measure(arms[name]) for arms in seeds] for name in seeds[0]}
    columns = list(arms["MIXER"][0])
    print_row("Arm", "Seed", columns)
    print("|---|---|" + "---:|" * len(columns))
    means = {}
    for name, figures in arms.items():
        for seed, row in zip(SEEDS, figures, strict=True):
            print_row(name, seed, row.values())
        means[name] = {column: np.mean([row[column] for row in figures]) for column in columns}
        print_row(name, "mean", means[name].values(), "**")

    controls = [name for name in arms if name.startswith("control")]
    better = max(controls, key=lambda name: means[name]["valid, best"])
    gains = (means["MIXER"][column] - means[better][column] for column in columns)
    print_row(f"MIXER minus {better}", "mean", gains, "**")


if __name__ == "__main__":
    main()
