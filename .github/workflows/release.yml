# Builds the wheels and the source distribution, and tries each. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.name }}
    # Each wheel is built on its own kind of machine, so that it can be run there.
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { name: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { name: macos-x86_64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { name: macos-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { name: windows-x86_64, runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { name: windows-arm64, runner: windows-11-arm, target: aarch64-pc-windows-msvc }
          - { name: sdist, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      # The wheels use the stable ABI, so one serves every Python from 3.11.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Build the wheel
        if: matrix.name != 'sdist'
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --out dist

      - name: Build the source distribution
        if: matrix.name == 'sdist'
        uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist

      - name: Install it
        run: python -m pip install dist/*

      - name: Run it outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          waldvision info
          python - <<'END'
          import numpy as np
          import waldvision as wv

          detector = wv.Detector.pretrained("face")
          assert detector.labels == ("face",)
          assert len(detector.detect(np.full((480, 640), 128, np.uint8))) == 0
          END

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist
          if-no-files-found: error
