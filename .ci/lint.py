"""Runs every linter over the repository, or over the files given. Start it with `./run lint`."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
IGNORED_FOLDER = re.compile(r"build(-.*)?|out|\.git|\.venv.*|.*_cache|__pycache__")
CPP_SUFFIXES = (".c", ".cpp", ".h", ".hpp")
TYPED_FOLDERS = tuple(
    ROOT / path
    for path in (
        "lib/api/codegen",
        "reference/src",
        "perf/peers",
        "perf/calibrate.py",
        "perf/formula_cost.py",
        "perf/opinfo_speed.py",
        "cli/host.py",
        "cmake/fetch_libraries.py",
        "examples/worker",
        "python/assay",
    )
)
GCC_PCH_FLAGS = ("-Winvalid-pch", "-fpch-preprocess")
COMMON_HEADERS = ROOT / ".ci/common_headers.hpp"
FILES_WORTH_A_PCH = 3
WORKFLOWS = ROOT / ".github/workflows"


def files_under(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    found = []
    for folder, subfolders, names in os.walk(path):
        if "CMakeCache.txt" in names:
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not IGNORED_FOLDER.fullmatch(name)]
        found += [Path(folder, name) for name in names]
    return sorted(found)


def passes(label: str, command: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    print(f"lint: {label} on {len(files)} files", flush=True)
    return subprocess.run([*command, *map(str, files)], cwd=ROOT).returncode == 0


def take_option(flags: list[str], option: str) -> str:
    """Removes `option` and its value from `flags`, and returns the value."""
    position = flags.index(option)
    del flags[position]
    return flags.pop(position)


@dataclass(frozen=True)
class Compilation:
    """How some files are compiled, in flags that Clang takes."""

    flags: tuple[str, ...]
    counts_on_precompiled_header: bool

    @staticmethod
    def of(entry: dict[str, str], generated: Path) -> "Compilation":
        """Reads an entry of compile_commands.json."""
        flags = [flag for flag in shlex.split(entry["command"])[1:] if flag not in GCC_PCH_FLAGS]
        take_option(flags, "-o")
        take_option(flags, "-c")
        # Clang cannot read GCC's precompiled header, and gets one of its own.
        precompiled = any(flag.endswith("cmake_pch.hxx") for flag in flags)
        if precompiled:
            take_option(flags, "-include")
        # Nothing is reported in generated headers, so it is a waste to search them.
        return Compilation((*flags, "-isystem", str(generated)), precompiled)

    def tidy_commands(self, files: list[Path], scratch: Path) -> list[list[str]]:
        flags = list(self.flags)
        is_cpp = all(file.suffix == ".cpp" for file in files)
        if self.counts_on_precompiled_header or (is_cpp and len(files) >= FILES_WORTH_A_PCH):
            output = str(Path(tempfile.mkdtemp(dir=scratch), "common.pch"))
            precompile = ["-w", "-fpch-instantiate-templates", "-xc++-header", str(COMMON_HEADERS)]
            subprocess.run(["clang++-22", *flags, *precompile, "-o", output], check=True)
            flags += ["-include-pch", output]
        return [["clang-tidy-22", "--quiet", str(file), "--", *flags] for file in files]


def passes_quietly(command: list[str]) -> bool:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def sources_of(unit: Path) -> list[Path]:
    """The build compiles a folder as one unit, but each file must also stand alone."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text(encoding="utf-8"))]


def clang_tidy_passes(files: list[Path], build_dir: Path, jobs: int) -> bool:
    entries = json.loads((build_dir / "compile_commands.json").read_text(encoding="utf-8"))
    compiled = {
        source.resolve(): entry for entry in entries for source in sources_of(Path(entry["file"]))
    }
    for file in files:
        if file.suffix == ".cpp" and file not in compiled:
            print(f"lint: clang-tidy SKIPPED {file}: this build does not compile it")
    sources = [file for file in files if file in compiled]
    print(f"lint: clang-tidy on {len(sources)} files", flush=True)
    groups = defaultdict(list)
    for source in sources:
        groups[Compilation.of(compiled[source], build_dir.absolute() / "generated")].append(source)
    with tempfile.TemporaryDirectory(dir=build_dir) as scratch, ThreadPoolExecutor(jobs) as pool:
        batches = pool.map(lambda how: how.tidy_commands(groups[how], Path(scratch)), groups)
        outcomes = list(pool.map(passes_quietly, [call for batch in batches for call in batch]))
    return all(outcomes)


def actionlint_passes(workflows: list[Path]) -> bool:
    """./run adds the actionlint that it installs to the PATH."""
    if workflows and shutil.which("actionlint") is None:
        print("lint: actionlint SKIPPED: it is not on the PATH, and micromamba did not supply it")
        return True
    return passes("actionlint", ["actionlint"], workflows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run lint", description=__doc__)
    parser.add_argument("--build-dir", type=Path, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT])
    args = parser.parse_args()
    for path in args.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")

    files = [file for path in args.paths for file in files_under(path.resolve())]
    cpp = [file for file in files if file.suffix in CPP_SUFFIXES]
    python = [file for file in files if file.suffix == ".py"]
    typed = [file for file in python if any(map(file.is_relative_to, TYPED_FOLDERS))]
    workflows = [file for file in files if file.parent == WORKFLOWS]
    if not cpp and not python and not workflows:
        parser.error("found no C++ file, Python file or workflow to lint")

    module = [sys.executable, "-m"]
    commands = {
        "clang-format": (["clang-format-22", "--dry-run", "--Werror"], cpp),
        "ruff check": ([*module, "ruff", "check", "--quiet"], python),
        "ruff format": ([*module, "ruff", "format", "--diff", "--quiet"], python),
        "mypy": ([*module, "mypy", "--config-file", ".mypy.ini", "--no-error-summary"], typed),
    }
    failed = [label for label, command in commands.items() if not passes(label, *command)]
    if not actionlint_passes(workflows):
        failed.append("actionlint")
    if not clang_tidy_passes(cpp, args.build_dir, args.jobs):
        failed.append("clang-tidy")
    print(f"lint: FAILED {', '.join(failed)}" if failed else "lint: passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
