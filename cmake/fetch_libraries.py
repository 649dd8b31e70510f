"""Installs the conda-forge packages that a file pins into a folder, with their licences."""

import asyncio
import json
import shutil
import sys
from pathlib import Path

import rattler


async def install(pins: list[str], prefix: Path) -> None:
    solved = await rattler.solve(
        ["conda-forge"], pins, virtual_packages=rattler.VirtualPackage.detect()
    )
    # Assay uses none of their dependencies, and the C++ runtime must be the compiler's own.
    names = {pin.split()[0] for pin in pins}
    wanted = [record for record in solved if record.name.normalized in names]
    await rattler.install(wanted, prefix, show_progress=False)


def copy_licences(prefix: Path) -> None:
    """A package's licence is not among the files that it installs."""
    for file in (prefix / "conda-meta").glob("*.json"):
        record = json.loads(file.read_text(encoding="utf-8"))
        licences = Path(record["extracted_package_dir"], "info", "licenses")
        shutil.copytree(licences, prefix / "licences" / record["name"].replace("-", "_"))


def main(pins_file: Path, prefix: Path) -> None:
    asyncio.run(install(pins_file.read_text(encoding="utf-8").splitlines(), prefix))
    copy_licences(prefix)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
