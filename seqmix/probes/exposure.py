"""How much worse a model goes on from its own first tokens than from the reference's."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import numpy as np
from jax import Array

from seqmix.data.parallel import Parallel
from seqmix.data.ragged import Ragged
from seqmix.decoding import likeliest, rollout
from seqmix.errors import SeqmixError, check_whole
from seqmix.inference import Run
from seqmix.inference.batching import in_batches
from seqmix.inference.translator import MAX_TOKENS, Rows
from seqmix.metrics import NAMES, terms
from seqmix.probes.inputs import Data, read_sentences
from seqmix.protocol import Params, bind
from seqmix.scoring import score
from seqmix.scoring.significance import chunks, times_drawn
from seqmix.scoring.statistics import ngram_precision, sentence_statistics
from seqmix.tokens import END, Sequences, Source
from seqmix.words import UNKNOWN_LETTER, UNKNOWN_TEXT, split_words

PREFIXES = (1, 2, 4, 6, 8)
_TRIALS = 2000


class Gap(NamedTuple):
    """The n-gram precision of what follows a prefix, in 0..100."""

    prefix: int  # in tokens
    sentences: int  # whose reference and whose output are both longer than that
    after_gold: float
    after_own: float
    low: float  # of the gap's 95% interval, from resampling the sentences
    high: float

    @property
    def gap(self) -> float:
        return self.after_gold - self.after_own


class Exposure(NamedTuple):
    gaps: list[Gap]
    metric: str
    greedy: float
    beam: float


def exposure_bias(
    run: Run, data: Data = None, prefixes: Sequence[int] = PREFIXES, beam: int = 5
) -> Exposure:
    """Greedy continuations of gold and of own prefixes, and beside them what beam search adds.

    Args:
        data: By default the run's validation data. The first reference gives the gold prefix.
        prefixes: Lengths in tokens. One after which no output has four words is left out.
    """
    for prefix in prefixes:
        check_whole("A prefix", prefix, 1, MAX_TOKENS)
    split, settings = read_sentences(run, data, "valid"), run.config.evaluation
    # A run folder's own code is never run.
    metric = settings.metric if set(terms(settings.metric)) <= set(NAMES) else "bleu"
    greedy, searched = (
        score(outputs, split.references, metric, settings.tokenize, settings.words)
        for outputs in (run.translate(split.sources, width, settings.alpha) for width in (1, beam))
    )
    first = [next(filter(str.strip, lines), "") for lines in zip(*split.references, strict=True)]
    gold = run.tokenizers.target.rows(first)
    rows = run.tokenizers.source_rows(split.sources, "data.source")
    own = _continue(run, rows, gold, 0)

    gaps: list[Gap] = []
    for prefix in sorted(set(prefixes)):
        kept = np.flatnonzero(np.minimum(gold.lengths - 1, [*map(len, own)]) > prefix)
        if len(kept):
            outputs = [[x[i] for i in kept] for x in (_continue(run, rows, gold, prefix), own)]
            gaps += filter(None, [_gap(run, split.select(kept), prefix, outputs)])
    if not gaps:
        raise SeqmixError("No sentence goes on for four words after these prefixes.")
    return Exposure(gaps, greedy.metric, greedy.score, searched.score)


@partial(jax.jit, static_argnames="module")
def _follow(
    module: nn.Module, params: Params, source: Source, limits: Array, gold: Array, given: Array
) -> Sequences:
    model = bind(module, params)
    return rollout(model, model.encode(source, None), likeliest, limits, gold, given).tokens


def _continue(run: Run, rows: Rows, gold: Ragged, prefix: int) -> list[list[int]]:
    """Each source's greedy tokens after that many gold ones, with those but without END."""

    def follow(indices: np.ndarray, width: int) -> Sequences:
        source = rows.pad(indices, width)
        ids = gold.pad(indices, int(run.limit(source.width))).ids
        given = np.indices(ids.shape)[1] < prefix
        return _follow(run.module, run.params, source, run.limit(source.lengths), ids, given)

    found = in_batches(rows.lengths, 1, follow)
    return [[token for token in ids[:length].tolist() if token != END] for ids, length in found]


def _gap(run: Run, split: Parallel, prefix: int, outputs: list[list[list[int]]]) -> Gap | None:
    def spaced(words: list[str]) -> str:
        return " ".join(words).replace(UNKNOWN_LETTER, UNKNOWN_TEXT)

    def words_of(tokens: list[int]) -> list[str]:
        return split_words(run.tokenizers.target.decode(tokens, UNKNOWN_LETTER), run.words)

    # A word that the prefix has begun belongs to the prefix.
    texts = [[spaced(words_of(x)[len(words_of(x[:prefix])) :]) for x in its] for its in outputs]
    if not all(any(len(text.split()) >= 4 for text in its) for its in texts):
        return None  # without 4-grams the precision is 0, however right the words are
    references = [[spaced(split_words(x, run.words)) for x in its] for its in split.references]
    _, (gold, own) = sentence_statistics(texts, references, "bleu", "none", None)

    rng, sentences = np.random.default_rng(0), len(gold)
    draws = (times_drawn(sentences, rng, trials) for trials in chunks(_TRIALS, sentences))
    gaps = np.concatenate([ngram_precision(x @ gold) - ngram_precision(x @ own) for x in draws])
    figures = *ngram_precision(np.stack([gold, own]).sum(1)), *np.percentile(gaps, [2.5, 97.5])
    return Gap(prefix, sentences, *map(float, figures))
