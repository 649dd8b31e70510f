"""Runs every linter over the repository, or over the files given. Start it with `./run lint`."""

import argparse
import functools
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
IGNORED_FOLDER = re.compile(r"build(-.*)?|out|\.git|\.venv.*|.*_cache|__pycache__")
CPP_SUFFIXES = (".c", ".cpp", ".h", ".hpp")
TYPED_FOLDERS = (ROOT / "lib/api/codegen", ROOT / "reference/src")
GCC_PCH_FLAGS = ("-Winvalid-pch", "-fpch-preprocess")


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


@functools.cache
def precompile(header: str, flags: tuple[str, ...], folder: str) -> str:
    """Precompiles a header for Clang, which cannot read GCC's. It saves two thirds of the time."""
    output = str(Path(header).with_name("lint.pch"))
    command = ["clang++-22", *flags, "-w", "-fpch-instantiate-templates", "-xc++-header", header]
    subprocess.run([*command, "-o", output], cwd=folder, check=True)
    return output


def tidy_command(entry: dict[str, str]) -> list[str]:
    """The clang-tidy call for one entry of compile_commands.json."""
    flags = [flag for flag in shlex.split(entry["command"])[1:] if flag not in GCC_PCH_FLAGS]
    take_option(flags, "-o")
    take_option(flags, "-c")
    if any(flag.endswith("cmake_pch.hxx") for flag in flags):
        header = take_option(flags, "-include")
        flags += ["-include-pch", precompile(header, tuple(flags), entry["directory"])]
    return ["clang-tidy-22", "--quiet", entry["file"], "--", *flags]


def passes_quietly(command: list[str]) -> bool:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def clang_tidy_passes(files: list[Path], build_dir: Path, jobs: int) -> bool:
    entries = json.loads((build_dir / "compile_commands.json").read_text(encoding="utf-8"))
    compiled = {Path(entry["file"]).resolve(): entry for entry in entries}
    for file in files:
        if file.suffix == ".cpp" and file not in compiled:
            print(f"lint: clang-tidy SKIPPED {file}: this build does not compile it")
    sources = [file for file in files if file in compiled]
    print(f"lint: clang-tidy on {len(sources)} files", flush=True)
    commands = [tidy_command(compiled[source]) for source in sources]
    with ThreadPoolExecutor(jobs) as pool:
        outcomes = list(pool.map(passes_quietly, commands))
    return all(outcomes)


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
    if not cpp and not python:
        parser.error("found no C++ or Python file to lint")

    module = [sys.executable, "-m"]
    commands = {
        "clang-format": (["clang-format-22", "--dry-run", "--Werror"], cpp),
        "ruff check": ([*module, "ruff", "check", "--quiet"], python),
        "ruff format": ([*module, "ruff", "format", "--diff", "--quiet"], python),
        "mypy": ([*module, "mypy", "--config-file", ".mypy.ini", "--no-error-summary"], typed),
    }
    failed = [label for label, command in commands.items() if not passes(label, *command)]
    if not clang_tidy_passes(cpp, args.build_dir, args.jobs):
        failed.append("clang-tidy")
    print(f"lint: FAILED {', '.join(failed)}" if failed else "lint: passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
