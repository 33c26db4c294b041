"""A sweep beside the same runs made one at a time.

    python sweep_speed.py [--seeds 4] [--side-by-side 2] [--part commands|warm]

Each side of a comparison of commands begins with an empty compilation cache of its own, so only
the first of the `train` commands compiles.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import REFERENCE, run_seqmix

import seqmix
from seqmix.config import read_config
from seqmix.tables import aligned
from seqmix.training.demo import write_demo

RATES = {0: [2.5e-3, 5e-3, 1e-2, 2e-2], 1: [2.5e-4, 5e-4, 1e-3, 2e-3]}  # by stage


def seconds(commands: list[list[object]]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        cache = {"JAX_COMPILATION_CACHE_DIR": f"{scratch}/cache"}
        done = [run_seqmix(*x, "--out", f"{scratch}/{n}", **cache) for n, x in enumerate(commands)]
    return sum(command.seconds for command in done)


def commands(config: Path, seeds: list[int]) -> list[list[object]]:
    rows: list[list[object]] = [["rates of", "train commands, s", "sweep, s", "ratio"]]
    for stage, rates in RATES.items():
        key = f"stages.{stage}.optimizer.learning_rate"
        together = seconds([["sweep", config, f"sweep.seed={seeds}", f"sweep.{key}={rates}"]])
        grid = itertools.product(seeds, rates)
        alone = seconds([["train", config, f"seed={seed}", f"{key}={x}"] for seed, x in grid])
        rows.append([f"stage {stage}", round(alone), round(together), alone / together])
    return rows


def sentences_a_second(train: Callable[..., object]) -> float:
    """By the wall clock, over the time in which every member is between its first and last call."""
    calls: dict[Path, list[tuple[float, int]]] = {}

    def note(folder: Path, record: dict) -> None:
        if record["kind"] == "train":
            calls.setdefault(folder, []).append((time.perf_counter(), record["sentences"]))

    with tempfile.TemporaryDirectory() as out:
        train(out=out, progress=False, callback=note)
    start, end = max(x[0][0] for x in calls.values()), min(x[-1][0] for x in calls.values())
    inside = ([call for call in its if start <= call[0] <= end] for its in calls.values())
    return sum(sum(n for _, n in its[1:]) / (its[-1][0] - its[0][0]) for its in inside)


def warm(demo: Path, members: int) -> list[list[object]]:
    rows: list[list[object]] = [["sentences/s", "lone run", f"sweep of {members}", "ratio"]]
    workloads = {"demo": (demo, 1500), "reference": (REFERENCE, 200)}
    for (name, (path, steps)), kind in itertools.product(workloads.items(), ("xent", "reinforce")):
        stage = f"{{objective: {{kind: {kind}}}, steps: {steps}, validate_every: {steps}}}"
        config = read_config(path, [f"stages=[{stage}]"])
        with tempfile.TemporaryDirectory() as parent:
            if kind != "xent":  # so that samples have their usual length
                first = read_config(path, ["stages=[{objective: {kind: xent}, steps: 300}]"])
                seqmix.fit(first, parent, progress=False)
                config = config.model_copy(update={"start_from": parent})
            lone = sentences_a_second(partial(seqmix.fit, config))
            total = sentences_a_second(partial(seqmix.sweep, config, over={"seed": range(members)}))
        rows.append([f"{name}, {kind}", round(lone), round(total), total / lone])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4, help="for each of four rates")
    parser.add_argument(
        "--side-by-side", type=int, default=2, help="members that fill the hardware"
    )
    parser.add_argument("--part", choices=("commands", "warm"))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_demo(Path(scratch))
        demo = Path(scratch, "mixer.yaml")
        # The commands come first: once this process has started JAX, it holds a GPU's memory.
        if given.part != "warm":
            print(*aligned(commands(demo, list(range(given.seeds)))), "", sep="\n", flush=True)
        if given.part != "commands":
            print(*aligned(warm(demo, given.side_by_side)), sep="\n")


if __name__ == "__main__":
    main()
