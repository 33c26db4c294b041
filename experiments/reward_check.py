"""How far the device's rewards lie from sacrebleu and rouge-score, on real systems' outputs.

    python reward_check.py OUTPUTS

OUTPUTS translates the validation set of raw Multi30k. The other files are found under SEQMIX_DATA.
Each output goes to the device as subwords, as a sample would.
"""

import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
from rapidfuzz.distance import Levenshtein
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU

from seqmix.data.datasets import locate
from seqmix.data.lines import read_aligned
from seqmix.data.subwords import learn_subwords, usual_size
from seqmix.data.tokenizer import word_rows
from seqmix.metrics import ON_DEVICE
from seqmix.rewards import WeightedSum, spell_words
from seqmix.tables import aligned
from seqmix.words import Words, split_words

sentence_bleu = partial(BLEU, smooth_method="add-k", effective_order=True)


def on_device(
    outputs: list[str], references: list[list[str]], words: Words
) -> dict[str, np.ndarray]:
    tokenizer = learn_subwords(outputs, usual_size(outputs))
    tokens, spelling = tokenizer.rows(outputs), tokenizer.spelling(words)
    hashes = word_rows((line for lines in zip(*references, strict=True) for line in lines), words)
    places = np.arange(len(hashes.lengths)).reshape(len(outputs), -1)

    @jax.jit
    def rewards(*batch: object) -> dict[str, jax.Array]:
        return {
            x: WeightedSum({x: 1})(spell_words(batch[0], spelling), batch[1]) for x in ON_DEVICE
        }

    batch = tokens.pad(np.arange(len(outputs)), tokens.lengths.max())
    return jax.device_get(rewards(batch, hashes.pad(places, hashes.lengths.max())))


def by_peers(
    outputs: list[str], references: list[list[str]], words: Words
) -> dict[str, np.ndarray]:
    kinds = [f"rouge{order}" for order in "1234L"]
    rouge = RougeScorer(kinds, tokenizer=SimpleNamespace(tokenize=str.split))
    bleu, rows = sentence_bleu(tokenize="none"), []
    for lines in zip(outputs, *references, strict=True):
        output, *wanted = (" ".join(split_words(line, words)) for line in lines)
        each = [rouge.score(line, output) for line in wanted]
        rows.append(
            {
                "bleu": bleu.sentence_score(output, wanted).score / 100,
                "edit": max(
                    Levenshtein.normalized_similarity(output.split(), x.split()) for x in wanted
                ),
                **{kind: max(x[kind].fmeasure for x in each) for kind in kinds},
                **{f"{kind}_recall": max(x[kind].recall for x in each) for kind in kinds},
            }
        )
    return {name: np.array([row[name] for row in rows]) for name in ON_DEVICE}


def main() -> None:
    def data(*names: str) -> list[Path]:
        return [locate(f"dataset:{name}") for name in names]

    multi30k = Path(sys.argv[1])
    five = data(*(f"multi30k/references/val.{n}.en" for n in range(1, 6)))
    cases: dict[str, tuple[list[Path], Words]] = {
        "TED": (data("scores/ted/ted.sys1.eng", "scores/ted/ted.ref.eng"), "spaces"),
        "TED, untokenised": (
            data("scores/ted/ted.sys2.detok.eng", "scores/ted/ted.ref.detok.eng"),
            "punctuation",
        ),
        "WMT17": (data("scores/wmt17/uedin-nmt.de", "scores/wmt17/ref.de"), "spaces"),
        "Headlines": (
            data("scores/headlines/sum.sys1.eng", "scores/headlines/sum.ref.eng"),
            "alphanumeric",
        ),
        "Multi30k, five references": ([multi30k, *five], "punctuation"),
    }
    rows: list[list[object]] = [["", "lines", "words", "largest difference"]]
    for name, (files, words) in cases.items():
        outputs, *references = read_aligned(*files)
        ours, theirs = on_device(outputs, references, words), by_peers(outputs, references, words)
        worst = max(abs(ours[reward] - theirs[reward]).max() for reward in ON_DEVICE)
        rows.append([name, len(outputs), words, f"{worst:.1e}"])
    print(*aligned(rows), "", "The reward against 13a sentence BLEU on raw Multi30k:", sep="\n")

    outputs, references = read_aligned(multi30k, *data("multi30k/raw/val.en"))
    bleu, pairs = sentence_bleu(tokenize="13a"), zip(outputs, references, strict=True)
    usual = np.array([bleu.sentence_score(y, [x]).score / 100 for y, x in pairs])
    rows = [["words", "equal %", "mean gap", "largest gap", "correlation"]]
    for words in ("punctuation", "spaces"):
        ours = on_device(outputs, [references], words)["bleu"]
        gaps = abs(ours - usual)
        figures = gaps.mean(), gaps.max(), np.corrcoef(ours, usual)[0, 1]
        rows.append([words, 100 * (gaps < 1e-5).mean(), *(f"{x:.5f}" for x in figures)])
    print(*aligned(rows), sep="\n")


if __name__ == "__main__":
    main()
