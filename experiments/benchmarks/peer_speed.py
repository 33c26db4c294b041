"""Training and decoding beside JoeyNMT and CTranslate2, on Multi30k.

    python peer_speed.py [--peer-python PYTHON]

Each toolkit decodes the validation sources with its own LSTM after one epoch. CTranslate2 gets our
Transformer's weights. JoeyNMT's Transformer is timed on a random tenth of an epoch.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from joey import TRANSFORMER, Figure, Joey
from timing import REFERENCE, pace, run, warm_seconds

import seqmix
from seqmix.config import read_config
from seqmix.data.datasets import locate
from seqmix.data.lines import read_lines
from seqmix.tables import aligned

HERE = Path(__file__).parent


def train(out: Path, *overrides: str) -> seqmix.Run:
    stage = "stages=[{objective: {kind: xent, label_smoothing: 0}, epochs: 1, validate_every: 999}]"
    config = read_config(REFERENCE, [stage, "data.tokenizer.write_unknown=true", *overrides])
    return seqmix.fit(config, out, progress=False)


def translate(model: seqmix.Run, lines: list[str], beam: int) -> Figure:
    outputs: list[list[str]] = []
    seconds = warm_seconds(lambda: outputs.append(model.translate(lines, beam)))
    return len(lines) / seconds, outputs[-1]


def row(name: str, ours: Figure, theirs: Figure) -> list[object]:
    words = [len(" ".join(x).split()) / len(x) if x else "" for _, x in (ours, theirs)]
    return [name, round(ours[0]), round(theirs[0]), ours[0] / theirs[0], *words]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable, help="has joeynmt and ctranslate2")
    python, source = parser.parse_args().peer_python, locate("dataset:multi30k/tok/val.de")
    rows: list[list[object]] = [
        ["sentences/s", "seqmix", "peer", "ratio", "our words", "its words"]
    ]
    lines = read_lines(source)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        ours, joey = train(scratch / "lstm"), Joey(python, scratch / "joey")
        rows.append(row("lstm training; JoeyNMT", (pace(ours.metrics), []), joey.train()))
        for beam in (1, 5):
            figures = translate(ours, lines, beam), joey.translate(beam)
            rows.append(row(f"lstm, beam {beam}; JoeyNMT", *figures))

        ours = train(scratch / "transformer", "model={kind: transformer}")
        theirs = Joey(python, scratch / "joey transformer", TRANSFORMER).train()
        rows.append(row("transformer training; JoeyNMT", (pace(ours.metrics), []), theirs))
        said = run(python, HERE / "ctranslate2_beam.py", ours.path, source, scratch / "outputs")
        theirs = len(lines) / float(said.output.split()[-1]), read_lines(scratch / "outputs")
        rows.append(row("transformer, beam 5; CTranslate2", translate(ours, lines, 5), theirs))
    print(*aligned(rows), sep="\n")


if __name__ == "__main__":
    main()
