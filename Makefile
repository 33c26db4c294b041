# Each target first installs what it needs into $(VENV). To run in an environment that is ready, as
# on an offline machine, name its interpreter: `make test READY=python3`. Only `lint` cannot.
# PYTHON is a command or a version. OLDEST=1 gives a new VENV the lowest that pyproject.toml allows.
PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
RUNS ?= runs
TORCH_VENV ?= .venv-torch

RUN := $(or $(READY),$(VENV)/bin/python)
TORCH_RUN := $(or $(READY),$(TORCH_VENV)/bin/python)
SETUP := $(if $(READY),,$(VENV)/installed)
TORCH_SETUP := $(if $(READY),,$(TORCH_VENV)/installed)
UV := .venv-uv/bin/uv
# With bytecode, as pip installs. Where Python may not write any, each import would take seconds.
INSTALL := $(UV) pip install --quiet --compile-bytecode
# uv downloads a Python that it cannot find, and does not look among those of pyenv.
PYENV_BINS := $(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/*/bin)
export PATH := $(PATH)$(subst $() ,,$(addprefix :,$(PYENV_BINS)))
export PYTHONPATH := $(CURDIR)$(if $(PYTHONPATH),:$(PYTHONPATH))

EXPERIMENTS := multi30k multi30k-best multi30k_raw tatoeba reuters openmoji

.PHONY: demo test lint $(EXPERIMENTS) paper methods optimizers reward-check notebooks kills
.PHONY: examples install-check
.PHONY: bench bench-training bench-peers bench-commands bench-methods bench-sweeps
.PHONY: bench-race bench-sizes bench-optimizers gpu gpu-check
.NOTPARALLEL:

demo: $(SETUP)
	$(RUN) -m seqmix demo

test: $(SETUP)
	$(RUN) -m pytest -q -n 2 --dist loadfile --no-loadscope-reorder -m "not example"

examples: $(SETUP)
	$(RUN) -m pytest -q -n 2 -m example

kills: $(SETUP)
	$(RUN) -m pytest -q -n 2 tests/cli/test_failures.py -k random_moments --kills 20

install-check: $(UV)
	UV=$(abspath $(UV)) .ci/install-check

# Stores fresh outputs in them. `examples` runs them too, and stores nothing.
notebooks: $(VENV)/installed
	PATH="$(abspath $(VENV))/bin:$$PATH" jupyter execute --inplace notebooks/*.ipynb

lint: $(VENV)/installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

$(EXPERIMENTS): $(SETUP)
	$(RUN) -m seqmix train experiments/$@.yaml --out $(RUNS)/$@

paper methods: $(SETUP)
	$(RUN) -m seqmix sweep experiments/$@.yaml --out $(RUNS)/$@

optimizers: $(SETUP)
	$(RUN) -m seqmix sweep experiments/$@.yaml --out $(RUNS)/$@/xent
	$(RUN) -m seqmix train experiments/$@.yaml --out $(RUNS)/$@/start stages.0.steps=1200 \
		stages.0.optimizer.learning_rate=1e-2
	$(RUN) -m seqmix sweep experiments/$@.yaml --out $(RUNS)/$@/reinforce \
		start_from=$(RUNS)/$@/start stages.0.objective.kind=reinforce
	$(RUN) experiments/convex.py > $(RUNS)/$@/convex.md

reward-check: multi30k_raw
	$(RUN) experiments/reward_check.py $(RUNS)/multi30k_raw/stages/1/valid.txt

bench: bench-training bench-peers bench-race bench-commands bench-methods bench-sizes \
	bench-sweeps bench-optimizers

bench-training: $(SETUP) $(TORCH_SETUP)
	$(RUN) experiments/benchmarks/training_speed.py --torch-python $(TORCH_RUN)

bench-peers: $(SETUP) $(TORCH_SETUP)
	XLA_PYTHON_CLIENT_PREALLOCATE=false \
		$(RUN) experiments/benchmarks/peer_speed.py --peer-python $(TORCH_RUN)

bench-race: $(SETUP) $(TORCH_SETUP)
	$(RUN) experiments/benchmarks/race_speed.py --peer-python $(TORCH_RUN)

bench-sizes: $(SETUP)
	$(RUN) experiments/benchmarks/size_speed.py

bench-commands: $(SETUP)
	$(RUN) experiments/benchmarks/command_speed.py

bench-methods: $(SETUP)
	$(RUN) experiments/benchmarks/method_speed.py
	$(RUN) experiments/benchmarks/step_speed.py

bench-sweeps: $(SETUP)
	$(RUN) experiments/benchmarks/sweep_speed.py $(SWEEP_SIZES)

bench-optimizers: $(SETUP)
	$(RUN) experiments/benchmarks/optimizer_speed.py

gpu: $(SETUP)
	$(RUN) -c "import jax; print(jax.devices('gpu')[0].device_kind)"

# The whole check on a GPU. It stops at once if JAX finds none, and otherwise goes on past failures.
gpu-check:
	$(MAKE) VENV=.venv-cuda EXTRAS=dev,cuda gpu
	$(MAKE) VENV=.venv-cuda RUNS=runs/gpu SWEEP_SIZES="--seeds 8 --side-by-side 32" \
		--keep-going bench multi30k test examples

$(UV):
	$(or $(shell command -v $(PYTHON)),python3) -m venv .venv-uv
	.venv-uv/bin/pip install --quiet uv

$(VENV)/installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --seed --allow-existing --python $(PYTHON) $(VENV)
	$(if $(OLDEST),$(INSTALL) --python $(VENV)/bin/python --resolution lowest-direct \
		--requirements pyproject.toml --extra slurm --extra tensorboard)
	$(INSTALL) --python $(VENV)/bin/python --editable ".[$(EXTRAS)]"
	touch $@

# The peers are for the benchmarks only, and have an environment of their own.
$(TORCH_VENV)/installed: | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(TORCH_VENV)
	$(INSTALL) --python $(TORCH_RUN) \
		torch sacrebleu joeynmt==2.3.0 importlib_metadata ctranslate2 safetensors
	touch $@
