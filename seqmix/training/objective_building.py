"""From an objective's config, with its defaults filled in, to an `Objective`."""

from seqmix.config import objectives as configs
from seqmix.config.metrics import load_metric
from seqmix.metrics import ON_DEVICE, Term, terms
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
from seqmix.rewards import WeightedSum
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


def host_terms(config: configs.ObjectiveConfig, key: str) -> dict[Term, float]:
    """The terms of its reward that the device cannot compute."""
    if not isinstance(config, configs.PolicyConfig) or config.reward == "constant":
        return {}
    weights = terms(load_metric(config.reward, key))
    return {term: weight for term, weight in weights.items() if term not in ON_DEVICE}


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
    is_constant = config.reward == "constant"  # it shares the compiled program of BLEU
    weights = terms("bleu" if is_constant else config.reward)
    on_device = {term: weight for term, weight in weights.items() if term in ON_DEVICE}
    return Mixer(
        spelling,
        baseline=baseline,
        samples=samples,
        temperature=config.temperature,
        label_smoothing=config.label_smoothing,
        reward=WeightedSum(on_device, config.reference_padding),
        is_reward_constant=is_constant,
        entropy_bonus=config.entropy_bonus or None,
        kl_weight=config.kl_weight or None,
        xent_weight=config.xent_weight or None,
    )


def _curriculum(config: configs.Prefixed, steps: int) -> Curriculum:
    assert config.horizon and config.delta
    return Curriculum(config.horizon, config.delta, steps)
