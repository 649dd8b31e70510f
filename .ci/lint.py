"""Runs every linter over the repository, or over the files given. Start it with `./run lint`."""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
IGNORED_FOLDER = re.compile(r"build(-.*)?|out|\.git|\.venv.*|.*_cache|__pycache__")
CPP_SUFFIXES = (".c", ".cpp", ".h", ".hpp")
TYPED_FOLDERS = (ROOT / "lib/api/codegen", ROOT / "reference/src")
GCC_PRECOMPILED_HEADER = re.compile(
    r'-Winvalid-pch|-fpch-preprocess|-include "?\S*cmake_pch\.hxx"?'
)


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


def write_clang_database(build_dir: Path) -> set[Path]:
    """Copies the compile commands without GCC's precompiled headers; returns their sources."""
    entries = json.loads((build_dir / "compile_commands.json").read_text(encoding="utf-8"))
    # A source that is in several targets is linted once.
    by_source = {Path(entry["file"]).resolve(): entry for entry in entries}
    for entry in by_source.values():
        entry["command"] = GCC_PRECOMPILED_HEADER.sub("", entry["command"])
    database = build_dir / "lint/compile_commands.json"
    database.parent.mkdir(exist_ok=True)
    database.write_text(json.dumps(list(by_source.values())), encoding="utf-8")
    return set(by_source)


def clang_tidy_passes(files: list[Path], build_dir: Path, jobs: int) -> bool:
    compiled = write_clang_database(build_dir)
    sources = [file for file in files if file in compiled]
    for file in files:
        if file.suffix == ".cpp" and file not in compiled:
            print(f"lint: clang-tidy SKIPPED {file}: this build does not compile it")

    def tidy(source: Path) -> bool:
        command = ["clang-tidy-22", "--quiet", "-p", str(build_dir / "lint"), str(source)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout + result.stderr, end="", flush=True)
        return result.returncode == 0

    print(f"lint: clang-tidy on {len(sources)} files", flush=True)
    with ThreadPoolExecutor(jobs) as pool:
        outcomes = list(pool.map(tidy, sources))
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
