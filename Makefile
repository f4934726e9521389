PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint bench install release

run: $(INSTALLED)
	$(BIN)/python -m watermark_lab task=removal loss=l1+perceptual -m

test: $(INSTALLED)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/training.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/removers.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/prints.py
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/curators.py speed files

# Trains both shipped picture models further, calibrates the detector and ships them; see docs/training.md.
SEED ?= 1
TIME ?= 00:06:00:00
release: release-detection release-removal

release-detection: OWN = data.difficult=$(SET)/difficult.txt

release-%: $(INSTALLED)
	$(BIN)/python -m watermark_lab experiment=release_$* data.root=$(SET) weights=shipped seed=$(SEED) \
		trainer.max_time=$(TIME) hydra.run.dir=outputs/release-$*-$(SEED) $(OWN) $(ARGS)
	$(BIN)/python -m watermark_lab.suite.ship outputs/release-$*-$(SEED)

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev]"
	touch $@
