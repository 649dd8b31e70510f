name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test-and-lint:
    runs-on: ubuntu-24.04
    # Debian has the clang-22 that the lint needs. The bundle's test traces its child processes.
    container:
      image: debian:bookworm
      options: --cap-add SYS_PTRACE
    timeout-minutes: 70
    env:
      CCACHE_DIR: /tmp/ccache
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install micromamba, which brings actionlint
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          generate-run-shell: false
      - uses: actions/cache@v4
        with:
          path: /tmp/ccache
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - name: Test, build and try the wheel, and lint
        run: .ci/run
      - name: Post the summaries of the runs that did not pass
        if: ${{ failure() }}
        run: |
          for summary in build*/test-results/*/summary.md; do
            if [ -f "$summary" ] && ! grep -q '^# assay [a-z]*: passed$' "$summary"; then
              cat "$summary" >> "$GITHUB_STEP_SUMMARY"
            fi
          done
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: test-results
          path: |
            build/test-results
            build/Testing/Temporary/LastTest.log
            build-wheel/test-results
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/*.whl
          if-no-files-found: error
