import importlib.util
import os
import sys

PACKAGES = ("numpy", "scipy", "mpmath", "msgpack")
if missing := ", ".join(name for name in PACKAGES if not importlib.util.find_spec(name)):
    sys.exit(f"{sys.executable} lacks these packages: {missing}; name another with ASSAY_PYTHON")

# The driver runs one worker a core. BLAS reads this when NumPy is first imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from assay_reference.worker import main  # noqa: E402

main()
