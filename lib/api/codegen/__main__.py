"""Writes the generated sources and the catalogue file into the build folder that is named.

A file that would not change is left alone, so that editing a reference compiles nothing.
"""

import sys
from pathlib import Path
from unittest.mock import MagicMock

# Declarations compute nothing, so a build does without the reference's packages.
for package in ("numpy", "numpy.typing", "scipy", "scipy.special", "mpmath", "msgpack"):
    sys.modules[package] = MagicMock()

from codegen import (  # noqa: E402
    api_table,
    c_header,
    catalogue_file,
    cpp_header,
    entry_points,
    op_declarations,
)
from codegen.table import read_table  # noqa: E402

NOTICE = "/* Generated from the catalogue and lib/api/functions. Do not edit. */\n"
SOURCES = {
    "assay/assay.h": c_header.render,
    "assay/api.hpp": api_table.render,
    "ops/declarations.hpp": op_declarations.render,
    "ops/entry_points.cpp": entry_points.render,
} | {f"assay/{name}": render for name, render in cpp_header.RENDERERS.items()}


def write(path: Path, text: str) -> None:
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def main(build_folder: Path) -> None:
    functions = read_table()
    for name, render in SOURCES.items():
        write(build_folder / "generated" / name, NOTICE + render(functions))
    write(build_folder / "share/assay/catalogue.json", catalogue_file.render(functions))


main(Path(sys.argv[1]))
