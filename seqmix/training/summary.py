"""What training says about its data before it starts."""

from seqmix.data.features import Scaler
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
    for side, tokenizer in experiment.tokenizers._asdict().items():
        if isinstance(tokenizer, Scaler):
            lines.append(f"{side}: features of shape {tokenizer.shape}")
            continue
        unknown = (getattr(examples, f"{side}s").values == UNKNOWN).mean()
        lines.append(
            f"{side}: {len(tokenizer):,} {tokenizer.kind} symbols, {unknown:.1%} of tokens unknown"
        )
    return lines
