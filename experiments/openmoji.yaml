# From an emoji's 16 x 16 pixels, as one vector, to its name. Run it with `make openmoji`.
# Variants of one emoji cross the splits, so this exercises feature input and is no benchmark.
# The pictures are from OpenMoji 17; CC BY-SA 4.0.
data:
  train: {source: "dataset:openmoji/train.npy", target: "dataset:openmoji/train.txt"}
  valid: {source: "dataset:openmoji/valid.npy", target: "dataset:openmoji/valid.txt"}
  test: {source: "dataset:openmoji/test.npy", target: "dataset:openmoji/test.txt"}
model: {kind: lstm, width: 128}
stages:
  - objective: {kind: xent}
    epochs: 30
  - objective: {kind: mixer, reward: rougeL, temperature: 0.7}
    epochs: 10
