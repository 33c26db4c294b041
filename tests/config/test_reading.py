import pytest

from seqmix import SeqmixError
from seqmix.config import read_config

MINIMAL = "data: {train: {source: a.de, target: sub/a.en}}\n"


@pytest.fixture
def read(tmp_path):
    def read(text, *overrides):
        (tmp_path / "c.yaml").write_bytes(text.encode())
        return read_config(tmp_path / "c.yaml", overrides)

    return read


def test_the_default_is_cross_entropy_then_mixer_at_a_lower_rate(read):
    first, second = read(MINIMAL).stages
    assert (first.objective.kind, second.objective.kind) == ("xent", "mixer")
    assert second.optimizer.learning_rate < first.optimizer.learning_rate / 5


def test_a_transformer_starts_at_a_lower_rate_unless_one_is_given(read):
    def rates(*overrides):
        stages = read(MINIMAL, "model.kind=transformer", *overrides).stages
        return [stage.optimizer.learning_rate for stage in stages]

    assert rates() == [1e-3, 2e-4]
    assert rates("stages.0.optimizer.learning_rate=3e-3") == [3e-3, 2e-4]


def test_defaults_follow_the_baseline_and_the_reward(read):
    assert read(MINIMAL, "stages.1.objective.baseline=group").stages[1].objective.samples == 4
    assert (
        read(MINIMAL, "stages.1.objective.reward=constant").stages[1].objective.baseline == "none"
    )


def test_paths_are_relative_to_the_file_but_overrides_to_the_shell(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    train = read(MINIMAL, "data.train.source=b.de").data.train
    assert (train.source, train.target) == (f"{tmp_path.parent}/b.de", f"{tmp_path}/sub/a.en")


def test_references_and_code_are_found_beside_the_file(read, tmp_path):
    config = read(
        "data: {train: {source: a, target: [b, c]}}\n"
        "model: {kind: 'm.py:Mine', source: left}\n"
        "evaluation: {metric: 'r.py:f'}\n"
        "stages: [{objective: {kind: mixer, reward: {'r.py:g': 1, bleu: 2}}}]"
    )
    assert config.data.train.target == [f"{tmp_path}/b", f"{tmp_path}/c"]
    assert dict(config.model) == {"kind": f"{tmp_path}/m.py:Mine", "source": "left"}
    assert config.evaluation.metric == f"{tmp_path}/r.py:f"
    assert config.stages[0].objective.reward == {f"{tmp_path}/r.py:g": 1, "bleu": 2}


def test_a_bom_and_crlf_change_nothing(read):
    text = MINIMAL + "seed: 3\n"
    assert read("\ufeff" + text.replace("\n", "\r\n")) == read(text)


def test_overrides(read):
    text = MINIMAL + "stages: [&s {objective: {kind: xent}, epochs: 2}, *s]"
    added = "stages.2={objective: {kind: reinforce}}"
    config = read(text, "stages.1.steps=5", "stages.0.optimizer.learning_rate=1e-4", added)
    assert [(s.epochs, s.steps) for s in config.stages] == [(2, None), (None, 5), (None, None)]
    assert [s.optimizer.learning_rate for s in config.stages[:2]] == [1e-4, 3e-3]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sed=1", "c.yaml: sed: unknown key. Did you mean 'seed'?"),
        ("model.widht=8", "model.widht: unknown key. Did you mean 'width'?"),
        ("model.zzz=8", "Choose from: kind, width, dropout, layers"),
        ("stages.1.objective.baselin=none", "stages.1.objective.baselin: unknown key. Did you"),
        ("stages.0.optimizer.learning_rat=1", "Did you mean 'learning_rate'?"),
        ("stages.0.objective.kind=mixr", "stages.0.objective.kind: there is no 'mixr'. Did you"),
        ("stages.0.optimizer.kind=sgd", "stages.0.optimizer.learning_rate: this key is required"),
        ("stages.0.objective=xent", "stages.0.objective: expected keys and values, not 'xent'"),
        ("stages.0={objective: {kind: xent}, steps: 1, epochs: 1}", "stages.0: give epochs or"),
        ("stages.0.objective.baseline=head", "stages.0.objective.baseline: unknown key"),
        ("stages.1.objective={kind: mixer, baseline: group, samples: 1}", "needs samples of 2"),
        ("stages.1.objective={kind: minimum_risk, samples: 1}", "samples: should be greater"),
        ("stages.1.objective={kind: scheduled_sampling, k: 5}", "k must be at least 1 for"),
        ("model.dropout=1", "model.dropout: should be less than 1, not 1."),
        ("stages.0.optimizer.learning_rate=.nan", "learning_rate: should be a finite number"),
        ("stages.7.steps=1", "'7' should be an index from 0 to 2"),
        ("data.train.source.x=1", "has no key 'x'"),
        ("model={kind: transformer, heads: 3}", "width, 256, must be a multiple of heads, 3"),
        ("model={kind: transformer, attention: false}", "model.attention: unknown key"),
        ("model={kind: pooled, layers: 2}", "model.layers: unknown key"),
        ("model={kind: pooled, window: 4}", "window must be odd"),
        ("model.cell=elman", "model.cell: unknown key"),
        ("model.kind=transfomer", "Did you mean 'transformer'? Or write file.py:Class."),
        ("stages.1.objective.reward=rougel", "reward: there is no 'rougel'. Did you mean"),
        ("stages.1.objective.reward=[bleu, chrf]", "there is no ['bleu', 'chrf']"),
        ("stages.1.objective.reward=", "reward: there is no None"),
        ("stages.1.objective.reward={bleu: high}", "give each term a weight"),
        ("stages.1.objective.reward={}", "give each term a weight"),
        ("stages.1.objective.reward={constant: 1, bleu: 1}", "can only be a whole reward"),
        ("stages.0.objective.reward=bleu", "stages.0.objective.reward: unknown key"),
        ("evaluation.metric=constant", "evaluation.metric: `constant` is a control"),
        ("data.tokenizer={kind: sentencepiece, min_count: 3}", "min_count is for word and char"),
        ("data.valid={source: a.npy, target: b}", "must all be text, or all be .npy"),
        ("data.train.source=[a.de, b.de]", "data.train.source: expected the path of one file"),
        ("data.train.target=[]", "data.train.target: expected a path, or a list of paths"),
        ("seed", "Write dotted.key=value"),
        ("seed=[", "The value of seed is not valid YAML"),
    ],
)
def test_a_mistake_is_named(read, override, message):
    with pytest.raises(SeqmixError) as error:
        read(MINIMAL, override)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected keys and values"),
        ("seed: 1", "data: this key is required"),
        (MINIMAL + "seed: 1\nseed: 2", r"(?s)'seed' is given twice.*line 3"),
        (MINIMAL + "batch_size: 1\nbatch_tokens: 2", "not both"),
        ("data: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_a_bad_file_is_refused(read, text, message):
    with pytest.raises(SeqmixError, match=message):
        read(text)
