"""Wall time from Multi30k's files to 35 validation BLEU, greedy, beside JoeyNMT.

    python race_speed.py [--peer-python PYTHON]

Each clock starts with its command, and our compilation cache is empty. JoeyNMT's earlier
validations are taken off its time, and it is stopped once it has had `PATIENCE` times ours.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from joey import Changes, Joey
from timing import SEQMIX, said_when

from seqmix.tables import aligned

GOAL, PATIENCE = 35, 12

_EMBEDDINGS = {"embedding_dim": 256}
_SIDE = {"type": "recurrent", "rnn_type": "lstm", "dropout": 0.1, "embeddings": _EMBEDDINGS}
# From four short tries. Additive attention and large embeddings make most of the difference.
JOEY: Changes = {
    "model": {
        "embed_init_weight": 1.0,
        "encoder": _SIDE | {"hidden_size": 128, "bidirectional": True},
        "decoder": _SIDE | {"hidden_size": 256, "hidden_dropout": 0.1, "attention": "bahdanau"},
    },
    "training": {
        "batch_size": 32,
        "learning_rate": 4e-3,
        "decrease_factor": 0.6,
        "label_smoothing": 0.1,
        "epochs": 20,
        "validation_freq": 453,
        "logging_freq": 453,
    },
}


def finish(log: Iterator[tuple[float, str]], limit: float = 1e9) -> tuple[float, float]:
    """The time of the last validation that was awaited, and the best BLEU until then."""
    when = best = excused = decoding = 0.0
    with closing(log):
        for seconds, line in log:
            if found := re.search(r"Generation took ([\d.]+)", line):
                excused, decoding = excused + decoding, float(found[1])
            if found := re.search(r"(?:valid bleu|\(greedy\): bleu:) +([\d.]+)", line):
                when, best = seconds - excused, max(best, float(found[1]))
                print(f"{when:.0f} s: {found[1]}", file=sys.stderr)
                if best >= GOAL or when > limit:
                    break
    if not when:
        raise RuntimeError(f"It ended without a validation: {line}")
    return when, best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable, help="has joeynmt")
    python, config = parser.parse_args().peer_python, Path(__file__).with_name("race.yaml")
    with tempfile.TemporaryDirectory() as scratch:
        command = *SEQMIX, "train", config, "--out", f"{scratch}/run"
        ours = finish(said_when(*command, JAX_COMPILATION_CACHE_DIR=f"{scratch}/cold"))
        theirs = finish(Joey(python, Path(scratch, "joey"), JOEY).train_aloud(), PATIENCE * ours[0])
    print(*aligned([["", "seconds", "BLEU"], ["seqmix", *ours], ["JoeyNMT", *theirs]]), sep="\n")
    ratio = "over " * (theirs[1] < GOAL) + f"{theirs[0] / ours[0]:.1f}"
    print(f"ratio: {ratio}" if ours[1] >= GOAL else f"seqmix missed {GOAL}, so there is no ratio.")


if __name__ == "__main__":
    main()
