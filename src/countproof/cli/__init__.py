"""The command line. It only parses and prints; each module holds the commands of one job."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from types import ModuleType
from typing import cast

from countproof.cli.command import group

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def main() -> None:
    # Nothing here multiplies matrices, and NumPy's idle threads would spin in every process that loads it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's allocator would hand each block's memory back to the system, only to ask for it again.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "1000")
    # Great Expectations would load Spark wherever it is installed. Spark runs in a process of its own.
    sys.modules.setdefault("pyspark", cast(ModuleType, None))
    gc.set_threshold(50_000, 20, 20)  # Most of what is made at the start stays to the end.
    atexit.register(gc.freeze)  # Collecting it at the end would only delay the exit.
    group(prog_name="countproof")
