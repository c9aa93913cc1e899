"""python -m benchmarks [SUITE | SUITE.TABLE]...  With no name, it runs them all."""

import importlib
import logging
import os
import sys
import warnings

# Everything runs on one thread unless a table says otherwise. These must be set before the imports.
for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ[name] = "1"
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(name, None)

SUITES = (
    "speed",
    "shapes",
    "storage",
    "feeds",
    "papers",
    "accuracy",
    "text",
    "dialogue",
    "maintenance",
    "features",
    "server",
)

if __name__ == "__main__":
    from benchmarks.common import publish

    logging.getLogger("cbr").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="sklearn")
    for wanted in sys.argv[1:] or SUITES:
        suite, _, only = wanted.partition(".")
        for table in importlib.import_module(f"benchmarks.{suite}").TABLES:
            if only in ("", table.__name__):
                publish(f"{suite}.{table.__name__}", list(table()))
