"""Runs commands as a user who has neither Assay's checkout nor its build folder."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path(os.environ["ASSAY_BUILD_DIR"])
SOURCE = Path(__file__).parents[2]


def cached(name, build=BUILD):
    return cache_of(build).get(name, "")


def cache_of(build):
    text = (build / "CMakeCache.txt").read_text()
    return dict(re.findall(r"^([^#/\n][^:\n]*):\w+=(.*)$", text, re.MULTILINE))


def is_out_of_reach(path):
    """Python and libtorch are the machine's, even where ./run has put them in the checkout."""
    machine = filter(None, [sys.prefix, cached("ASSAY_TORCH_PREFIX")])
    if not any(map(path.is_relative_to, (SOURCE, BUILD))):
        return False
    # Resolving a path looks at the folders above it, and Python seeks a pyvenv.cfg in them.
    return not any(path.is_relative_to(own) or Path(own).is_relative_to(path) for own in machine)


def plain_environment():
    kept = ("PATH", "HOME", "CMAKE_PREFIX_PATH", "CMAKE_CXX_COMPILER_LAUNCHER")
    return {name: os.environ[name] for name in kept if name in os.environ} | {
        # A program that links a sanitized library must be sanitized too.
        "CFLAGS": cached("CMAKE_C_FLAGS"),
        "CXXFLAGS": cached("CMAKE_CXX_FLAGS"),
        # LeakSanitizer does not work under strace.
        "ASAN_OPTIONS": "detect_leaks=0",
    }


@dataclass
class User:
    folder: Path
    environment: dict = field(default_factory=plain_environment)

    def run(self, *command, status=0):
        """Returns what the command printed."""
        done = subprocess.run(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=self.folder,
            env=self.environment,
            check=False,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def run_apart(self, *command, status=0):
        """Also fails if any process looks up a path that is out of reach, even in vain."""
        trace = self.folder / "trace"
        strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=%file", "-o", trace]
        output = self.run(*strace, *command, status=status)
        paths = set(re.findall(r'^\d+ +\w+\([^"]*"(/[^"]*)"', trace.read_text(), re.MULTILINE))
        assert paths, "strace saw nothing"
        suspects = (Path(path) for path in paths if path.startswith((str(SOURCE), str(BUILD))))
        reached = [path for path in suspects if is_out_of_reach(path)]
        assert not reached, reached
        return output

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def results(self, out):
        return json.loads((self.folder / out / "results.json").read_text())["results"]

    def statuses(self, out, **wanted):
        return {row["status"] for row in self.results(out) if wanted.items() <= row.items()}


def unwrapped(message):
    """CMake breaks the lines of a message."""
    return " ".join(message.split())
