"""The figures that show whether training is healthy.

The device keeps sums, which add up over any number of updates. The host turns them into ratios.
"""

import math
from collections.abc import Mapping

import jax.numpy as jnp
from jax import Array

from seqmix.objectives.baselines import Episodes
from seqmix.tokens import Sequences

Sums = dict[str, Array]


def _total(values: Array, where: Array) -> Array:
    return jnp.where(where, values, 0).sum().astype(jnp.float32)


def gold_sums(surprisal: Array, tokens: Sequences, gold: Array) -> Sums:
    return {
        "batches": jnp.float32(1),
        "decoder_steps": tokens.lengths.max().astype(jnp.float32),
        "gold_tokens": _total(gold, gold),
        "gold_surprisal": _total(surprisal, gold),
    }


def sample_sums(
    episodes: Episodes,
    advantages: Array,
    surprisal: Array,
    cut_off: Array,
    words: Array,
    references: Sequences,
) -> Sums:
    sampled, rewards = episodes.sampled, episodes.rewards.ravel()
    by_token = {
        "sampled_tokens": sampled,
        "sampled_surprisal": surprisal,
        "advantage": advantages,
        "advantage_squared": advantages**2,
        "token_reward": rewards[:, None],
        "token_reward_squared": rewards[:, None] ** 2,
    }
    by_sample = {
        "samples": sampled.any(1),
        "reward": rewards,
        "cut_off": cut_off,
        "output_words": words,
        "reference_words": references.lengths.sum(1)
        / jnp.maximum((references.lengths > 0).sum(1), 1),
    }
    return {name: _total(values, sampled) for name, values in by_token.items()} | {
        name: _total(values, sampled.any(1)) for name, values in by_sample.items()
    }


def summarise(sums: Mapping[str, float]) -> dict[str, float]:
    """The figures that these sums define: no reward without a sample, for instance."""
    figures = {"decoder_steps": sums["decoder_steps"] / sums["batches"]}
    if sums["gold_tokens"]:
        figures["cross_entropy"] = sums["gold_surprisal"] / sums["gold_tokens"]
    if tokens := sums.get("sampled_tokens"):

        def variance(name: str) -> float:
            return max(sums[f"{name}_squared"] / tokens - (sums[name] / tokens) ** 2, 0.0)

        figures |= {
            "reward": sums["reward"] / sums["samples"],
            "advantage_mean": sums["advantage"] / tokens,
            "advantage_spread": math.sqrt(variance("advantage")),
            "entropy": sums["sampled_surprisal"] / tokens,
            "length_ratio": sums["output_words"] / max(sums["reference_words"], 1),
            "cut_off_share": sums["cut_off"] / sums["samples"],
        }
        if variance("token_reward") > 1e-6:
            figures["explained_variance"] = 1 - variance("advantage") / variance("token_reward")
    return figures
