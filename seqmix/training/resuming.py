"""Telling whether a config is the one that a run began with."""

from collections.abc import Collection

from seqmix.config import Config
from seqmix.config.difference import differences
from seqmix.errors import SeqmixError
from seqmix.prefixes import DESCRIBED
from seqmix.store import Manifest
from seqmix.training.defaults import fill, fill_tokenizer, last_reward
from seqmix.training.describing import opaque_parts


def as_begun(config: Config, stored: Config) -> Config:
    """Where the config leaves a choice to seqmix, the run keeps the one that it began with.

    It may have begun on another machine, or with a release that chose otherwise.
    """
    metric = stored.evaluation.metric
    if DESCRIBED in str(metric):
        metric = last_reward(config.stages[: len(stored.stages)])
    return fill_tokenizer(config, **dict(stored.data.tokenizer)).model_copy(
        update={
            "precision": stored.precision if config.precision == "auto" else config.precision,
            "evaluation": fill(config.evaluation, metric=metric, words=stored.evaluation.words),
        }
    )


def refuse_changes(name: str, before: Manifest, now: Manifest, vouched: Collection[str]) -> None:
    """`vouched` names the opaque parts that the caller says are unchanged."""
    changes = [
        f"{key}: the content differs"
        for key in before.fingerprints | now.fingerprints
        if before.fingerprints.get(key) != now.fingerprints.get(key)
    ]
    if changes := changes + differences(before.config, now.config):
        raise SeqmixError(
            "\n  ".join([f"{name} holds a run with other settings:", *changes])
            + "\nTrain into a new folder. To begin from this run's weights, set `start_from`."
        )
    if unseen := [part for part in opaque_parts(before.config) if part not in vouched]:
        flags = " and ".join(f"same_{part}=True" for part in unseen)
        raise SeqmixError(
            f"{name} holds a run whose {' or '.join(unseen)} is a Python object with settings "
            f"that seqmix cannot see. If it is unchanged, pass {flags} to resume."
        )
