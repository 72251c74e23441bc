name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: Install Rust and micromamba
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
          "$CONDA/bin/conda" create --quiet --yes --prefix "$RUNNER_TEMP/mamba" --override-channels --channel conda-forge micromamba
          echo "$RUNNER_TEMP/mamba/bin" >> "$GITHUB_PATH"
      - name: Run every check
        # The tests make namespaces and install packs in them, which takes root.
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo env PATH="$PATH" RUSTUP_HOME="$HOME/.rustup" TEMPA_TOOLS=/var/tmp/tempa-tools .ci/run
