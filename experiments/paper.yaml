# The table of the MIXER paper (Ranzato et al., 2016), with its model but on other data, and with a
# control of equally many updates. Run it with `make paper`.
# Multi30k is by Elliott, Frank, Sima'an and Specia (2016). The headlines are from Reuters-21578
# (Reuters, Carnegie Group and David Lewis). Both are for research use.
data:
  train: {source: "dataset:multi30k/tok/train.de", target: "dataset:multi30k/tok/train.en"}
  valid: {source: "dataset:multi30k/tok/val.de", target: "dataset:multi30k/tok/val.en"}
  test: {source: "dataset:multi30k/tok/test2016.de", target: "dataset:multi30k/tok/test2016.en"}
  tokenizer: {kind: word, min_count: 2, write_unknown: true}
model: {kind: pooled, width: 128}
evaluation: {metric: bleu, tokenize: none, beam: 10, alpha: 0}
stages:
  - {objective: &xent {kind: xent, label_smoothing: 0}, optimizer: {learning_rate: 5e-3}, epochs: 8}
  - {objective: *xent, epochs: 3, validate_every: 150}
sweep:
  confirm: [1, 2, 3]
  stages.1.optimizer.learning_rate: [1e-4, 3e-4, 1e-3]
  arms:
    control: {}
    xent: {stages.1: null}
    dad: &dad
      stages.1.objective: {kind: scheduled_sampling, choice: argmax, label_smoothing: 0}
    e2e: &e2e
      stages.1.objective: {kind: e2e, label_smoothing: 0}
    mixer:
      stages.1.objective: &mixer {kind: mixer, baseline: head, temperature: 1, label_smoothing: 0}
    reinforce from random: &random
      stages.0: null
      stages.1.objective: {kind: reinforce, baseline: head, temperature: 1}
      sweep: {stages.1.optimizer.learning_rate: [1e-4, 1e-3, 1e-2], confirm: null}

    reuters control: &reuters
      data.train: {source: "dataset:reuters/train.src", target: "dataset:reuters/train.tgt"}
      data.valid: {source: "dataset:reuters/valid.src", target: "dataset:reuters/valid.tgt"}
      data.test: {source: "dataset:reuters/test.src", target: "dataset:reuters/test.tgt"}
      data.tokenizer.min_count: 3
      model: {kind: pooled, width: 128, cell: elman, dropout: 0.3}  # the corpus is small
      evaluation: {metric: rouge2_recall, beam: 10, alpha: 0}
      stages:
        - {objective: *xent, optimizer: {learning_rate: 5e-3}, epochs: 14}
        - {objective: *xent, epochs: 6}
    reuters xent: {<<: *reuters, stages.1: null}
    reuters dad: {<<: [*reuters, *dad]}
    reuters e2e: {<<: [*reuters, *e2e]}
    reuters mixer: {<<: *reuters, stages.1.objective: {<<: *mixer, reward: rouge2_recall}}
    reuters reinforce from random:
      <<: [*reuters, *random]
      stages.1.objective: {kind: reinforce, baseline: head, temperature: 1, reward: rouge2_recall}
