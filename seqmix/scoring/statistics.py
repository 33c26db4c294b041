"""Counts for each sentence, from whose sums a corpus score follows. Resampling works on these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqmix.metrics import Metric, Term, terms, usual_words
from seqmix.scoring.corpus import sacrebleu_scorer
from seqmix.scoring.sentences import sentence_scores
from seqmix.words import Words


@dataclass(frozen=True)
class Formula:
    """From sums of statistics, [trial, statistic], to a corpus score for each trial."""

    forms: Sequence[str]  # one for each term of the metric, whose columns stand side by side
    weights: Sequence[float]

    def __call__(self, totals: np.ndarray) -> np.ndarray:
        functions, widths = zip(*(_FORMS[form] for form in self.forms), strict=True)
        parts = np.split(totals, np.cumsum(widths)[:-1], axis=-1)
        return np.stack([f(x) for f, x in zip(functions, parts, strict=True)], -1) @ self.weights


def sentence_statistics(
    texts: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    metric: Metric,
    tokenize: str,
    words: Words | None,
    sources: Any = None,
) -> tuple[Formula, list[np.ndarray]]:
    """For each text, an array of [sentence, statistic]."""
    splitting = words or usual_words(metric, tokenize)

    def count(term: Term) -> list[Any]:
        if scorer := sacrebleu_scorer(term, tokenize, references):
            # sacrebleu's own tests use this method. It has no public way to the statistics.
            return [scorer._extract_corpus_statistics(text, None) for text in texts]
        scores = (sentence_scores(term, text, references, sources, splitting) for text in texts)
        return [np.c_[x, np.ones(len(x))] for x in scores]

    weights = terms(metric)
    forms = [term if term in ("bleu", "chrf") else "mean" for term in weights]
    by_text = zip(*map(count, weights), strict=True)
    return Formula(forms, list(weights.values())), [np.hstack(x, dtype=float) for x in by_text]


def ngram_precision(totals: np.ndarray) -> np.ndarray:
    """BLEU without its brevity penalty, from its statistics.

    It has sacrebleu's default smoothing: the k-th order without a match gets 2^-k of one.
    """
    matches, ngrams = totals[..., 2:6], totals[..., 6:]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    log_precision = np.log(smoothed / np.maximum(ngrams, 1)).mean(-1)
    return 100 * np.exp(log_precision) * (matches.any(-1) & ngrams.all(-1))


def _bleu(totals: np.ndarray) -> np.ndarray:
    length, reference = totals[..., 0], totals[..., 1]
    return ngram_precision(totals) * np.exp(np.minimum(1 - reference / np.maximum(length, 1), 0))


def _chrf(totals: np.ndarray) -> np.ndarray:
    """Precision and recall are means over the orders that both sides have. Recall weighs double."""
    ours, theirs, matches = (totals[..., start::3] for start in range(3))
    orders = np.maximum(((ours > 0) & (theirs > 0)).sum(-1), 1)
    precision, recall = ((matches / np.maximum(x, 1)).sum(-1) / orders for x in (ours, theirs))
    return 100 * 5 * precision * recall / np.maximum(4 * precision + recall, 1e-300)


def _mean(totals: np.ndarray) -> np.ndarray:
    return 100 * totals[..., 0] / totals[..., 1]


_FORMS = {"bleu": (_bleu, 10), "chrf": (_chrf, 18), "mean": (_mean, 2)}
