PYTHON ?= python3
VENV ?= .venv
INBOX ?=

BIN := $(VENV)/bin

# pycuda is compiled, which needs the CUDA toolkit. Without it panthoot still runs, and reports the idle GPU.
ADD_GPU_EXTRA = ! nvidia-smi -L >/dev/null 2>&1 || $(BIN)/pip install --disable-pip-version-check --editable ".[gpu]" \
	|| echo 'The gpu extra did not install, so the CPU will do the work. See docs/gpu.md.' >&2

.PHONY: run test lint

## Station, broker and HQ on this machine. ARGS takes more options, such as ARGS="--port 8080".
run: $(VENV)/base.installed
	$(if $(INBOX),,$(error Name the folder to watch: make run INBOX=DIR))
	@exec $(BIN)/panthoot up "$$INBOX" $(ARGS)

test: $(VENV)/dev.installed
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "panthoot needs Python 3.11 or newer: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable .
	@$(ADD_GPU_EXTRA)
	@touch $@

$(VENV)/dev.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable ".[train,yolo,ray,postgres,dev]"
	@$(ADD_GPU_EXTRA)
	@touch $@ $(VENV)/base.installed
