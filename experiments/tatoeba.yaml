# Many short, untokenised German-English pairs. Run it with `make tatoeba`.
# The sentences are by the contributors of tatoeba.org, through manythings.org/anki; CC BY 2.0.
data:
  train: {source: "dataset:tatoeba/train.de", target: "dataset:tatoeba/train.en"}
  valid: {source: "dataset:tatoeba/valid.de", target: "dataset:tatoeba/valid.en"}
  test: {source: "dataset:tatoeba/test.de", target: "dataset:tatoeba/test.en"}
model: {kind: gru, width: 128, dropout: 0.1}
batch_size: 128
stages:
  - objective: {kind: xent}
    epochs: 3
  - objective: {kind: mixer, temperature: 0.7}
    steps: 600
