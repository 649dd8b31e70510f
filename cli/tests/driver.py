"""Runs the assay program as a user would."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ["ASSAY_BUILD_DIR"])
ASSAY = BUILD / "bin" / "assay"
CASES = Path(__file__).parents[2] / "cases"


def subject(name):
    return BUILD / "subjects" / f"{name}.so"


def assay(*arguments, **environment):
    return subprocess.run(
        [ASSAY, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | environment,
        timeout=600,
        check=False,
    )


@dataclass
class Run:
    status: int
    output: str
    folder: Path

    @property
    def document(self):
        return json.loads((self.folder / "results.json").read_text())

    def results(self, **wanted):
        return [row for row in self.document["results"] if wanted.items() <= row.items()]

    def statuses(self, **wanted):
        return {row["status"] for row in self.results(**wanted)}

    def replay_commands(self):
        lines = (line.strip() for line in self.output.splitlines())
        return [shlex.split(line)[1:] for line in lines if line.startswith("assay replay")]


def check(folder, flags, *more, **environment):
    done = assay("check", "--out", folder, *flags.split(), *more, **environment)
    return Run(done.returncode, done.stdout + done.stderr, folder)
