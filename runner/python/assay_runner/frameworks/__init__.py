"""One adapter for each framework."""

import contextlib
import importlib
import os

from .base import Framework

# Several runners share the cores, and an idle thread must not spin.
THREADS = str(min(len(os.sched_getaffinity(0)), 8))


def load(name: str, device: str) -> Framework:
    """Imports the framework, and leaves CUDA untouched: no fork survives that."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_NUM_THREADS", "1" if name == "paddle" else THREADS)
    os.environ.update(OMP_WAIT_POLICY="PASSIVE", KMP_BLOCKTIME="0")
    # Seeding would otherwise import it in each runner.
    with contextlib.suppress(ImportError):
        importlib.import_module("numpy.random")
    if name == "torch":
        from .with_torch import Torch

        return Torch(device)
    if name == "paddle":
        from .with_paddle import Paddle

        return Paddle(device)
    from .with_numpy import NumPy

    return NumPy(device)
