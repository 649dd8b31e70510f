# Builds without a GPU, so that the GPU is held for the checks alone. docs/nightly.md says what
# the runner needs, and docs/ci.md how to pin a baseline.
name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      pin:
        description: Instead of running, make this nightly run the baseline (its name ends its job's page)
        type: string

permissions:
  contents: read

concurrency:
  group: nightly

defaults:
  run:
    shell: bash

env:
  # A folder of the GPU runner that outlives its jobs. Empty: assay-nights in its home.
  ASSAY_NIGHTS: ${{ vars.ASSAY_NIGHTS }}

jobs:
  # Nothing else moves the baseline, so a regression stays red until it is fixed or accepted.
  pin:
    if: ${{ inputs.pin }}
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 5
    env:
      NIGHT: ${{ inputs.pin }}
    steps:
      - name: Move the baseline
        run: |
          cd "${ASSAY_NIGHTS:-$HOME/assay-nights}"
          ls "history/$NIGHT/results.json"
          ln -sfn "history/$NIGHT" pinned
          echo "$GITHUB_ACTOR pinned the nightly run \`$NIGHT\`." >> "$GITHUB_STEP_SUMMARY"

  bundle:
    if: ${{ !inputs.pin }}
    runs-on: ubuntu-24.04
    container: debian:bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ./run bundle
      - uses: actions/upload-artifact@v4
        with:
          name: bundle
          path: build/assay-bundle.tar.gz
          if-no-files-found: error

  gpu:
    needs: bundle
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 25
    env:
      ASSAY_PYTHON: ${{ vars.ASSAY_PYTHON }}
    steps:
      # The runner empties its temporary folder for each job, so nothing is left of the last run.
      - uses: actions/download-artifact@v4
        with:
          name: bundle
          path: ${{ runner.temp }}
      - name: Run every suite
        working-directory: ${{ runner.temp }}
        run: |
          tar -xzf assay-bundle.tar.gz
          pinned=${ASSAY_NIGHTS:-$HOME/assay-nights}/pinned
          baseline=()
          if [ -L "$pinned" ] || [ -e "$pinned" ]; then
            baseline=(--baseline "$pinned")
          else
            echo "::warning::No nightly run is pinned, so regressions go unnoticed. See docs/ci.md."
          fi
          assay-bundle/bin/assay nightly --out night "${baseline[@]}"
      # Inside the nightly run's folder, the planted mistakes are kept but stay off the dashboard.
      - name: Judge the Triton kernels of the examples
        if: ${{ !cancelled() }}
        timeout-minutes: 10
        working-directory: ${{ runner.temp }}
        env:
          TRITON_INTERPRET: "0"
          PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1"
        run: |
          share=$PWD/assay-bundle/share
          PYTHONPATH=$share/assay/package:$share/assay/python "${ASSAY_PYTHON:-python3}" -m pytest \
            -q -rs -p assay.pytest_plugin --assay-out night/kernels "$share/doc/assay/examples/kernels"
      - name: Post the summary, keep the nightly run and build the dashboard over all nightly runs
        if: ${{ always() }}
        working-directory: ${{ runner.temp }}
        run: |
          nights=${ASSAY_NIGHTS:-$HOME/assay-nights}
          name=$(date -u +%Y%m%d-%H%M%S)
          cat night/summary.md >> "$GITHUB_STEP_SUMMARY"
          mkdir -p "$nights/history"
          cp -r night "$nights/history/$name"
          echo "This nightly run is kept as \`$name\`." >> "$GITHUB_STEP_SUMMARY"
          baseline=()
          if [ -e "$nights/pinned" ]; then
            baseline=(--baseline "$nights/pinned")
          fi
          assay-bundle/bin/assay report "$nights/history" "${baseline[@]}" --out site
      - if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: night
          path: |
            ${{ runner.temp }}/night
            ${{ runner.temp }}/site
