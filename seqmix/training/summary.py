"""What training says about its data before it starts."""

from typing import Any

from seqmix.data.corpus import Corpus
from seqmix.data.features import Scaler
from seqmix.data.ragged import Ragged
from seqmix.data.tokenizer import Tokenizer
from seqmix.tokens import UNKNOWN
from seqmix.training.experiment import Experiment


def describe_data(experiment: Experiment) -> list[str]:
    corpus, examples, data = experiment.corpus, experiment.batcher.examples, experiment.config.data
    dropped = {
        "with an empty side": corpus.empty,
        f"longer than data.max_length, {data.max_length} tokens": corpus.too_long
        + examples.too_long,
    }
    lines = [f"dropped {n:,} training pairs {why}" for why, n in dropped.items() if n]
    lines.append(
        f"{len(examples):,} training pairs in {experiment.batcher.batches_per_epoch:,} batches, "
        f"{len(corpus.held_out['valid'].sources):,} validation pairs"
        + " (held out from training)"
        * (data.valid is None)
    )
    valid = corpus.held_out["valid"]
    texts = {
        "source": (examples.sources, valid.sources),
        "target": (examples.targets, valid.targets),
    }
    for side, tokenizer in experiment.tokenizers._asdict().items():
        lines.append(f"{side}: {_describe_side(tokenizer, *texts[side])}")
    return lines + _overlaps(corpus)


def _describe_side(tokenizer: Tokenizer | Scaler, train: Any, valid: Any) -> str:
    if isinstance(tokenizer, Scaler):
        return f"features of shape {tokenizer.shape}"

    def unknown(rows: Ragged) -> float:
        return (rows.values == UNKNOWN).sum() / max((rows.lengths - 1).sum(), 1)

    return (
        f"{len(tokenizer):,} {tokenizer.kind} symbols; unknown are {unknown(train):.1%} of "
        f"training tokens and {unknown(tokenizer.rows(valid)):.1%} of validation's"
    )


def _overlaps(corpus: Corpus) -> list[str]:
    held_out = {name: list(split.source_keys()) for name, split in corpus.held_out.items()}
    seen = set().union(*held_out.values()).intersection(corpus.train.source_keys())
    return [
        f"warning: data.train also has {count:,} of the {len(its):,} sources of data.{name}"
        for name, its in held_out.items()
        if (count := sum(key in seen for key in its))
    ]
