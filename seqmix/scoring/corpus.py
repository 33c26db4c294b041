"""One score for a whole set of outputs, with the signature that makes it comparable."""

from collections.abc import Sequence
from typing import NamedTuple

from sacrebleu.metrics import BLEU, CHRF

from seqmix.errors import SeqmixError


class Score(NamedTuple):
    metric: str
    score: float  # 0..100
    signature: str


def share_with_four_tokens(references: Sequence[str], tokenize: str) -> float:
    """Corpus BLEU needs 4-grams, which only these references have."""
    split = BLEU(tokenize=tokenize).tokenizer
    return sum(len(split(line).split()) >= 4 for line in references) / len(references)


def score(
    outputs: Sequence[str],
    references: Sequence[Sequence[str]],
    metric: str = "bleu",
    tokenize: str = "13a",
) -> Score:
    """Score `outputs` against one or more sets of references, each with a line for each output."""
    # sacrebleu zips whatever it is given, so a wrong shape would get a plausible score.
    sets = (outputs, *references)
    if len(sets) < 2 or any(isinstance(s, str) or len(s) != len(outputs) or not s for s in sets):
        raise SeqmixError(
            "Give a list of outputs, and a list of reference sets that are each as long as it."
        )
    if metric not in ("bleu", "chrf"):
        raise SeqmixError(f"There is no metric '{metric}'. Choose bleu or chrf.")
    scorer = BLEU(tokenize=tokenize, force=True) if metric == "bleu" else CHRF()
    return Score(
        metric, scorer.corpus_score(outputs, references).score, str(scorer.get_signature())
    )
