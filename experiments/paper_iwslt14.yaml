# The MIXER paper's settings for IWSLT14, German to English (Ranzato et al., 2016). NOT RUN: it is
# for those who have the corpus. Put its lower-cased, tokenised files in $SEQMIX_DATA/iwslt14, and run
#   seqmix sweep experiments/paper_iwslt14.yaml --out runs/iwslt14
# The paper's BLEU is not sacrebleu's, as its code cuts references at 25 tokens.
data:
  train: {source: "dataset:iwslt14/train.de", target: "dataset:iwslt14/train.en"}
  valid: {source: "dataset:iwslt14/valid.de", target: "dataset:iwslt14/valid.en"}
  test: {source: "dataset:iwslt14/test.de", target: "dataset:iwslt14/test.en"}
  tokenizer: {kind: word, min_count: 3, write_unknown: true}
model: {kind: pooled, width: 256, window: 5}
evaluation: {metric: bleu, tokenize: none, beam: 10, alpha: 0}
batch_size: 32
stages:
  - objective: &xent {kind: xent, label_smoothing: 0}
    # The paper's rate is 0.2 and its norm 10, for a loss that sums over a sentence. Ours is a mean over
    # tokens, of which a sentence has about 20.
    optimizer: &sgd {kind: sgd, learning_rate: 4, clip_norm: 0.5, warmup_steps: 0, cooldown: 0}
    epochs: 25
  - {objective: *xent, optimizer: *sgd, epochs: 45}  # nine phases of five
sweep:
  arms:
    control: {}
    xent: {stages.1: null}
    dad:
      stages.1.objective: {kind: scheduled_sampling, choice: argmax, label_smoothing: 0}
    e2e:
      stages.1.objective: {kind: e2e, <<: &phases {horizon: 25, delta: 3, label_smoothing: 0}}
    mixer:
      # The authors' code averages cross-entropy over the batch, but sums REINFORCE.
      stages.1.objective:
        {kind: mixer, baseline: head, policy_weight: 32, temperature: 1, <<: *phases}
