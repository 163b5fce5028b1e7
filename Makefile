# Each target sets up what it needs in .venv. All that it takes is Python 3.11 or newer.
PYTHON ?= python3
TORCH ?= torch
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
UV := $(BIN)/uv
INSTALL := $(UV) pip install --quiet --python .venv
# PyTorch comes through pip, whose configuration may point at a CPU build that is far smaller than the default one.
INSTALL_TORCH = -m pip install --quiet --disable-pip-version-check --no-compile "$(TORCH)"

.PHONY: example test trainers lint style types layers docs weights benchmark lowest installs clean

example: .venv/has-example  ## Tune an SVM, beside random search
	$(BIN)/python examples/svm.py

test: .venv/has-test  ## Run the tests; ARGS goes to pytest
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

trainers: .venv/has-trainers  ## Test the callbacks against Lightning, Keras, Transformers and MLflow
	$(BIN)/python -m pytest tests/integrations/trainers $(ARGS)

lint: style types layers

style: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: .venv/has-test .venv/has-lint
	$(BIN)/mypy

layers: .venv/has-lint
	$(BIN)/lint-imports
	$(BIN)/python .ci/cycles.py

docs: .venv/has-docs  ## Build the manual in site/
	$(BIN)/mkdocs build --strict

weights: .venv/has-test  ## Train the default acquisition's network anew; ARGS goes to the script
	$(BIN)/python $(INSTALL_TORCH)
	$(BIN)/python training/train.py $(ARGS)

benchmark: .venv/has-benchmark .venv-hebo/has-peer .venv-baybe/has-peer  ## Compare the search with its peers; ARGS goes to the script
	$(BIN)/python benchmarks/run.py $(ARGS)

lowest: .venv/has-uv  ## Run the tests on the oldest release of every dependency
	$(UV) venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(UV) pip install --quiet --python .venv-lowest --resolution lowest-direct --editable ".[all]" --group test
	$(subst .venv,.venv-lowest,$(BIN))/python -m pytest $(ARGS)

installs: .venv/has-uv  ## Install from the wheel and from git in clean environments, and use the result
	$(BIN)/python .ci/installs.py $(ARGS)

clean:
	rm -rf .venv .venv-lowest .venv-hebo .venv-baybe dist site

.venv/has-uv:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Leadline needs Python 3.11 or newer. Name one: make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	@touch $@

.venv/has-example: pyproject.toml .venv/has-uv
	$(INSTALL) --editable ".[sklearn]"
	@touch $@

.venv/has-trainers: pyproject.toml .venv/has-uv
	$(BIN)/python $(INSTALL_TORCH)
	$(INSTALL) --editable ".[lightning,keras,transformers,mlflow]" --group trainers
	@touch $@

.venv/has-benchmark: pyproject.toml .venv/has-uv
	$(BIN)/python $(INSTALL_TORCH)
	$(INSTALL) --editable ".[sklearn,optuna,lightgbm]" --group benchmark
	@touch $@

# Left to itself, the resolver picks a GPy that is too old to build.
.venv-hebo/has-peer: ALSO = "gpy>=1.13"

# A peer that pins versions of its own gets an environment of its own. The benchmark goes on without one that fails here.
.venv-%/has-peer: .venv/has-uv
	$(PYTHON) -m venv $(@D)
	-$(subst .venv,$(@D),$(BIN))/python $(INSTALL_TORCH) && $(UV) pip install --quiet --python $(@D) $* $(ALSO) && touch $@

.venv/has-%: pyproject.toml .venv/has-uv
	$(INSTALL) --editable "$(if $(filter test,$*),.[all],.)" --group $*
	@touch $@
