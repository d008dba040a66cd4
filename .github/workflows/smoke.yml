name: Smoke run

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  demo:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make lint
      - run: make demo

  newer-nextflow:
    strategy:
      matrix:
        version: ["25.10.0", "26.04.6", latest-stable]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: nf-core/setup-nextflow@v2
        with:
          version: ${{ matrix.version }}
      - run: nextflow lint main.nf nextflow.config conf functions modules workflows
      - run: make image
      - run: nextflow run . -profile test,docker --container crosspgs:local
