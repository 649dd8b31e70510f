# The set-up steps of ./run, which sets $root. Each step does nothing when its result is in place.

say() { echo "run: $*" >&2; }

die() {
  say "$*"
  exit 2
}

has() { command -v "$1" > /dev/null; }

pinned_torch() { sed -n 's/^torch==//p' "$root/cmake/requirements/torch.txt"; }

# ---- Settings ----

check_settings() {
  [[ -z $torch_prefix || -d $torch_prefix ]] || die "ASSAY_TORCH_PREFIX: $torch_prefix is not a folder"
  [[ -n $torch_version ]] || return 0
  [[ $torch_version =~ ^[0-9]+\.[0-9]+[0-9a-z.+]*$ ]] ||
    die "ASSAY_TORCH: expected a version such as 2.15.0 but received '$torch_version';" \
      "a folder goes in ASSAY_TORCH_PREFIX"
  [[ -z $torch_prefix ]] || die "ASSAY_TORCH and ASSAY_TORCH_PREFIX are both set; choose one"
  [[ $preset != harness ]] || die "ASSAY_TORCH is set, but the harness preset has no libtorch"
}

# Each libtorch has a build folder of its own, so that trying one does not discard another's build.
read_settings() {
  preset=${ASSAY_PRESET:-default}
  torch_version=${ASSAY_TORCH:-}
  torch_prefix=${ASSAY_TORCH_PREFIX:+$(realpath -ms "$ASSAY_TORCH_PREFIX")}
  jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
  check_settings
  [[ $torch_version != "$(pinned_torch)" || -n ${ASSAY_PYTHON:-} ]] || torch_version=

  venv=$root/.venv${torch_version:+-torch-$torch_version}
  build_dir=$root/build
  [[ $preset == default ]] || build_dir+=-$preset
  [[ -z $torch_version ]] || build_dir+=-torch-$torch_version
  [[ -z $torch_prefix ]] || build_dir+=-torch-$(cksum <<< "$torch_prefix" | cut -d ' ' -f 1)
  build_dir=$(realpath -ms "${ASSAY_BUILD_DIR:-$build_dir}")
  # With paths relative to the checkout, its build folders share what does not include libtorch.
  export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$root}
}

# ---- System packages ----

# Each Debian package, with a program or header that shows it is present on any distribution.
build_packages=(
  g++:g++ cmake:cmake ninja-build:ninja
  libgtest-dev:gtest/gtest.h libgmock-dev:gmock/gmock.h librapidcheck-dev:rapidcheck.h
  libbenchmark-dev:benchmark/benchmark.h nlohmann-json3-dev:nlohmann/json.hpp
  libcli11-dev:CLI/CLI.hpp libfmt-dev:fmt/format.h libpugixml-dev:pugixml.hpp
  libgloo-dev:gloo/context.h libsimdjson-dev:simdjson.h valgrind:valgrind/callgrind.h
  libmsgpack-cxx-dev:msgpack.hpp zlib1g-dev:zlib.h
)
test_packages=(chromium:chromium git:git pkg-config:pkg-config strace:strace)
lint_packages=(clang-22:clang++-22 clang-format-22:clang-format-22 clang-tidy-22:clang-tidy-22)

has_file() {
  local prefix prefixes
  IFS=: read -ra prefixes <<< "/usr:/usr/local:${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    [[ ! -f $prefix/include/$1 ]] || return 0
  done
  return 1
}

can_install() { has apt-get && { ((EUID == 0)) || has sudo; }; }

apt_install() {
  can_install || die "install these packages (Debian's names) and try again: $*"
  say "installing system packages: $*"
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  # These two repair an interrupted install and stale lists; the install decides on success.
  "${as_root[@]}" dpkg --configure -a || true
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" apt-get install -qq -y --no-install-recommends --fix-broken "$@" ||
    die "could not install $*"
}

install_system_packages() {
  local entry missing=()
  for entry in "$@"; do
    has "${entry#*:}" || has_file "${entry#*:}" || missing+=("${entry%%:*}")
  done
  if can_install && ! has ccache; then
    missing+=(ccache)
  fi
  ((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

# ---- Python. Arguments name groups of packages, which `pins` lists. ----

# For ASSAY_TORCH: the headers that a wheel lacks, for the version of CUDA that it was built with.
cuda_header_pins() {
  local cuda
  cuda=$(sed -n "s/^cuda.* = '\(.*\)'$/\1/p" "$venv"/lib/python*/site-packages/torch/version.py)
  case $cuda in
    "") ;;
    12.*) echo "cuda-toolkit[cccl,nvcc]==$cuda.*" ;;
    *) echo "cuda-toolkit[cccl,crt]==$cuda.*" ;;
  esac
}

pins() {
  case $1 in
    chosen-torch) echo "torch==$torch_version" ;;
    cuda-headers) cuda_header_pins ;;
    *) cat "$root/cmake/requirements/$1.txt" ;;
  esac
}

check_version() {
  "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die "$1 is not Python 3.11 or newer; name one with ASSAY_PYTHON"
}

use_given_python() {
  python=$(command -v "$ASSAY_PYTHON") || die "ASSAY_PYTHON: $ASSAY_PYTHON is not a program"
  python=$(realpath -s "$python")
  check_version "$python"
  local group missing
  # NVIDIA's wheels hold only headers, which CMake can also take from a toolkit.
  missing=$(for group in "$@"; do pins "$group"; done | sed /^nvidia-/d | "$python" -c '
import importlib.util, sys
print(*(pin for pin in sys.stdin.read().split() if not importlib.util.find_spec(pin.split("=")[0])))')
  [[ -z $missing ]] || die "ASSAY_PYTHON: $python lacks these packages: $missing"
}

# Only such an environment may be thrown away.
venv_is_ours() { [[ ! -L $venv ]] && [[ -e $venv/made-by-run || -z $(ls -A "$venv" 2> /dev/null) ]]; }

create_venv() {
  local base=${ASSAY_PYTHON:-python3}
  [[ $base == python3 ]] || has "$base" || die "ASSAY_PYTHON: $base is not a program"
  "$base" -c 'import ensurepip' 2> /dev/null || apt_install python3-venv
  check_version "$base"
  say "creating $venv"
  touch "$venv-unfinished"
  { rm -rf "$venv" && mkdir "$venv" && touch "$venv/made-by-run" && "$base" -m venv "$venv"; } ||
    die "could not create $venv"
}

use_venv() {
  python=$venv/bin/python
  # pip takes a half-written package for a whole one, so an interrupted install starts again.
  if [[ -e $venv-unfinished || ! -x $python ]] && venv_is_ours; then
    create_venv
  fi
  [[ -x $python ]] || die "$venv has no Python, and ./run did not make it: remove it, or set ASSAY_PYTHON"
  local group wanted
  for group in "$@"; do
    mapfile -t wanted < <(pins "$group")
    if ((${#wanted[@]} > 0)) && ! pins "$group" | cmp -s - "$venv/installed-$group.txt"; then
      say "installing into $venv: ${wanted[*]}"
      touch "$venv-unfinished"
      "$python" -m pip install --disable-pip-version-check "${wanted[@]}" ||
        die "could not install ${wanted[*]}"
      pins "$group" > "$venv/installed-$group.txt"
    fi
  done
  rm -f "$venv-unfinished"
}

# ---- conda-forge, for what neither Debian nor its makers package ----

# conda_install FOLDER PACKAGE...: fails, and says why, if they cannot be had.
conda_install() {
  local folder=$1 stamp=$1/installed.txt
  shift
  [[ ! -f $stamp || $(< "$stamp") != "$*" ]] || return 0
  has micromamba || { say "there is no micromamba to install $*" && return 1; }
  say "installing into $folder: $*"
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" ||
    { say "could not install $*" && return 1; }
  echo "$*" > "$stamp"
} >&2

# The lint reports a skip if this finds none.
provide_actionlint() {
  if ! has actionlint && conda_install "$root/.venv-actionlint" actionlint=1.7.12; then
    PATH=$root/.venv-actionlint/bin:$PATH
  fi
}

# ---- CMake ----

configure() {
  local stamp=$build_dir/run-settings.txt settings
  local options=(--preset "$preset" "-DPython3_EXECUTABLE=$python" "-DASSAY_TORCH_PREFIX=$torch_prefix")
  settings="$root ${options[*]} $(cksum < "$root/CMakePresets.json")"
  if [[ ! -f $build_dir/build.ninja || ! -f $stamp || $(< "$stamp") != "$settings" ]]; then
    say "configuring $build_dir"
    rm -f "$stamp"
    cmake -S "$root" -B "$build_dir" --fresh --no-warn-unused-cli "${options[@]}" ||
      die "could not configure $build_dir"
    echo "$settings" > "$stamp"
  fi
}

# Makes two runs in one checkout take turns. `build` releases the lock.
lock() {
  exec 9< "$root"
  flock --nonblock 9 || { say "waiting for another run to finish its set-up" && flock 9; }
}

# set_up assay|test|lint: installs what that command needs, and configures the build.
set_up() {
  local packages=("${build_packages[@]}") groups=(reference)
  [[ $1 != test ]] || packages+=("${test_packages[@]}")
  [[ $1 != lint ]] || packages+=("${lint_packages[@]}")
  [[ $1 == assay ]] || groups+=("$1")
  [[ -n $torch_version$torch_prefix || $preset == harness ]] || groups+=(torch)

  lock
  install_system_packages "${packages[@]}"
  if [[ -n $torch_version ]]; then
    use_venv chosen-torch cuda-headers "${groups[@]}"
    # It only served as the base of that environment.
    unset ASSAY_PYTHON
  elif [[ -n ${ASSAY_PYTHON:-} ]]; then
    use_given_python "${groups[@]}"
  else
    use_venv "${groups[@]}"
  fi
  configure
} >&2

build() {
  cmake --build "$build_dir" --parallel "$jobs" --target "$@" >&2 9<&- || die "could not build $*"
  exec 9<&-
}
