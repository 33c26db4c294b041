"""`seqmix.fit`: start a run, or take it up where it stopped."""

from importlib.metadata import version
from pathlib import Path

import jax

from seqmix import __version__
from seqmix.config import ConfigLike, as_config
from seqmix.config.models import UserModelConfig
from seqmix.data.features import Scaler
from seqmix.data.tokenizers import Tokenizers
from seqmix.inference import Run, load
from seqmix.store import Manifest, RunFolder
from seqmix.tokens import UNKNOWN
from seqmix.training.describing import describe_config
from seqmix.training.experiment import Experiment
from seqmix.training.loop import Stage
from seqmix.training.progress import Reporter
from seqmix.training.resuming import as_begun, refuse_changes

_LIBRARIES = ("jax", "flax", "optax", "orbax-checkpoint", "sacrebleu", "sentencepiece", "numpy")


def fit(
    config: ConfigLike,
    out: str | Path,
    *,
    progress: bool = True,
    same_optimizer: bool = False,
    same_model: bool = False,
    same_reward: bool = False,
) -> Run:
    """Train every stage of `config` into the folder `out`, and return the best model.

    The same call again resumes, and on a CPU ends with exactly the weights of an unbroken run.
    Changed data or settings are refused, but stages may be added at the end.

    Args:
        config: The path of a YAML file, a dict of the same form, or a `Config`.
        out: A new or empty folder, or one that holds this run.
        progress: Whether to show progress on standard error.
        same_optimizer: Your word that an optimizer whose settings cannot be seen, such as a
            ready-made transformation or a closure, is the one that the run began with. Resuming
            such a run needs it.
        same_model: The same for a model's class.
        same_reward: The same for the functions in rewards and in the validation metric.

    Raises:
        SeqmixError: For a mistake in the config, the data or the folder.
        DivergedError: If training blows up. The best weights stay loadable.
    """
    config, folder, reporter = as_config(config), RunFolder(out), Reporter(progress)
    tokenizers = None
    if folder.is_run():
        config = as_begun(config, folder.manifest().config)
        if folder.has_tokenizers():
            tokenizers = Tokenizers.from_stored(folder.tokenizers())
    experiment = Experiment.prepare(config, tokenizers)
    programs = experiment.programs()
    vouched = {"optimizer": same_optimizer, "model": same_model, "reward": same_reward}
    with folder.claim():
        _describe_run(experiment, folder, [part for part, is_same in vouched.items() if is_same])
        for line in _describe_data(experiment):
            reporter.say(line)
        reporter.say(f"training on {jax.devices()[0].device_kind} in {experiment.config.precision}")
        for index in range(len(folder.results()), len(programs)):
            Stage(experiment, folder, index, programs[index]).train(reporter)
    return load(out, model=config.model.kind if isinstance(config.model, UserModelConfig) else None)


def _describe_run(experiment: Experiment, folder: RunFolder, vouched: list[str]) -> None:
    manifest = Manifest(
        config=describe_config(experiment.config),
        fingerprints=experiment.fingerprints(),
        output_limit=experiment.output_limit._asdict(),
        versions={"seqmix": __version__} | {name: version(name) for name in _LIBRARIES},
    )
    if folder.is_run():
        before = folder.manifest()
        refuse_changes(str(folder.path), before, manifest, vouched)
        manifest.versions = before.versions
    folder.save_manifest(manifest)
    folder.save_tokenizers(experiment.tokenizers.stored())


def _describe_data(experiment: Experiment) -> list[str]:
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
