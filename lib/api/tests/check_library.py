"""Holds the built op library and its unit tests to the function table.

check_library.py exports NM LIBRARY            the library exports the table and nothing else
check_library.py runtime-coverage UNIT_TESTS   the unit tests call every runtime function
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from codegen.table import read_table


def exported_by(nm, library):
    command = [nm, "--dynamic", "--defined-only", "--portability", library]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return {line.split()[0] for line in listing.splitlines()}


def export_problems(nm, library):
    exported = exported_by(nm, library)
    declared = {f"assay_{function.name}" for function in read_table()}
    missing = [f"{name} is declared but not exported" for name in sorted(declared - exported)]
    extra = [f"{name} is exported but not declared" for name in sorted(exported - declared)]
    return missing + extra


def coverage_problems(unit_tests):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "called.txt")
        command = [unit_tests, "--gtest_filter=Runtime*", "--gtest_brief=1"]
        subprocess.run(command, check=True, env={**os.environ, "ASSAY_CALL_LOG": str(log)})
        called = set(log.read_text(encoding="utf-8").split())
    runtime = {function.name for function in read_table() if function.kind == "runtime"}
    print(f"{len(runtime & called)} of {len(runtime)} runtime functions were called")
    return [f"no unit test calls {name}" for name in sorted(runtime - called)]


if __name__ == "__main__":
    check = {"exports": export_problems, "runtime-coverage": coverage_problems}[sys.argv[1]]
    sys.exit("\n".join(check(*sys.argv[2:])) or None)
