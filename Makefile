# Each target installs what it needs into $(VENV) first.
PYTHON ?= python3
VENV ?= .venv
TORCH_VENV ?= .venv-torch
EXTRAS ?= dev
BIN := $(VENV)/bin

.PHONY: demo test lint multi30k multi30k-control bench bench-training bench-optimizers gpu-check
.NOTPARALLEL:

demo: $(VENV)/installed
	$(BIN)/seqmix demo

test: $(VENV)/installed
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

multi30k: $(VENV)/installed
	$(BIN)/seqmix train experiments/multi30k.yaml --out runs/multi30k

multi30k-control: $(VENV)/installed
	$(BIN)/python experiments/multi30k_control.py runs/multi30k-control

bench: bench-training bench-optimizers

bench-training: $(VENV)/installed $(TORCH_VENV)/installed
	$(BIN)/python experiments/benchmarks/training_speed.py --torch-python $(TORCH_VENV)/bin/python

bench-optimizers: $(VENV)/installed
	$(BIN)/python experiments/benchmarks/optimizer_speed.py

# Everything that is worth knowing about a GPU. It fails at once if JAX finds none, and goes on to
# the benchmarks if a test fails.
gpu-check:
	$(MAKE) VENV=.venv-cuda EXTRAS=dev,cuda .venv-cuda/installed
	JAX_PLATFORMS=cuda .venv-cuda/bin/python -c "import jax; print(jax.devices())"
	$(MAKE) --keep-going VENV=.venv-cuda bench multi30k test

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[$(EXTRAS)]"
	touch $@

# PyTorch is for the benchmark only, and has an environment of its own.
$(TORCH_VENV)/installed: | $(VENV)/installed
	$(PYTHON) -m venv $(TORCH_VENV)
	$(BIN)/uv pip install --quiet --python $(TORCH_VENV)/bin/python torch sacrebleu
	touch $@
