"""Does a config's second stage beat equally many further updates of cross-entropy?

For each seed it trains the config, then branches a control off its first stage at each rate. The
same command resumes.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import seqmix
from seqmix.config import read_config
from seqmix.data.corpus import read_corpus
from seqmix.scoring import score
from seqmix.store import RunFolder


def train_arms(
    path: Path, overrides: list[str], seed: int, rates: list[float], folder: Path
) -> dict[str, seqmix.Run]:
    overrides = [*overrides, f"seed={seed}"]
    config = read_config(path, overrides)
    mixer = seqmix.fit(config, folder / f"mixer-{seed}")
    arms = {"cross-entropy": seqmix.load(mixer.path, stage=0)}
    for rate in rates:
        out = folder / f"control-{rate:g}-{seed}"
        if not out.exists():
            RunFolder(mixer.path).branch(out, stages=1)
        np.testing.assert_equal(RunFolder(out).best(0), RunFolder(mixer.path).best(0))
        objective = config.stages[0].objective.model_dump_json()
        changes = [f"stages.1.objective={objective}", f"stages.1.optimizer.learning_rate={rate}"]
        control = read_config(path, [*overrides, *changes])
        arms[f"control at {rate:g}"] = seqmix.fit(control, out)
    return arms | {"MIXER": mixer}


def measure(run: seqmix.Run) -> dict[str, float]:
    result, test = run.results[run.stage], read_corpus(run.config.data).held_out["test"]
    validations = [r for r in run.metrics if (r["kind"], r["stage"]) == ("valid", run.stage)]
    (best,) = (r for r in validations if r["step"] == result["best_step"])
    outputs, settings = run.translate(test.sources, beam=5), run.config.evaluation
    beam = score(outputs, test.references, settings.metric, settings.tokenize, settings.words)
    return {
        "valid, best": best["score"],
        "valid, last": validations[-1]["score"],
        "best update": best["step"],
        "valid length %": 100 * best["length_ratio"],
        "test, greedy": result["test"]["score"],
        "test, beam 5": beam.score,
    }


def print_row(name: str, seed: object, figures: Iterable[float], style: str = "") -> None:
    cells = (name, seed, *(f"{x:.2f}" if isinstance(x, float) else x for x in figures))
    print("|", " | ".join(f"{style}{cell}{style}" for cell in cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("overrides", nargs="*", metavar="dotted.key=value")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rates", type=float, nargs="+", required=True, help="of the controls")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()

    seeds = [
        train_arms(given.config, given.overrides, seed, given.rates, given.out)
        for seed in given.seeds
    ]
    arms = {name: [measure(arms[name]) for arms in seeds] for name in seeds[0]}
    columns = list(arms["MIXER"][0])
    print_row("Arm", "Seed", columns)
    print("|---|---|" + "---:|" * len(columns))
    means = {}
    for name, figures in arms.items():
        for seed, row in zip(given.seeds, figures, strict=True):
            print_row(name, seed, row.values())
        means[name] = {column: np.mean([row[column] for row in figures]) for column in columns}
        print_row(name, "mean", means[name].values(), "**")

    controls = [name for name in arms if name.startswith("control")]
    better = max(controls, key=lambda name: means[name]["valid, best"])
    gains = (means["MIXER"][column] - means[better][column] for column in columns)
    print_row(f"MIXER minus {better}", "mean", gains, "**")


if __name__ == "__main__":
    main()
