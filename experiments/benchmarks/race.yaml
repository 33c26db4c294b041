# The reference workload's model, with the best of four tries to reach 35 validation BLEU soon.
data:
  train: {source: "dataset:multi30k/tok/train.de", target: "dataset:multi30k/tok/train.en"}
  valid: {source: "dataset:multi30k/tok/val.de", target: "dataset:multi30k/tok/val.en"}
  tokenizer: {kind: word, min_count: 2, write_unknown: true}
model: {kind: lstm, width: 256, dropout: 0.1}
evaluation: {tokenize: none}
stages:
  - objective: {kind: xent}
    optimizer: {kind: adam, learning_rate: 4e-3}
    steps: 700
    validate_every: 700
