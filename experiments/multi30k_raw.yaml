# Multi30k as people wrote it, cased and untokenised, with every default: subwords, then
# cross-entropy and MIXER. Run it with `make multi30k_raw`.
# The corpus is by Elliott, Frank, Sima'an and Specia (2016), and is for research use.
data:
  train: {source: "dataset:multi30k/raw/train.de", target: "dataset:multi30k/raw/train.en"}
  valid: {source: "dataset:multi30k/raw/val.de", target: "dataset:multi30k/raw/val.en"}
  test: {source: "dataset:multi30k/raw/test2016.de", target: "dataset:multi30k/raw/test2016.en"}
