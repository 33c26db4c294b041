"""Sentences a second of each model, objective, reward and decoder, on the reference workload.

    python method_speed.py [--parent RUN]

Objectives and decoders start from one epoch of cross-entropy. Each arm sees the same batches.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import REFERENCE, pace, warm_seconds

import seqmix
from seqmix.config import read_config
from seqmix.data.corpus import read_corpus
from seqmix.tables import aligned

UPDATES = 75

MODELS = ["lstm", "gru", "lstm, layers: 2", "lstm, attention: false", "pooled", "transformer"]
OBJECTIVES = [
    "scheduled_sampling",
    "e2e",
    "mixer",
    "reinforce",
    "reinforce, reward: rougeL",
    "reinforce, reward: chrf",
    "reinforce, baseline: greedy",
    "reinforce, baseline: leave_one_out",
    "minimum_risk",
]


def train(out: Path, stage: str, *overrides: str) -> seqmix.Run:
    return seqmix.fit(
        read_config(REFERENCE, [f"stages=[{stage}]", *overrides]), out, progress=False
    )


def training_rate(out: Path, objective: str, *overrides: str) -> int:
    stage = f"{{objective: {{kind: {objective}}}, steps: {UPDATES}}}"
    run = train(out, stage, "evaluation.metric=bleu", *overrides)
    return round(pace(run.metrics))


def decoding_rates(run: seqmix.Run) -> dict[str, int]:
    sources, (targets,) = read_corpus(run.config.data).held_out["valid"]
    decoders: dict[str, Callable[[], object]] = {
        "translate": lambda: run.translate(sources),
        "translate, beam 5": lambda: run.translate(sources, beam=5),
        "n_best, 5 of beam 10": lambda: run.n_best(sources, 5),
        "sample": lambda: run.sample(sources),
        "minimum_bayes_risk, 32 samples": lambda: run.minimum_bayes_risk(sources),
        "log_probs": lambda: run.log_probs(sources, targets),
    }
    return {name: round(len(sources) / warm_seconds(decode)) for name, decode in decoders.items()}


def show(title: str, rates: dict[str, int]) -> None:
    print(*aligned([[title, "sentences/s"], *rates.items()]), "", sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parent", type=Path, help="keep the first epoch's run here, or reuse it")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = (Path(scratch, str(number)) for number in range(100))
        parent = train(given.parent or next(folders), "{objective: {kind: xent}, epochs: 1}")
        show("decoder", decoding_rates(parent))
        start = f"start_from={parent.path}"
        show("objective", {x: training_rate(next(folders), x, start) for x in OBJECTIVES})
        rates = {x: training_rate(next(folders), "xent", f"model={{kind: {x}}}") for x in MODELS}
        show("model, under xent", rates)


if __name__ == "__main__":
    main()
