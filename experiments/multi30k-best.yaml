# The arm of methods.yaml with the best validation scores, on Multi30k from German to English.
# Run it with `make multi30k-best`.
# The corpus is by Elliott, Frank, Sima'an and Specia (2016), and is for research use.
data:
  train: {source: "dataset:multi30k/tok/train.de", target: "dataset:multi30k/tok/train.en"}
  valid: {source: "dataset:multi30k/tok/val.de", target: "dataset:multi30k/tok/val.en"}
  test: {source: "dataset:multi30k/tok/test2016.de", target: "dataset:multi30k/tok/test2016.en"}
model: {kind: lstm, width: 256, dropout: 0.4}
evaluation: {metric: bleu, tokenize: none, beam: 5}
stages:
  - {objective: {kind: xent}, epochs: 10}
  - objective: {kind: mixer, baseline: head, temperature: 0.7}
    optimizer: {learning_rate: 2e-4}
    epochs: 3
