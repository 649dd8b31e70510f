"""The command `assay`: hands the process over to the driver that the wheel carries."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

DRIVER = Path(__file__).parent / "_core" / "bin" / "assay"
SETUP_ERROR = 2


def main() -> NoReturn:
    # The workers must run where the frameworks are installed.
    python = os.environ.get("ASSAY_PYTHON") or sys.executable
    # Python ignores these, which the driver and its workers would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(DRIVER, ["assay", *sys.argv[1:]], {**os.environ, "ASSAY_PYTHON": python})
    except OSError as error:
        print(
            f"assay: cannot start {DRIVER}: {error.strerror}\n"
            "Install the package with pip. In a checkout, use ./run.",
            file=sys.stderr,
        )
        sys.exit(SETUP_ERROR)


if __name__ == "__main__":
    main()
