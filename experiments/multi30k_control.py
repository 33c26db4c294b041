"""Does MIXER beat equally many further updates of cross-entropy on Multi30k?

    python multi30k_control.py RUNS > results/multi30k.md

For each seed it trains multi30k.yaml, then branches a control off its first stage at each of two
rates. The same command resumes.
"""

import sys
from pathlib import Path

import numpy as np

import seqmix
from seqmix.config import read_config
from seqmix.data.corpus import read_corpus
from seqmix.scoring import score
from seqmix.store import RunFolder

CONFIG = Path(__file__).with_name("multi30k.yaml")
SEEDS, CONTROL_RATES = (0, 1, 2), (2e-4, 1e-3)


def train_arms(seed: int, folder: Path) -> dict[str, seqmix.Run]:
    config = read_config(CONFIG, [f"seed={seed}"])
    mixer = seqmix.fit(config, folder / f"mixer-{seed}")
    arms = {"cross-entropy": seqmix.load(mixer.path, stage=0)}
    for rate in CONTROL_RATES:
        out = folder / f"control-{rate:g}-{seed}"
        if not out.exists():
            RunFolder(mixer.path).branch(out, stages=1)
        objective = config.stages[0].objective.model_dump_json()
        changes = [f"stages.1.objective={objective}", f"stages.1.optimizer.learning_rate={rate}"]
        arms[f"control at {rate:g}"] = seqmix.fit(
            read_config(CONFIG, [f"seed={seed}", *changes]), out
        )
    return arms | {"MIXER": mixer}


def measure(run: seqmix.Run) -> dict[str, float]:
    result, test = run.results[run.stage], read_corpus(run.config.data).held_out["test"]
    validations = [r for r in run.metrics if (r["kind"], r["stage"]) == ("valid", run.stage)]
    (best,) = (r for r in validations if r["step"] == result["best_step"])
    beam = score(run.translate(test.sources, beam=5), [test.targets], tokenize="none")
    return {
        "valid, best": best["score"],
        "valid, last": validations[-1]["score"],
        "valid length %": 100 * best["length_ratio"],
        "test2016, greedy": result["test"]["score"],
        "test2016, beam 5": beam.score,
    }


def main() -> None:
    seeds = [train_arms(seed, Path(sys.argv[1])) for seed in SEEDS]
    arms = {name: [measure(arms[name]) for arms in seeds] for name in seeds[0]}
    columns = list(arms["MIXER"][0])
    print("| | seed |", " | ".join(columns), "|\n|---|---|" + "---:|" * len(columns))
    for name, figures in arms.items():
        values = np.array([list(seed.values()) for seed in figures])
        for seed, row in zip(SEEDS, values, strict=True):
            print(f"| {name} | {seed} |", " | ".join(f"{x:.2f}" for x in row), "|")
        print(f"| **{name}** | **mean** |", " | ".join(f"**{x:.2f}**" for x in values.mean(0)), "|")


if __name__ == "__main__":
    main()
