"""Adds what a build offers to the lists in lib/api/released, which a test holds later builds to.

Its argument is the build folder. It never takes a line out: that breaks users, so it is done by
hand.
"""

import re
import subprocess
import sys
from pathlib import Path

RELEASED_FOLDER = Path(__file__).parent.parent / "released"
HEADING = "# Released. A test fails if a line of this goes or changes; `./run record` adds lines.\n"

Interfaces = dict[str, set[str]]


def c_interface(header: str) -> set[str]:
    """Each function, handle type and code. Parameter names count, as case files use them."""
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    declarations = re.findall(r"^(\w.*\bassay_\w+\(.*\)|typedef .*);$", code, re.MULTILINE)
    return {*declarations, *re.findall(r"\bASSAY_\w+ = -?\d+", code)}


def cpp_interface(functions: str, methods: str) -> set[str]:
    """Each generated function, result struct and method of Tensor."""
    heads = re.findall(r"^inline (.*\)) \{$", functions, re.MULTILINE)
    structs = re.findall(r"^struct \w+ \{.*?\}", functions, re.MULTILINE | re.DOTALL)
    declared = re.findall(r"^(\S+) (\w+\(.*\) const);$", methods, re.MULTILINE)
    return {
        *heads,
        *(" ".join(struct.split()) for struct in structs),
        *(f"{result} Tensor::{method}" for result, method in declared),
    }


def command_line(program: Path, *command: str) -> set[str]:
    """Each command and flag that --help shows, from this command down."""
    text = subprocess.check_output([str(program), *command, "--help"], text=True)
    name = " ".join(["assay", *command])
    flags = re.findall(r"^ +(?:-\w, *)?(--[\w-]+)", help_section(text, "options"), re.MULTILINE)
    found = {name, *(f"{name} {flag}" for flag in flags if flag != "--help")}
    for subcommand in re.findall(r"^  ([\w-]+)", help_section(text, "subcommands"), re.MULTILINE):
        found |= command_line(program, *command, subcommand)
    return found


def help_section(text: str, title: str) -> str:
    match = re.search(rf"^{title}:\n((?: .*\n)*)", text, re.MULTILINE | re.IGNORECASE)
    return match[1] if match else ""


def offered_by(build: Path) -> Interfaces:
    def header(name: str) -> str:
        return (build / "generated/assay" / name).read_text(encoding="utf-8")

    return {
        "c": c_interface(header("assay.h")),
        "cpp": cpp_interface(header("functions.hpp"), header("detail/tensor_methods.inc")),
        "command_line": command_line(build / "bin/assay"),
    }


def read_released(folder: Path = RELEASED_FOLDER) -> Interfaces:
    return {
        path.stem: {
            line
            for line in path.read_text(encoding="utf-8").splitlines()
            if line and not line.startswith("#")
        }
        for path in folder.glob("*.txt")
    }


def broken_promises(released: Interfaces, offered: Interfaces) -> list[str]:
    return [
        f"lib/api/released/{name}.txt: this has changed or gone: {line}"
        for name, lines in released.items()
        for line in sorted(lines - offered[name])
    ]


def by_function_name(line: str) -> tuple[str, str]:
    match = re.search(r"\w+(?=\()", line)
    return (match[0] if match else "", line)


def record(offered: Interfaces, folder: Path = RELEASED_FOLDER) -> list[str]:
    """Writes nothing, and says why, if something released is no longer offered."""
    if broken := broken_promises(read_released(folder), offered):
        return broken
    for name, lines in offered.items():
        text = HEADING + "".join(f"{line}\n" for line in sorted(lines, key=by_function_name))
        (folder / f"{name}.txt").write_text(text, encoding="utf-8")
    return []


if __name__ == "__main__":
    sys.exit("\n".join(record(offered_by(Path(sys.argv[1])))) or None)
