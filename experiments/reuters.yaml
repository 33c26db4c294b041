# From a news story's lead paragraph to its headline, trained for ROUGE. Run it with `make reuters`.
# The text is from Reuters-21578 (Reuters, Carnegie Group and David Lewis), and is for research use.
data:
  train: {source: "dataset:reuters/train.src", target: "dataset:reuters/train.tgt"}
  valid: {source: "dataset:reuters/valid.src", target: "dataset:reuters/valid.tgt"}
  test: {source: "dataset:reuters/test.src", target: "dataset:reuters/test.tgt"}
model: {kind: lstm, width: 128}
evaluation: {metric: rouge2}
stages:
  - objective: {kind: xent}
    epochs: 12
  - objective:
      kind: mixer
      # Many sampled headlines share no bigram with their reference. ROUGE-1 still ranks those.
      reward: {rouge1: 0.3, rouge2: 0.7}
      temperature: 0.7
      policy_weight: 8
    optimizer: {learning_rate: 5e-4}
    epochs: 5
