"""The time of an update under other objectives, as a multiple of one-sample REINFORCE's.

    python step_speed.py [--parent RUN]

The compiled steps take turns on the same batches, so that a machine's drift touches all alike.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from timing import REFERENCE

import seqmix
from seqmix.config import read_config
from seqmix.tables import aligned
from seqmix.training.experiment import Experiment
from seqmix.training.step import first_state, run_updates

TURNS, UPDATES = 20, 3

OBJECTIVES = {
    "reinforce": "reinforce",
    "leave_one_out, 4 samples": "reinforce, baseline: leave_one_out",
    "scheduled_sampling, half gold": "scheduled_sampling, k: 1",
    **{f"mixer, prefix {n}": f"mixer, horizon: {n + 1}, delta: 1" for n in (2, 6, 12)},
}


def timer(parent: Path, objective: str) -> Callable[[int], float]:
    """The stage is so long that its curriculum stays in the first phase."""
    rate = "optimizer: {learning_rate: 1e-5}"
    stage = f"stages=[{{objective: {{kind: {objective}}}, {rate}, steps: 100000}}]"
    experiment = Experiment.prepare(read_config(REFERENCE, [stage, f"start_from={parent}"]))
    (program,), feed = experiment.programs(), experiment.feed(0)
    state = first_state(program, experiment.first_params())

    def seconds(turn: int) -> float:
        nonlocal state
        (batches, buckets, _), started = feed(turn * UPDATES), time.perf_counter()
        state, _ = jax.block_until_ready(run_updates(program, state, batches, buckets, UPDATES))
        return time.perf_counter() - started

    seconds(TURNS)  # compiles
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parent", type=Path, help="a run of the reference workload's first stage")
    with tempfile.TemporaryDirectory() as scratch:
        config = read_config(REFERENCE, ["stages=[{objective: {kind: xent}, epochs: 1}]"])
        parent = parser.parse_args().parent or seqmix.fit(config, scratch, progress=False).path
        timers = [timer(parent, objective) for objective in OBJECTIVES.values()]
    totals = np.sum([[seconds(turn) for seconds in timers] for turn in range(TURNS)], 0)
    rows = zip(OBJECTIVES, 1000 * totals / (TURNS * UPDATES), totals / totals[0], strict=True)
    print(*aligned([["", "ms an update", "multiple"], *rows]), sep="\n")


if __name__ == "__main__":
    main()
