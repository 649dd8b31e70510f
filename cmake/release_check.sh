# ./run release-check. Each step is a function below, and runs in a shell of its own.

release_steps=(install archive fetch fetch-ops second-python harness sanitize second-torch)
skipped_status=77

skip() {
  say "skipped: $*"
  exit "$skipped_status"
}

# as_a_user PYTEST_ARGS...: runs tests of cmake/tests, which use Assay from outside.
as_a_user() {
  set_up test
  build assay_cli assay_plugins
  cd "$root/cmake/tests"
  ASSAY_BUILD_DIR=$build_dir "$python" -B -m pytest -q -rs -p no:cacheprovider --thorough "$@"
}

needs_the_op_library() { [[ $preset != harness ]] || skip "the harness preset has no op library"; }

step_install() { as_a_user test_installed.py test_add_check.py --route install; }

step_archive() { as_a_user test_installed.py test_add_check.py --route archive; }

step_fetch() { as_a_user test_fetched.py -k harness; }

step_fetch_ops() {
  needs_the_op_library
  as_a_user test_fetched.py -k op_library
}

step_second_python() {
  needs_the_op_library
  conda_install "$root/.venv-second" python=3.12 numpy=2.5 scipy mpmath ||
    skip "Python 3.12 could not be installed"
  ASSAY_SECOND_PYTHON=$root/.venv-second/bin/python "$root/run" test -R '^cli\.bundle$'
}

step_harness() {
  ASSAY_PRESET=harness ASSAY_TORCH='' ASSAY_TORCH_PREFIX='' ASSAY_BUILD_DIR=$build_dir-harness \
    "$root/run" test
}

step_sanitize() { ASSAY_PRESET=sanitize ASSAY_BUILD_DIR=$build_dir-sanitize "$root/run" test; }

step_second_torch() {
  [[ -n ${ASSAY_SECOND_TORCH:-}${ASSAY_SECOND_TORCH_PREFIX:-} ]] ||
    skip "neither ASSAY_SECOND_TORCH nor ASSAY_SECOND_TORCH_PREFIX is set"
  ASSAY_PRESET=default ASSAY_BUILD_DIR=$build_dir-second-torch ASSAY_TORCH=${ASSAY_SECOND_TORCH:-} \
    ASSAY_TORCH_PREFIX=${ASSAY_SECOND_TORCH_PREFIX:-} "$root/run" check
}

# Sets $outcome. A condition such as `||` would switch `set -e` off inside the step.
run_step() {
  set +e
  (
    set -e
    "step_${1//-/_}"
  )
  case $? in
    0) outcome=passed ;;
    "$skipped_status") outcome=skipped ;;
    *) outcome=FAILED ;;
  esac
  set -e
}

# release_check [STEP...]: runs them all, whatever fails. Exits with 2 if all were skipped.
release_check() {
  (($# > 0)) || set -- "${release_steps[@]}"
  local step start outcome table=""
  for step in "$@"; do
    [[ $step != *\ * && " ${release_steps[*]} " == *" $step "* ]] ||
      die "release-check has no step '$step'; it has: ${release_steps[*]}"
  done
  trap 'die "interrupted"' INT
  for step in "$@"; do
    say "release-check: $step"
    start=$SECONDS
    run_step "$step"
    table+=$(printf '\n%-14s %-8s %5d s' "$step" "$outcome" $((SECONDS - start)))
  done
  echo "$table"
  [[ $table != *FAILED* ]] || exit 1
  [[ $table == *passed* ]] || exit 2
}
