# make preprocess [SQUAD=FOLDER] [VECTORS=FILE]     make train [PRESET=NAME] [FLAGS="--epochs 12"]
PYTHON ?= python3
VENV ?= .venv
PRESET ?= dropout-0.8
WORD_PIECES ?= sentence-transformers/all-MiniLM-L6-v2
TABLE ?= wang-jiang unregularized dropout-0.8 dropout-0.5

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
SQUAD_FLAGS := $(if $(SQUAD),--train_file "$(SQUAD)/train-v1.1.json" --dev_file "$(SQUAD)/dev-v1.1.json")
# Each kind of word vectors has a data folder of its own.
data_dir = $(if $(filter plus %-wordpiece,$(1)),data/wordpiece,data)

.PHONY: install demo test lint stress bench preprocess train table

install: $(INSTALLED)

$(INSTALLED): setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@

demo: $(INSTALLED)
	$(BIN)/python -m qa demo

test: $(INSTALLED)
	$(BIN)/python -m pytest -n 2

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy qa benchmarks tools *.py
	$(BIN)/lint-imports --no-cache

stress: $(INSTALLED)
	$(BIN)/python -m pytest -m stress --durations 0

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(if $(SQUAD),--squad "$(SQUAD)") $(FLAGS)

PREPROCESS := $(BIN)/python preprocess.py $(SQUAD_FLAGS) $(if $(VECTORS),--vectors "$(VECTORS)") --drop_long

preprocess: $(INSTALLED)
	$(PREPROCESS)

data/qa-data.json: | $(INSTALLED)
	$(PREPROCESS)

data/wordpiece/qa-data.json: | $(INSTALLED)
	$(BIN)/python preprocess.py $(SQUAD_FLAGS) --vectors "$(WORD_PIECES)" --data_dir data/wordpiece \
		$(if $(SOFT_LABELS),--soft_labels "$(SOFT_LABELS)") $(if $(HINTS),--hints "$(HINTS)") --drop_long

train: $(INSTALLED) $(call data_dir,$(PRESET))/qa-data.json
	$(BIN)/python train.py --preset $(PRESET) --data_dir $(call data_dir,$(PRESET)) $(FLAGS)

table: $(INSTALLED)
	@for preset in $(TABLE); do $(MAKE) --no-print-directory train PRESET=$$preset >&2 || exit; done
	@$(BIN)/python -m qa table $(addprefix runs/,$(TABLE))
