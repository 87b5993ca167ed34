name: CI
on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions: {}

jobs:
  tests:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: python dev.py lint
      - run: python dev.py test

  # Most tests assume Linux's confinement and paths, so these systems run those that do not.
  other-systems:
    runs-on: ${{ matrix.system }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python dev.py demo
      - run: python dev.py test tests/recipes tests/judge tests/released tests/harness/test_broken_tests.py

  # The same script as on a developer's machine, with act, Ollama and the other programs.
  tools:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: |
          "$CONDA/bin/conda" create --yes --prefix "$RUNNER_TEMP/mamba" --override-channels --channel conda-forge micromamba
          PATH="$PATH:$RUNNER_TEMP/mamba/bin" bash .ci/run

  verifybot:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # A check run.
      pull-requests: write # One comment.
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install .
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not know the newer $/ yet.
        env:
          VERIFYBOT_EXCLUDE: examples/buggy,benchmarks # Both hold bugs on purpose.
        with:
          groq-api-key: ${{ secrets.GROQ_API_KEY }}
