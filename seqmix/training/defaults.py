"""The defaults that depend on the data or the machine. A run stores them, and resumes with them."""

import math
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from pydantic import BaseModel

from seqmix.config import Config
from seqmix.config.data import TokenizerConfig
from seqmix.config.objectives import PolicyConfig, Prefixed, ScheduledSamplingConfig, XentConfig
from seqmix.config.section import MAX_COUNT
from seqmix.config.stages import StageConfig
from seqmix.data.batches import Batcher
from seqmix.data.parallel import Parallel
from seqmix.data.subwords import usual_size
from seqmix.errors import SeqmixError
from seqmix.metrics import Metric, terms, usual_words
from seqmix.objectives import GoldChance
from seqmix.scoring.corpus import share_with_four_tokens

S = TypeVar("S", bound=BaseModel)

BATCH_SIZE = 64
PHASES = 4
_OLD_GPUS = ("5.", "6.", "7.")  # compute capabilities without bfloat16


def fill(section: S, **defaults: Any) -> S:
    """The section with these values for its keys that are unset."""
    unset = {key: value for key, value in defaults.items() if getattr(section, key) is None}
    return section.model_copy(update=unset)


def with_batch_size(config: Config) -> Config:
    return config if config.batch_tokens else fill(config, batch_size=BATCH_SIZE)


def with_precision(config: Config) -> Config:
    """`auto` is bfloat16 where the hardware multiplies it; emulating it is slower than float32."""
    if config.precision != "auto":
        return config
    device, cpuinfo = jax.devices()[0], Path("/proc/cpuinfo")
    if device.platform == "cpu":
        is_native = cpuinfo.exists() and "avx512_bf16" in cpuinfo.read_text()
    else:
        is_native = device.platform != "gpu" or str(device.compute_capability)[:2] not in _OLD_GPUS
    return config.model_copy(update={"precision": "bfloat16" if is_native else "float32"})


def fill_tokenizer(config: Config, **defaults: Any) -> Config:
    data = config.data.model_copy(update={"tokenizer": fill(config.data.tokenizer, **defaults)})
    return config.model_copy(update={"data": data})


def tokenizer_settings(given: TokenizerConfig, train: Parallel) -> TokenizerConfig:
    settings = fill(given, kind="sentencepiece", write_unknown=False)
    if settings.kind != "sentencepiece":
        return fill(settings, min_count=2, max_size=50_000)
    sides = [side for side in (train.sources, train.targets) if isinstance(side, list)]
    return fill(settings, max_size=max(map(usual_size, sides)))


def last_reward(stages: list[StageConfig]) -> Metric:
    rewards = [s.objective.reward for s in stages if isinstance(s.objective, PolicyConfig)]
    return next((reward for reward in rewards[::-1] if reward != "constant"), "bleu")


def with_evaluation(config: Config, references: list[str]) -> Config:
    """The metric is the last reward, or else the best weights would be picked by another score."""
    metric = last_reward(config.stages)
    # On short targets a perfect model has a BLEU of 0, and random weights would be the best.
    share = share_with_four_tokens(references, config.evaluation.tokenize)
    if share == 0 and config.evaluation.metric == "bleu":
        raise SeqmixError(
            "evaluation.metric: no validation target has four tokens, so even a perfect output "
            "has a BLEU of 0. Choose chrf, or another evaluation.tokenize."
        )
    evaluation = fill(
        config.evaluation,
        metric="chrf" if list(terms(metric)) == ["bleu"] and share < 0.25 else metric,
    )
    evaluation = fill(evaluation, words=usual_words(evaluation.metric, evaluation.tokenize))
    return config.model_copy(update={"evaluation": evaluation})


def with_stage_lengths(config: Config, batcher: Batcher) -> Config:
    return config.model_copy(update={"stages": [_resolve(s, batcher) for s in config.stages]})


def count_steps(stage: StageConfig, batcher: Batcher) -> int:
    if stage.steps:
        return stage.steps
    epoch = batcher.batches_per_epoch / stage.accumulate
    if stage.epochs:
        if stage.epochs * epoch > MAX_COUNT:
            raise SeqmixError(f"epochs: {stage.epochs:g} would take over {MAX_COUNT:,} updates.")
        return math.ceil(stage.epochs * epoch)
    # A small corpus needs more passes.
    epochs, least = (6, 1000) if isinstance(stage.objective, XentConfig) else (2, 300)
    return max(math.ceil(epochs * epoch), least)


def _resolve(stage: StageConfig, batcher: Batcher) -> StageConfig:
    steps = count_steps(stage, batcher)
    objective = _resolve_objective(stage.objective, steps, batcher)
    optimizer = fill(stage.optimizer, warmup_steps=min(steps // 10, 100))
    stage = stage.model_copy(update={"objective": objective, "optimizer": optimizer})
    every = min(100 * math.ceil(steps / 1000), 2000)
    return fill(stage, steps=None if stage.epochs else steps, validate_every=every)


def _resolve_objective(objective: Any, steps: int, batcher: Batcher) -> Any:
    if isinstance(objective, Prefixed):
        horizon = objective.horizon or int(np.median(batcher.examples.target_lengths))
        objective = fill(objective, horizon=horizon, delta=math.ceil(horizon / PHASES))
        if objective.delta >= horizon:
            raise SeqmixError(
                f"{objective.kind}: delta is {objective.delta} and horizon is {horizon}, so there "
                "would never be a gold prefix. Make delta the smaller."
            )
    if isinstance(objective, ScheduledSamplingConfig):
        chance = GoldChance.reaching(objective.schedule, objective.floor, steps)
        objective = fill(objective, k=float(f"{chance.k:.12g}"))  # the same on every machine
    return objective
