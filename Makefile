# Needs Python 3.11 or later and Rust 1.89 or later. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

.PHONY: demo test lint bench peers

demo: .venv/built
	$(BIN)/waldvision detect "$$($(BIN)/python -c 'import skimage; print(skimage.data_dir)')/astronaut.png" --draw out
	@echo "The picture is out/astronaut.png"

test: .venv/built
	cargo test --release --locked --package waldvision
	$(BIN)/pytest

lint: .venv/built
	cargo fmt --all --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest waldvision._core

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
