"""The defaults that depend on the data. A run stores their values, so it resumes with the same."""

import math
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from seqmix.config import Config
from seqmix.config.stages import MixerConfig, StageConfig, XentConfig
from seqmix.data.batches import Batcher

S = TypeVar("S", bound=BaseModel)

BATCH_SIZE = 64
MIXER_PHASES = 4


def _fill(section: S, **defaults: Any) -> S:
    unset = {key: value for key, value in defaults.items() if getattr(section, key) is None}
    return section.model_copy(update=unset)


def with_batch_size(config: Config) -> Config:
    return config if config.batch_tokens else _fill(config, batch_size=BATCH_SIZE)


def with_stage_lengths(config: Config, batcher: Batcher) -> Config:
    return config.model_copy(update={"stages": [_resolve(s, batcher) for s in config.stages]})


def count_steps(stage: StageConfig, batcher: Batcher) -> int:
    if stage.steps:
        return stage.steps
    epoch = batcher.batches_per_epoch / stage.accumulate
    if stage.epochs:
        return math.ceil(stage.epochs * epoch)
    # A small corpus needs more passes.
    epochs, least = (6, 1000) if isinstance(stage.objective, XentConfig) else (2, 300)
    return max(math.ceil(epochs * epoch), least)


def _resolve(stage: StageConfig, batcher: Batcher) -> StageConfig:
    steps, objective = count_steps(stage, batcher), stage.objective
    if isinstance(objective, MixerConfig):
        objective = _fill(objective, horizon=int(np.median(batcher.examples.target.lengths)))
        objective = _fill(objective, delta=math.ceil((objective.horizon or 1) / MIXER_PHASES))
    optimizer = _fill(stage.optimizer, warmup_steps=min(steps // 10, 100))
    stage = stage.model_copy(update={"objective": objective, "optimizer": optimizer})
    every = min(100 * math.ceil(steps / 1000), 2000)
    return _fill(stage, steps=None if stage.epochs else steps, validate_every=every)
