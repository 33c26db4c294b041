"""How time and memory grow with the job. Each row changes one thing in the reference workload.

    python size_speed.py [NAME ...]

Each is a `seqmix train` command of a few updates, so its samples come from a barely trained model.
"""

import re
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from timing import REFERENCE, pace, run_seqmix

from seqmix.data.datasets import locate
from seqmix.store import RunFolder
from seqmix.tables import aligned

UPDATES = ["updates_per_call=10"] + [
    f"stages.{stage}.{key}" for stage in (0, 1) for key in ("epochs=null", "steps=30")
]
SUBWORDS = "data.tokenizer={kind: sentencepiece}"


def corpus(name: str, source: str, target: str, _: Path) -> list[str]:
    def split(stem: str) -> str:
        files = (f'"dataset:{name}/{stem}.{side}"' for side in (source, target))
        return "data.{}={{source: {}, target: {}}}".format(stem, *files)

    return [split("train"), split("valid"), SUBWORDS]


def made_up(pairs: int, words: int, length: int, scratch: Path) -> list[str]:
    """Words of Zipf's law, in lines of between a half and one and a half times `length`."""
    rng, chances = np.random.default_rng(0), 1 / np.arange(20, words + 20)
    spellings = rng.permutation([*map("".join, product(ascii_lowercase, repeat=4))])[:words]
    overrides = [f"data.max_length={4 * length}"]
    for split, count in (("train", pairs), ("valid", 64)):
        ends = rng.integers(length // 2, length * 3 // 2, count).cumsum()
        for side in ("source", "target"):
            text = rng.choice(spellings.astype(object), ends[-1], p=chances / chances.sum())
            with (path := scratch / f"{split}.{side}").open("w") as file:
                file.writelines(" ".join(line) + "\n" for line in np.split(text, ends[:-1]))
            overrides.append(f"data.{split}.{side}={path}")
    return overrides


CASES: dict[str, Callable[[Path], list[str]]] = {
    "reference": lambda _: [],
    "batch 8": lambda _: ["batch_size=8"],
    "batch 512": lambda _: ["batch_size=512"],
    "width 64": lambda _: ["model.width=64"],
    "width 512": lambda _: ["model.width=512"],
    "32,000 words": partial(made_up, 100_000, 32_000, 13),
    "200 tokens": partial(made_up, 4_000, 6_000, 200),
    "Tatoeba": partial(corpus, "tatoeba", "de", "en"),
    "Reuters": partial(corpus, "reuters", "src", "tgt"),
    "1M pairs": partial(made_up, 1_000_000, 6_000, 13),
    "1M pairs, subwords": lambda scratch: [*made_up(1_000_000, 6_000, 13, scratch), SUBWORDS],
}


def overrides_for(name: str, scratch: Path) -> list[str]:
    return CASES[name](scratch)


def training(name: str, scratch: Path) -> list[object]:
    with ProcessPoolExecutor(1) as apart:  # a command's peak memory starts from its parent's
        out, overrides = scratch / name, apart.submit(overrides_for, name, scratch).result()
    train = "train", REFERENCE, "--out", out, *UPDATES, *overrides
    done = run_seqmix(*train, JAX_ENABLE_COMPILATION_CACHE="false")
    log = RunFolder(out).metrics.read()
    compiling = sum(map(float, re.findall(r"compiled in ([\d.]+) s", done.output)))
    rates = [round(pace(log, stage)) for stage in (0, 1)]
    waits = [round(x) for x in (done.seconds - log[-1]["seconds"], compiling)]
    return [name, *rates, *waits, done.gigabytes]


def translating(run: Path, copies: int, scratch: Path) -> list[object]:
    text = locate("dataset:multi30k/tok/train.de").read_bytes() * copies
    (path := scratch / "input").write_bytes(text)
    done = run_seqmix("translate", run, stdin=path, JAX_ENABLE_COMPILATION_CACHE="false")
    return [text.count(b"\n"), round(done.seconds), done.gigabytes]


def main() -> None:
    names = sys.argv[1:] or list(CASES)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        title = ["", "xent/s", "reinforce/s", "outside the stages, s", "compiling, s", "peak GB"]
        print(*aligned([title, *(training(name, scratch) for name in names)]), "", sep="\n")
        if "width 64" in names:
            rows = [translating(scratch / "width 64", copies, scratch) for copies in (1, 4)]
            print(*aligned([["translate: lines", "seconds", "peak GB"], *rows]), sep="\n")


if __name__ == "__main__":
    main()
