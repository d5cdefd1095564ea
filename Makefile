PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
OLDEST := _build/oldest

.PHONY: book test oldest lab kernels lint handouts clean

# --all, because Sphinx cannot see that a change in adm_lib changes a page's numbers.
book: kernels
	$(BIN)/jupyter-book build . --all -W --keep-going

# The browser tests drive the built pages.
test: book
	$(BIN)/pytest

# The library's tests, on the oldest releases that pyproject.toml allows. They need Python 3.11.
oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/pip install --quiet uv
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct -e ".[rl]"
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST) pytest nbval jupytext
	$(OLDEST)/bin/pytest adm_lib tests --ignore tests/book --ignore tests/browser

lab: kernels
	$(BIN)/jupytext-config set-default-viewer markdown myst
	$(BIN)/jupyter lab index.md

# Compiles the team solvers now, so that no page waits for it. Quick once they are cached.
kernels: $(READY)
	$(BIN)/python -m adm_lib.teams

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy adm_lib tools

handouts: kernels
	$(BIN)/python tools/handouts.py _build/handouts

clean:
	rm -rf _build

$(READY): pyproject.toml requirements.txt requirements-dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@
