PYTHON ?= python3
BIN := .venv/bin
RELIAB := $(BIN)/reliab
EXPERIMENTS := importance enhancement multiview-paper multiview-fair multilabel-halves multilabel-cv causes leaderboard
COMMITTED = $(patsubst %/run.json,%,$(wildcard $(EXPERIMENTS:%=results/%/run.json)))
ENCODERS := all-MiniLM-L6-v2 paraphrase-multilingual-MiniLM-L12-v2
BENCHMARKS := start_up suite_run estimates later_baselines multilabel_peers solvers large_data_settings many_rows feature_selectors label_selectors selection_curve reading predicting compiling many_labels auto_speed auto_budget false_wins

# The libraries are installed without bytecode, so each import must be free to keep its own.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: tables printed-tables silent-tables test test-text test-wheel test-floors lint reproduce suites pages bench lock

tables: .venv/has-base
	@$(MAKE) --no-print-directory --jobs 2 printed-tables silent-tables
	@echo "Fitted on this machine, just now or from its cache: results/quickstart results/quickstart-multiview"
	@echo "Rebuilt from committed scores, fitting nothing: $(COMMITTED)"

printed-tables:
	@$(RELIAB) run --config configs/quickstart.toml
	@$(RELIAB) run --config configs/quickstart-multiview.toml
	@$(RELIAB) tables results/multilabel-cv

# This runs beside a progress bar, so it speaks only if it fails.
silent-tables:
	@said=$$($(RELIAB) tables $(filter-out results/multilabel-cv,$(COMMITTED)) 2>&1 > /dev/null) \
		|| { echo "$$said" >&2; exit 1; }

test: .venv/has-dev
	$(BIN)/pytest -q -n auto --dist worksteal

# The tests that need PyTorch, in an environment of their own. They never download, so the encoders come first.
test-text: .venv-text/ready
	.venv-text/bin/pytest -q tests/preprocessing/test_encoders.py tests/test_torch_example.py

.venv-text/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-text
	.venv-text/bin/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[text]" pytest hypothesis
	for name in $(ENCODERS); do \
		.venv-text/bin/hf download sentence-transformers/$$name --quiet \
			--include model.safetensors --include "*.json" --include "*.txt" --include "*.model" || exit; \
	done
	@touch $@

# The wheel, in a fresh environment outside the checkout.
test-wheel: .venv/has-dev
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir "$$scratch" .; \
	$(PYTHON) -m venv "$$scratch/environment"; \
	"$$scratch/environment/bin/python" -m pip install --quiet --no-compile --constraint constraints.txt "$$scratch"/*.whl; \
	"$$scratch/environment/bin/python" .ci/installed.py

# The tests with each dependency at the oldest version that pyproject.toml allows.
test-floors:
	uv venv --quiet --clear --python 3.11 .venv-floors
	uv pip install --quiet --python .venv-floors --resolution lowest-direct --editable . \
		--requirements pyproject.toml --extra dev
	.venv-floors/bin/pytest -q -n auto

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reproduce: .venv/has-dev
	for name in $(EXPERIMENTS); do $(RELIAB) run --config configs/$$name.toml || exit; done
	$(BIN)/python docs/generate.py

suites: .venv/has-base
	$(BIN)/python data/suites/build.py multiview
	$(BIN)/python data/suites/build.py standard
	$(BIN)/python data/suites/build.py multilabel-selection

pages: .venv/has-dev
	$(BIN)/python docs/generate.py

bench: .venv/has-bench
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || exit; done

lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".$(if $(filter base,$*),,[$*])"
	@touch $@
