# The reference workload: the same model, data and steps as torch_mixer.py.
data:
  train: {source: "dataset:multi30k/tok/train.de", target: "dataset:multi30k/tok/train.en"}
  valid: {source: "dataset:multi30k/tok/val.de", target: "dataset:multi30k/tok/val.en"}
  tokenizer: {kind: word, min_count: 2}
model: {kind: lstm, width: 256, dropout: 0.2}
evaluation: {tokenize: none}
batch_size: 64
stages:
  - objective: {kind: xent, label_smoothing: 0}
    optimizer: {kind: adam, learning_rate: 2e-3, warmup_steps: 0, cooldown: 0}
    epochs: 1
    validate_every: 1000
  - objective: {kind: reinforce, baseline: head, temperature: 1}
    optimizer: {kind: adam, learning_rate: 1e-5, warmup_steps: 0, cooldown: 0}
    epochs: 1
    validate_every: 1000
