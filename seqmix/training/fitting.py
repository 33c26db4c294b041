"""`seqmix.fit`: start a run, or take it up where it stopped."""

from pathlib import Path

from seqmix.config import ConfigLike, as_config
from seqmix.config.models import UserModelConfig
from seqmix.errors import DivergedError
from seqmix.inference import Run, load
from seqmix.store import RunFolder
from seqmix.training import hosts
from seqmix.training.hardware import describe_devices, lone_layout, start_hardware
from seqmix.training.loop import train_together
from seqmix.training.member import Member, claiming, vouched_parts
from seqmix.training.progress import Callback, Reporter
from seqmix.training.shelf import Shelf
from seqmix.training.signals import Pause, until_done
from seqmix.training.stage import Stage
from seqmix.training.summary import describe_data


def fit(
    config: ConfigLike,
    out: str | Path,
    *,
    progress: bool = True,
    callback: Callback | None = None,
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
        callback: Gets the folder and each line of its log as that is written, for a tracker.
        same_optimizer: Your word that an optimizer whose settings cannot be seen, such as a
            ready-made transformation or a closure, is the one that the run began with. Resuming
            such a run needs it.
        same_model: The same for a model's class.
        same_reward: The same for the functions in rewards and in the validation metric.

    Raises:
        SeqmixError: For a mistake in the config, the data or the folder.
        DivergedError: If training blows up. The best weights stay loadable.
    """
    config, folder = as_config(config), RunFolder(out)
    start_hardware(config.hardware)
    layout, reporter = lone_layout(config.hardware), Reporter(progress, callback)
    vouched = vouched_parts(same_optimizer, same_model, same_reward)
    hosts.lead(folder.check_free)  # before the data is read
    member = Member.prepare(config, folder, vouched, Shelf())

    def train(pause: Pause) -> None:
        for index in range(hosts.lead(lambda: len(folder.results())), len(member.programs)):
            train_together([stage := Stage(member, index, reporter)], layout, reporter, pause)
            if stage.has_diverged:
                raise DivergedError(hosts.lead(lambda: _explain_divergence(folder)))

    with claiming(lambda: [folder.claim()]):
        hosts.lead(member.register)
        for line in describe_data(member.experiment):
            reporter.say(line)
        precision = member.experiment.config.precision
        reporter.say(f"training on {describe_devices(layout.devices)} in {precision}")
        until_done(train)
    return load(out, model=config.model.kind if isinstance(config.model, UserModelConfig) else None)


def _explain_divergence(folder: RunFolder) -> str:
    record = folder.divergence()
    assert record
    stage = record["stage"]
    return (
        f"Stage {stage} diverged by update {record['step']}: {record['symptom']}. Its best "
        f"weights, which score {folder.best(stage).score:.2f} on validation, are kept in "
        f"{folder.path}. Lower the rate of stages.{stage}.optimizer and train into a new folder; "
        "`start_from` can reuse these weights."
    )
