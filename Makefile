VENV ?= .venv
INBOX ?=

BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --disable-pip-version-check

# Such as 580; empty without a working NVIDIA GPU.
DRIVER := $(shell nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | sed -n '1s/^\([0-9][0-9]*\)\..*/\1/p')
# JetPack brings its own TensorRT, and no other runs on a Jetson.
JETSON := $(wildcard /etc/nv_tegra_release)
# CUDA 13 needs driver 580.
GPU := $(if $(JETSON),jetson,$(if $(DRIVER),$(shell [ $(DRIVER) -ge 580 ] && echo gpu || echo gpu-cuda12)))

# TensorRT and Ray have no build for a Python newer than that of .python-version, so it is taken where there is one.
PYTHON ?= $(or $(if $(JETSON),,$(shell command -v python$(shell cat .python-version))),python3)

TEMPLATES := cloud/panthoot_cloud/web/templates
DJHTML := $(BIN)/djhtml --tabwidth 2
DENO := DENO_NO_UPDATE_CHECK=1 $(BIN)/deno

.PHONY: run test lint format

## Station, broker and HQ on this machine. ARGS takes more options, such as ARGS="--port 8080".
run: $(VENV)/base.installed $(GPU:%=$(VENV)/%.installed)
	$(if $(INBOX),,$(error Name the folder to watch: make run INBOX=DIR))
	@exec $(BIN)/panthoot up "$$INBOX" $(ARGS)

test: $(VENV)/dev.installed $(GPU:%=$(VENV)/%.installed)
	@# Two test files run at once, and the threads of their numerical libraries would spin against each other.
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest $(or $(ARGS),--numprocesses 2 --dist loadfile --durations 25)

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(DJHTML) --check $(TEMPLATES)
	$(BIN)/djlint --lint $(TEMPLATES)
	$(DENO) fmt --check
	$(DENO) lint

format: $(VENV)/dev.installed
	$(BIN)/ruff format .
	$(DJHTML) $(TEMPLATES)
	$(DENO) fmt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 12) and "panthoot needs Python 3.12 or newer: make PYTHON=python3.14 ...")'
	$(PYTHON) -m venv $(if $(JETSON),--system-site-packages) $(VENV)

$(VENV)/base.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

$(VENV)/dev.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable ".[train,yolo,ray,postgres,dev]"
	@touch $@ $(VENV)/base.installed

# pycuda goes first: it is compiled, which fails without the CUDA toolkit, and TensorRT is a long download.
# After a failure panthoot still runs and reports the idle GPU, and the next make tries again.
$(VENV)/gpu.installed $(VENV)/gpu-cuda12.installed $(VENV)/jetson.installed: pyproject.toml | $(BIN)/pip
	@$(INSTALL) --retries 1 pycuda $(if $(JETSON),,&& $(INSTALL) --editable ".[$(GPU)]") && touch $@ \
		|| echo 'The GPU libraries did not install, so the CPU will do the work for now. See docs/gpu.md.' >&2
