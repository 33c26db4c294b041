"""The few samples that each validation keeps for reading."""

from functools import partial

import flax.linen as nn
import jax
import numpy as np
from jax import Array
from jaxtyping import Float

from seqmix.config.objectives import ReinforceConfig
from seqmix.models.building import with_dropout
from seqmix.objectives import Mixer
from seqmix.objectives.policy import PolicyState
from seqmix.protocol import Params, bind
from seqmix.store.files import Record
from seqmix.tokens import END, Batch, Draws
from seqmix.training.evaluation import example
from seqmix.training.experiment import Experiment
from seqmix.training.objective_building import reinforce
from seqmix.training.step import Program, TrainState

SAMPLES = 4


def draw_samples(experiment: Experiment, program: Program, state: TrainState) -> list[Record]:
    """Samples for the first validation sources, drawn and rewarded as training would now do it."""
    valid, tokenizer = experiment.corpus.held_out["valid"], experiment.tokenizers.target
    split = valid.select(range(min(SAMPLES, len(valid.sources))))
    examples = experiment.examples(split)
    lines, pairs = np.unique(examples.lines(np.arange(len(examples))), return_index=True)
    if not len(pairs):
        return []

    policy = program.objective
    if not isinstance(policy, Mixer):
        policy = reinforce(ReinforceConfig(), experiment.spelling)
    batch = examples.pad(pairs, examples.shape(len(pairs), pairs))
    key, prefix = jax.random.fold_in(program.key, state.step), policy.curriculum.prefix(state.step)
    model = program.module, program.dropout, state.params
    draws = _draw(*model, policy, batch, prefix, key)
    if judge := experiment.judges[program.stage]:
        draws = judge(draws, split, lines)
    rewards, _ = _judge(policy, draws, batch.references)

    def first(x: Array) -> np.ndarray:
        """Of each source's samples."""
        return np.asarray(x)[:, 0]

    tokens = [ids[:length] for ids, length in zip(*map(first, draws.tokens), strict=True)]
    records: list[Record] = [
        example(split, line)._asdict()
        | {"sample": tokenizer.decode(ids), "prefix": int(prefix)}
        | {"reward": float(reward), "cut_off": bool(cut_off)}
        for line, ids, reward, cut_off in zip(
            lines, tokens, first(rewards), first(draws.cut_off), strict=True
        )
    ]
    if policy is program.objective:
        advantages = _advantages(
            *model, policy, state.objective, batch, draws, rewards, prefix, key
        )
        for record, ids, row in zip(records, tokens, first(advantages), strict=True):
            record["tokens"] = ["</s>" if x == END else tokenizer.decode([x]) or " " for x in ids]
            sampled = np.nan_to_num(row[record["prefix"] : len(ids)])  # JSON has no NaN
            record["advantages"] = [round(float(x), 5) for x in sampled]
    return records


@partial(jax.jit, static_argnames="module")
def _draw(
    module: nn.Module,
    dropout: float | None,
    params: Params,
    policy: Mixer,
    batch: Batch,
    prefix: Array,
    key: Array,
) -> Draws:
    model = bind(with_dropout(module, dropout), params)
    return policy.draw(model, model.encode(batch.source, key), batch.target, prefix, key)


@partial(jax.jit, static_argnames="module")
def _advantages(
    module: nn.Module,
    dropout: float | None,
    params: Params,
    policy: Mixer,
    state: PolicyState,
    batch: Batch,
    draws: Draws,
    rewards: Array,
    prefix: Array,
    key: Array,
) -> Float[Array, "source sample time"]:
    model = bind(with_dropout(module, dropout), params)
    memory = model.encode(batch.source, key)
    _, episodes = policy.replay(model, memory, batch.target, draws, rewards, prefix, key)
    advantages, _ = policy.baseline(state.baseline, episodes)
    return (advantages * episodes.sampled).reshape(*episodes.rewards.shape, -1)


_judge = jax.jit(Mixer.judge)
