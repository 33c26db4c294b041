"""Sentences a second of `seqmix train` on the reference workload, beside the PyTorch baseline.

    python training_speed.py [--torch-python PYTHON]

Each program runs alone in a process of its own. Both use the GPU if JAX finds one.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from timing import REFERENCE, pace, run, run_seqmix

from seqmix.data.datasets import locate
from seqmix.store import RunFolder
from seqmix.tables import aligned

HERE = Path(__file__).parent
OBJECTIVES = ("xent", "reinforce")


def time_seqmix() -> tuple[str, dict[str, float]]:
    """The device, and figures from the run's own log. Its rates include the input pipeline."""
    with tempfile.TemporaryDirectory() as scratch:
        train = ("train", REFERENCE, "--out", f"{scratch}/run")
        done = run_seqmix(*train, JAX_COMPILATION_CACHE_DIR=f"{scratch}/cold")
        log = [r for r in RunFolder(f"{scratch}/run").metrics.read() if r["kind"] == "train"]
    compiling = sum(map(float, re.findall(r"compiled in ([\d.]+) s", done.output)))
    figures = {"compile": compiling, "memory": done.gigabytes}
    for stage, name in enumerate(OBJECTIVES):
        calls = [record for record in log if record["stage"] == stage]
        sentences = sum(r["sentences"] for r in calls)
        figures[name] = pace(log, stage)
        figures[f"{name}_steps"] = (
            sum(r["decoder_steps"] * r["sentences"] for r in calls) / sentences
        )
    return re.search(r"training on (.*)", done.output)[1], figures


def time_pytorch(python: str, device: str, *options: str) -> dict[str, float]:
    folder = locate("dataset:multi30k/tok/train.de").parent
    done = run(python, HERE / "torch_mixer.py", folder, "--device", device, *options)
    figures = json.loads(re.search(r"^\{.*\}$", done.output, re.MULTILINE)[0])
    if "reinforce" in figures:
        way = max(("reinforce_one_pass", "reinforce_two_pass"), key=figures.get)
        figures["reinforce_steps"] = figures[f"{way}_steps"]
    return figures | {"compile": 0.0, "memory": done.gigabytes}


def why_not_bfloat16(python: str, device: str) -> str | None:
    """Where a processor lacks it, it fails, or takes an hour to show that it loses."""
    try:
        rate = time_pytorch(python, device, "--probe", "--bf16")["xent"]
    except RuntimeError as error:
        return f"It does not run here: {str(error).splitlines()[-1]}"
    plain = time_pytorch(python, device, "--probe")["xent"]
    return f"In a probe it made {rate}/s to float32's {plain}/s." if rate < plain / 2 else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", default=sys.executable, help="has torch and sacrebleu")
    python = parser.parse_args().torch_python

    hardware, ours = time_seqmix()
    device = "cpu" if hardware.startswith("cpu") else "cuda"
    peers = {"PyTorch float32": time_pytorch(python, device)}
    if not (excuse := why_not_bfloat16(python, device)):
        peers["PyTorch bfloat16"] = time_pytorch(python, device, "--bf16")

    keys = [*OBJECTIVES, *(f"{name}_steps" for name in OBJECTIVES), "compile", "memory"]
    rows = [["", "xent/s", "reinforce/s", "xent steps", "reinforce steps", "compile s", "peak GB"]]
    rows += [[name, *map(figures.get, keys)] for name, figures in {"seqmix": ours, **peers}.items()]
    print(f"Sentences a second, and decoder steps a batch; {hardware}, {os.cpu_count()} cores")
    print(*aligned(rows), sep="\n")
    if excuse:
        print(f"PyTorch in bfloat16 is left out. {excuse}")
    for name in OBJECTIVES:
        ratio = ours[name] / max(peer[name] for peer in peers.values())
        print(f"{name}: {ratio:.2f} times the faster PyTorch")


if __name__ == "__main__":
    main()
