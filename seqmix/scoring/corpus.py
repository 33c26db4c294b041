"""One score for a whole set of outputs, with the signature that makes it comparable."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sacrebleu.metrics import BLEU, CHRF

from seqmix.errors import SeqmixError
from seqmix.metrics import NAMES, Metric, Term, name_of, terms, usual_words
from seqmix.scoring.sentences import sentence_scores
from seqmix.words import Words


class Score(NamedTuple):
    metric: str
    score: float  # 100 times a reward's scale
    signature: str


def share_with_four_tokens(references: Sequence[str], tokenize: str) -> float:
    """Corpus BLEU needs 4-grams, which only these references have."""
    split = BLEU(tokenize=tokenize).tokenizer
    return sum(len(split(line).split()) >= 4 for line in references) / max(len(references), 1)


def score(
    outputs: Sequence[str],
    references: Sequence[Sequence[str]],
    metric: Metric = "bleu",
    tokenize: str = "13a",
    words: Words | None = None,
    sources: Any = None,
) -> Score:
    """Score `outputs` against one or more sets of references, each with a line for each output.

    BLEU and chrF are sacrebleu's corpus scores. Every other metric is a mean over the sentences.
    """
    check_sets(outputs, references)
    signed = signature(references, metric, tokenize, words)

    def measure(term: Term) -> float:
        if scorer := sacrebleu_scorer(term, tokenize, references):
            return scorer.corpus_score(outputs, None).score
        splitting = words or usual_words(metric, tokenize)
        return 100 * float(sentence_scores(term, outputs, references, sources, splitting).mean())

    total = sum(weight * measure(term) for term, weight in terms(metric).items())
    return Score(name_of(metric), total, signed)


def check_sets(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> None:
    """sacrebleu zips whatever it is given, so a wrong shape would get a plausible score."""
    sets = (outputs, *references)
    if len(sets) < 2 or any(isinstance(s, str) or len(s) != len(outputs) or not s for s in sets):
        raise SeqmixError(
            "Give a list of outputs, and a list of reference sets that are each as long as it."
        )


def signature(
    references: Sequence[Sequence[str]], metric: Metric, tokenize: str, words: Words | None
) -> str:
    """How the metric is computed. An unknown one is refused."""

    def sign(term: Term) -> str:
        if scorer := sacrebleu_scorer(term, tokenize, references):
            return str(scorer.get_signature())
        if not callable(term) and term not in NAMES:
            raise SeqmixError(f"There is no metric '{term}'. Choose from: {', '.join(NAMES)}.")
        splitting = words or usual_words(metric, tokenize)
        method = f"function:{name_of(term)}" if callable(term) else f"words:{splitting}"
        return f"nrefs:{sum(map(any, references))}|{method}"

    return " + ".join(map(sign, terms(metric)))


def sacrebleu_scorer(
    term: Term, tokenize: str, references: Sequence[Sequence[str]]
) -> BLEU | CHRF | None:
    """None for a metric that is a mean over sentences."""
    if term not in ("bleu", "chrf"):
        return None
    return _scorer(term, tokenize, tuple(map(tuple, references)))


@lru_cache(maxsize=4)  # each validation has the same references, whose n-grams the scorer keeps
def _scorer(term: Term, tokenize: str, references: Sequence[Sequence[str]]) -> BLEU | CHRF:
    if term == "bleu":
        return BLEU(tokenize=tokenize, force=True, references=_without_blanks(references))
    return CHRF(references=_without_blanks(references))


def _without_blanks(references: Sequence[Sequence[str]]) -> list[Sequence[str | None]]:
    """sacrebleu would take a blank for a reference of length 0, and waive the brevity penalty."""
    rows = [
        [line if line.strip() else None for line in lines] if "".join(lines).strip() else lines
        for lines in zip(*references, strict=True)
    ]
    return list(zip(*rows, strict=True))
