# Which sequence-level method helps a strong cross-entropy model? Each arm goes on from that model,
# with the same three rates. Run it with `make methods`.
# The corpus is by Elliott, Frank, Sima'an and Specia (2016), and is for research use.
data:
  train: {source: "dataset:multi30k/tok/train.de", target: "dataset:multi30k/tok/train.en"}
  valid: {source: "dataset:multi30k/tok/val.de", target: "dataset:multi30k/tok/val.en"}
  test: {source: "dataset:multi30k/tok/test2016.de", target: "dataset:multi30k/tok/test2016.en"}
model: {kind: lstm, width: 256, dropout: 0.4}
evaluation: {metric: bleu, tokenize: none, beam: 5}
stages:
  - {objective: {kind: xent}, epochs: 10}
  - {objective: {kind: xent}, epochs: 1}
sweep:
  confirm: [1, 2, 3]
  stages.1.optimizer.learning_rate: [7e-5, 2e-4, 6e-4]
  arms:
    equal-updates: {}
    xent: {stages.1: null}
    equal-time: {stages.1.epochs: 4}  # as long as the last three arms, which draw 4 samples
    constant-reward:
      stages.1.objective: {<<: &reinforce {kind: reinforce, temperature: 0.7}, reward: constant}
    mixer:
      stages.1.objective: &mixer {kind: mixer, baseline: head, temperature: 0.7}
    mixer-equal-time: {stages.1.objective: *mixer, stages.1.epochs: 3}
    mixer-hot:
      stages.1.objective: {<<: *mixer, temperature: 1}
      sweep: &tuned-only {confirm: null}
    none:
      stages.1.objective: {<<: *reinforce, baseline: none}
      sweep: *tuned-only
    head:
      stages.1.objective: {<<: *reinforce, baseline: head}
      sweep: *tuned-only
    greedy:
      stages.1.objective: {<<: *reinforce, baseline: greedy}
      sweep: *tuned-only
    minimum-risk:
      stages.1.objective: {kind: minimum_risk, temperature: 0.7}
      sweep: *tuned-only
    leave-one-out:
      stages.1.objective: {<<: *reinforce, baseline: leave_one_out}
    group:
      stages.1.objective: {<<: *reinforce, baseline: group}
