# Multi30k, German to English: cross-entropy, then MIXER. Run it with `make multi30k`.
# The corpus is by Elliott, Frank, Sima'an and Specia (2016), and is for research use.
data:
  train: {source: "dataset:multi30k/tok/train.de", target: "dataset:multi30k/tok/train.en"}
  valid: {source: "dataset:multi30k/tok/val.de", target: "dataset:multi30k/tok/val.en"}
  test: {source: "dataset:multi30k/tok/test2016.de", target: "dataset:multi30k/tok/test2016.en"}
  tokenizer: {kind: word, min_count: 2, write_unknown: true}
model: {kind: lstm, width: 256, dropout: 0.3}
evaluation: {metric: bleu, tokenize: none}
batch_size: 64
seed: 0
stages:
  - objective: {kind: xent, label_smoothing: 0.1}
    optimizer: {kind: adam, learning_rate: 3e-3}
    epochs: 6
  - objective: {kind: mixer, reward: bleu, baseline: head, temperature: 0.7}
    optimizer: {kind: adam, learning_rate: 2e-4}
    epochs: 2
