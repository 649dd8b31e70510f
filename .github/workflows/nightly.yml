# Builds without a GPU, so that the card is held for the checks alone. docs/nightly.md says what
# the runner needs.
name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: nightly

jobs:
  bundle:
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
    timeout-minutes: 15
    env:
      ASSAY_PYTHON: ${{ vars.ASSAY_PYTHON }}
    steps:
      # The runner empties its temporary folder for each job, so nothing is left of last night.
      - uses: actions/download-artifact@v4
        with:
          name: bundle
          path: ${{ runner.temp }}
      - name: Run every suite
        working-directory: ${{ runner.temp }}
        run: |
          tar -xzf assay-bundle.tar.gz
          assay-bundle/bin/assay nightly --out night
      - if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: night
          path: ${{ runner.temp }}/night
