# Ten optimizers on a small translation job, each on six rates a factor of about 3 apart. Run it with
# `make optimizers`, which also tries these arms under REINFORCE and on two convex problems.
# The corpus is by Elliott, Frank, Sima'an and Specia (2016), and is for research use.
data:
  train: {source: "dataset:multi30k/tok/train.de", target: "dataset:multi30k/tok/train.en"}
  valid: {source: "dataset:multi30k/tok/val.de", target: "dataset:multi30k/tok/val.en"}
  test: {source: "dataset:multi30k/tok/test2016.de", target: "dataset:multi30k/tok/test2016.en"}
  tokenizer: {kind: word, max_size: 2000}
  max_length: 18
model: {kind: lstm, width: 64, dropout: 0.1}
evaluation: {metric: bleu, tokenize: none}
stages:
  - {objective: {kind: xent}, steps: 400, validate_every: 200}
sweep:
  confirm: [1, 2, 3]
  arms:
    adam:
      # Each rule stands bare: its rate is constant, and nothing is clipped.
      stages.0.optimizer: {kind: adam, <<: &bare {warmup_steps: 0, cooldown: 0, clip_norm: null}}
      sweep: &adam {stages.0.optimizer.learning_rate: &small [1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2]}
    warm adam:
      stages.0.optimizer: {kind: adam, warmup_steps: 40, <<: *bare}
      sweep: *adam
    rmsprop:
      stages.0.optimizer: {kind: rmsprop, <<: *bare}
      sweep: *adam
    adagrad:
      stages.0.optimizer: {kind: adagrad, <<: *bare}
      sweep: {stages.0.optimizer.learning_rate: [1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3]}
    adadelta:
      stages.0.optimizer: {kind: adadelta, <<: *bare}
      sweep: {stages.0.optimizer.learning_rate: [0.1, 0.3, 1.0, 3.0, 10.0, 30.0]}
    sgd:
      stages.0.optimizer: {kind: sgd, <<: *bare}
      sweep: {stages.0.optimizer.learning_rate: &large [0.03, 0.1, 0.3, 1.0, 3.0, 10.0]}
    momentum:
      stages.0.optimizer: {kind: momentum, <<: *bare}
      sweep: {stages.0.optimizer.learning_rate: [0.01, 0.03, 0.1, 0.3, 1.0, 3.0]}
    normalized:
      stages.0.optimizer: {kind: normalized, <<: *bare}
      sweep: {stages.0.optimizer.step_size: [0.01, 0.03, 0.1, 0.3, 1.0, 3.0]}
    sgd at adam's length:
      stages.0.optimizer:
        {kind: graft, direction: {kind: sgd, learning_rate: 1}, magnitude: {kind: adam}, <<: *bare}
      sweep: {stages.0.optimizer.magnitude.learning_rate: *small}
    adam at sgd's length:
      stages.0.optimizer:
        {kind: graft, direction: {kind: adam, learning_rate: 1}, magnitude: {kind: sgd}, <<: *bare}
      sweep: {stages.0.optimizer.magnitude.learning_rate: *large}
