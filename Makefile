# Needs Python 3.11 or later and Rust 1.89 or later. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock $(shell find rust/core rust/bindings -name '*.rs' -o -name Cargo.toml)

.PHONY: demo test lint docs installs bench peers

demo: .venv/built
	$(BIN)/waldvision detect "$$($(BIN)/python -c 'import skimage; print(skimage.data_dir)')/astronaut.png" --draw out
	@echo "The picture is out/astronaut.png"

test: .venv/built
	cargo test --release --locked --package waldvision --tests
	cargo test --release --locked --package waldvision --doc
	$(BIN)/pytest

lint: .venv/built
	cargo fmt --all --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest waldvision._core

docs: .venv/built
	$(BIN)/sphinx-build --quiet --fail-on-warning docs docs/_build
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --package waldvision --no-deps

# Each way to install, into a clean environment. All but the wheel compile everything anew.
WAYS ?= wheel sdist git
installs: .venv/built
	$(BIN)/python tests/installs.py $(WAYS)

bench:
	cargo bench

# What the scripts in benches/peers compare with.
peers: .venv/built
	$(BIN)/pip install --quiet --group peers

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'
	$(BIN)/pip install --quiet --group dev
	touch $@

.venv/built: .venv/installed $(SOURCES)
	VIRTUAL_ENV=$(abspath .venv) $(BIN)/maturin develop --release --locked
	touch $@
