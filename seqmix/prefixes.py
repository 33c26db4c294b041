"""The marks of a setting that is not a path."""

DATASET_PREFIX = "dataset:"  # a file of a public corpus
DESCRIBED = "python:"  # what a stored config says of a value that was given in Python
