PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint docs bench soak

# Each stamp records an installation. The base one has no torch, so the demo's first answers
# come quickly.
.venv/base: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/rl: .venv/base
	$(PIP) --editable '.[rl]'
	touch $@

.venv/dev: .venv/rl requirements-dev.txt
	$(PIP) --editable '.[all]' --requirement requirements-dev.txt
	touch $@

# numba's cache misses a change to a kernel that another file calls.
.venv/kernels: $(shell grep -rlw njit --include='*.py' cgt rscg socf) | .venv/base
	find cgt rscg socf -name '*.nb[ic]' -delete
	touch $@

demo: .venv/base .venv/kernels
	$(BIN)/cgt solve examples/skane.csv
	rm -rf build/demo
	$(BIN)/rscg reproduce --quick --out build/demo/rscg
	$(MAKE) --silent .venv/rl
	$(BIN)/socf reproduce --quick --out build/demo/socf

test: lint .venv/kernels
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/dev .venv/kernels
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/sphinx-build --fail-on-warning --quiet docs docs/_build/html

bench: .venv/dev .venv/kernels
	$(BIN)/python -m benchmarks $(ONLY)

soak: .venv/dev .venv/kernels
	$(BIN)/python -m tests.soak
