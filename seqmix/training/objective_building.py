"""From an objective's config, with its defaults filled in, to an `Objective`."""

from seqmix.config import objectives as configs
from seqmix.objectives import (
    CrossEntropy,
    Curriculum,
    EndToEnd,
    GoldChance,
    Mixer,
    Objective,
    ScheduledSampling,
    baselines,
)
from seqmix.tokens import Spelling


def stage_objective(config: configs.ObjectiveConfig, steps: int, spelling: Spelling) -> Objective:
    match config:
        case configs.XentConfig():
            return CrossEntropy(config.label_smoothing)
        case configs.ScheduledSamplingConfig():
            assert config.k
            chance = GoldChance(config.schedule, config.k, config.floor)
            return ScheduledSampling(config.label_smoothing, chance, config.choice == "argmax")
        case configs.EndToEndConfig():
            return EndToEnd(config.label_smoothing, _curriculum(config, steps), config.top_k)
        case configs.MinimumRiskConfig():
            return _policy(config, spelling, baselines.Risk(config.alpha), config.samples)
        case configs.ReinforceConfig():
            return reinforce(config, spelling)
        case configs.MixerConfig():
            curriculum, weight = _curriculum(config, steps), config.policy_weight
            return reinforce(config, spelling).replace(curriculum=curriculum, policy_weight=weight)


def reinforce(config: configs.BaselinedConfig, spelling: Spelling) -> Mixer:
    choices = {
        "none": baselines.Baseline(),
        "head": baselines.Head(config.head_learning_rate),
        "greedy": baselines.Greedy(),
        "leave_one_out": baselines.LeaveOneOut(),
        "group": baselines.Group(),
    }
    return _policy(config, spelling, choices[config.baseline], config.samples)


def _policy(
    config: configs.PolicyConfig, spelling: Spelling, baseline: baselines.Baseline, samples: int
) -> Mixer:
    return Mixer(
        spelling,
        baseline=baseline,
        samples=samples,
        temperature=config.temperature,
        label_smoothing=config.label_smoothing,
        reference_padding=config.reference_padding,
        is_reward_constant=config.reward == "constant",
        entropy_bonus=config.entropy_bonus or None,
        kl_weight=config.kl_weight or None,
        xent_weight=config.xent_weight or None,
    )


def _curriculum(config: configs.Prefixed, steps: int) -> Curriculum:
    assert config.horizon and config.delta
    return Curriculum(config.horizon, config.delta, steps)
