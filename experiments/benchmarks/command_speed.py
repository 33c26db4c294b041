"""Scoring beside sacrebleu, and how long the commands keep a user waiting."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import jax
import numpy as np
from sacrebleu.metrics import BLEU
from timing import REFERENCE, SEQMIX, run, run_seqmix, said_when, warm_seconds

from seqmix.data.datasets import locate
from seqmix.data.lines import read_lines
from seqmix.data.tokenizer import word_rows
from seqmix.rewards import sentence_bleu
from seqmix.tables import aligned

PAIRS = 4096


def garbled(lines: list[str], share: float) -> list[str]:
    rng = np.random.default_rng(0)
    return [" ".join(x for x in line.split() if rng.random() > share) for line in lines]


def reward_seconds() -> list[float]:
    """Ours from the arrays that training has, and sacrebleu's from text."""
    references = read_lines(locate("dataset:multi30k/tok/train.en"))[:PAIRS]
    outputs = garbled(references, 0.2)
    rows = [word_rows(lines, "spaces") for lines in (outputs, references)]
    arrays, ours = [x.pad(np.arange(PAIRS), x.lengths.max()) for x in rows], jax.jit(sentence_bleu)
    bleu = BLEU(tokenize="none", smooth_method="add-k", effective_order=True)

    def theirs() -> list[float]:
        return [bleu.sentence_score(y, [r]).score for y, r in zip(outputs, references, strict=True)]

    np.testing.assert_allclose(100 * ours(*arrays), theirs(), atol=1e-3)
    return [warm_seconds(lambda: ours(*arrays).block_until_ready(), 9), warm_seconds(theirs, 9)]


def compare_seconds(scratch: Path) -> list[float]:
    reference, systems = locate("dataset:multi30k/tok/test2016.en"), [scratch / "a", scratch / "b"]
    for path, share in zip(systems, (0.2, 0.21), strict=True):
        path.write_text("\n".join(garbled(read_lines(reference), share)) + "\n", "utf-8")
    ours = run_seqmix("compare", *systems, "--ref", reference)
    test = ("--paired-ar", "--paired-ar-n", 10_000, "--format", "text")
    return [
        ours.seconds,
        run(sys.executable, "-m", "sacrebleu", reference, "-i", *systems, *test).seconds,
    ]


def seconds_to_first_update(out: Path) -> float:
    with closing(said_when(*SEQMIX, "train", REFERENCE, "--out", out)) as log:
        return next(seconds for seconds, line in log if "compiled in" in line)


def waits(scratch: Path) -> list[list[object]]:
    """Each is the second of two tries, so the compilation cache is warm."""
    first_update = [seconds_to_first_update(scratch / name) for name in ("cold", "warm")][1]
    run_seqmix(
        "train",
        REFERENCE,
        "stages=[{objective: {kind: xent}, steps: 100}]",
        "--out",
        scratch / "run",
    )
    (line := scratch / "line").write_text("ein hund läuft über eine wiese .\n", "utf-8")
    sentence = [run_seqmix("translate", scratch / "run", stdin=line).seconds for _ in range(2)][1]
    return [
        ["seqmix --help", run_seqmix("--help").seconds],
        ["seqmix train, to its first update", first_update],
        ["seqmix translate, one sentence", sentence],
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print(*aligned([["", "seconds"], *waits(Path(scratch))]), "", sep="\n")
        figures = {
            "compare, 10,000 trials": compare_seconds(Path(scratch)),
            f"sentence BLEU, {PAIRS:,} pairs": reward_seconds(),
        }
    rows = [
        [name, 1000 * ours, 1000 * theirs, theirs / ours]
        for name, (ours, theirs) in figures.items()
    ]
    print(*aligned([["", "seqmix, ms", "sacrebleu, ms", "ratio"], *rows]), sep="\n")


if __name__ == "__main__":
    main()
