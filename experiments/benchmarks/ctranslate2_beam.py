"""Beam search in CTranslate2, with the weights of a seqmix Transformer. Needs ctranslate2.

    python ctranslate2_beam.py RUN SOURCE OUTPUT

It writes its outputs, and prints the seconds of its fastest batch size, warm.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from safetensors.numpy import load_file


def convert(run: Path, out: str) -> None:
    weights = load_file(run / "stages/0/best.safetensors")
    model = json.loads((run / "run.json").read_bytes())["config"]["model"]
    width = model["width"]
    spec = ctranslate2.specs.TransformerSpec.from_config(model["layers"], model["heads"])

    def linear(target: Any, *names: str) -> None:
        target.weight = np.concatenate([weights[f"{name}/kernel"].T for name in names]).copy()
        target.bias = np.concatenate([weights[f"{name}/bias"] for name in names])

    def norm(owner: Any) -> None:
        owner.layer_norm.gamma, owner.layer_norm.beta = np.ones(width, "f"), np.zeros(width, "f")

    angles = np.outer(np.arange(512), 1e4 ** (-np.arange(width // 2) / (width // 2)))
    for side, stack, table in (
        ("encoder", spec.encoder, spec.encoder.embeddings[0]),
        ("decoder", spec.decoder, spec.decoder.embeddings),
    ):
        name = "source" if side == "encoder" else "target"
        table.weight, stack.scale_embeddings = 10 * weights[f"{name}_embedding/embedding"], False
        stack.position_encodings.encodings = np.c_[np.sin(angles), np.cos(angles)].astype("f")
        norm(stack)
        for number, layer in enumerate(stack.layer):
            own, cross = (f"{side}_{number}/{part}" for part in ("own", "cross"))
            linear(layer.self_attention.linear[0], f"{own}/query", f"{own}/key_and_value")
            linear(layer.self_attention.linear[1], f"{own}/combine")
            linear(layer.ffn.linear_0, f"{side}_{number}/widen")
            linear(layer.ffn.linear_1, f"{side}_{number}/narrow")
            norm(layer.self_attention)
            norm(layer.ffn)
            if side == "decoder":
                norm(layer.attention)
                for place, part in enumerate(("query", "key_and_value", "combine")):
                    linear(layer.attention.linear[place], f"{cross}/{part}")
    linear(spec.decoder.projection, "output")

    tokenizers = json.loads((run / "tokenizers.json").read_bytes())
    spec.register_source_vocabulary(["</s>", "<unk>", *tokenizers["source"]["symbols"]])
    spec.register_target_vocabulary(["</s>", "<unk>", *tokenizers["target"]["symbols"]])
    spec.config.decoder_start_token = spec.config.bos_token = "</s>"
    spec.config.add_source_eos = True
    spec.validate()
    spec.optimize()
    spec.save(out)


def main() -> None:
    run, source, output = map(Path, sys.argv[1:])
    lines, seconds = [line.split() for line in source.read_text("utf-8").splitlines()], []
    with tempfile.TemporaryDirectory() as folder:
        convert(run, folder)
        for inter, intra in ((1, os.cpu_count()), (os.cpu_count(), 1)):
            threads = {"inter_threads": inter, "intra_threads": intra}
            translator = ctranslate2.Translator(folder, "auto", compute_type="float32", **threads)
            translator.translate_batch(lines[:64], beam_size=5)
            for size in (16, 64):
                started = time.perf_counter()
                found = translator.translate_batch(
                    lines, beam_size=5, max_batch_size=size, max_decoding_length=80
                )
                seconds.append(time.perf_counter() - started)
    output.write_text("".join(" ".join(x.hypotheses[0]) + "\n" for x in found), "utf-8")
    print(min(seconds))


if __name__ == "__main__":
    main()
