import os

# The driver runs one worker a core. BLAS reads this when NumPy is first imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from assay_reference.worker import main

main()
