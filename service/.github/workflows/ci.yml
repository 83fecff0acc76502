name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx install uv
      - run: uv run ruff check
      - run: uv run mypy
      - run: uv run pytest
      - run: docker build .
