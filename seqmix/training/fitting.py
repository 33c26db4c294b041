"""`seqmix.fit`: start a run, or take it up where it stopped."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import jax

from seqmix import __version__
from seqmix.config import ConfigLike, as_config
from seqmix.config.difference import differences
from seqmix.errors import SeqmixError
from seqmix.inference import Run, load
from seqmix.store import Manifest, RunFolder
from seqmix.tokens import UNKNOWN
from seqmix.training.experiment import Experiment
from seqmix.training.factories import OPAQUE, describe_code
from seqmix.training.loop import Stage
from seqmix.training.progress import Reporter

_LIBRARIES = ("jax", "flax", "optax", "orbax-checkpoint", "sacrebleu", "numpy")


def fit(
    config: ConfigLike, out: str | Path, *, progress: bool = True, same_optimizer: bool = False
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

    Raises:
        SeqmixError: For a mistake in the config, the data or the folder.
        DivergedError: If training blows up. The best weights stay loadable.
    """
    config, folder, reporter = as_config(config), RunFolder(out), Reporter(progress)
    if config.precision == "auto" and folder.is_run():  # it may have begun on another machine
        config = config.model_copy(update={"precision": folder.manifest().config.precision})
    experiment = Experiment.prepare(config)
    programs = experiment.programs()
    with folder.claim():
        _describe_run(experiment, folder, same_optimizer)
        for line in _describe_data(experiment):
            reporter.say(line)
        reporter.say(f"training on {jax.devices()[0].device_kind} in {experiment.config.precision}")
        for index in range(len(folder.results()), len(programs)):
            Stage(experiment, folder, index, programs[index]).train(reporter)
    return load(out)


def _describe_run(experiment: Experiment, folder: RunFolder, same_optimizer: bool) -> None:
    manifest = Manifest(
        config=describe_code(experiment.config),
        fingerprints=experiment.fingerprints(),
        output_limit=experiment.translator.limit._asdict(),
        versions={"seqmix": __version__} | {name: version(name) for name in _LIBRARIES},
    )
    if folder.is_run():
        _refuse_changes(folder, manifest)
        if not same_optimizer and OPAQUE in str(folder.manifest().config.stages):
            raise SeqmixError(
                f"{folder.path} holds a run whose optimizer is a Python object with settings that "
                "seqmix cannot see. If it is unchanged, pass same_optimizer=True to resume."
            )
        manifest.versions = folder.manifest().versions
    folder.save_manifest(manifest)
    tokenizers = experiment.translator.tokenizers._asdict()
    folder.save_tokenizers({side: asdict(tokenizer) for side, tokenizer in tokenizers.items()})


def _refuse_changes(folder: RunFolder, now: Manifest) -> None:
    before = folder.manifest()
    changes = [
        f"{key}: the content differs"
        for key in before.fingerprints | now.fingerprints
        if before.fingerprints.get(key) != now.fingerprints.get(key)
    ]
    if changes := changes + differences(before.config, now.config):
        raise SeqmixError(
            "\n  ".join([f"{folder.path} holds a run with other settings:", *changes])
            + "\nTrain into a new folder. To begin from this run's weights, set `start_from`."
        )


def _describe_data(experiment: Experiment) -> list[str]:
    corpus, batcher = experiment.corpus, experiment.batcher
    held_out = " (held out from training)" if experiment.config.data.valid is None else ""
    lines = [f"dropped {n:,} training pairs {why}" for why, n in corpus.dropped.items() if n]
    lines.append(
        f"{len(corpus.train.sources):,} training pairs in {batcher.batches_per_epoch:,} batches, "
        f"{len(corpus.held_out['valid'].sources):,} validation pairs{held_out}"
    )
    for side, tokenizer in experiment.translator.tokenizers._asdict().items():
        unknown = (getattr(batcher.examples, side).values == UNKNOWN).mean()
        lines.append(f"{side}: {len(tokenizer):,} symbols, {unknown:.1%} of tokens unknown")
    return lines
