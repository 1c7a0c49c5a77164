"""Forks a session for each message from the daemon."""

import importlib
import os
import shutil
import sys
from functools import partial

from assay_runner.fork_server import CONTROL_FD, Fork, say_ready, say_why_not
from assay_runner.frameworks import THREADS

from .preload import Preloaded
from .strays import TidyForkServer


class SessionServer(TidyForkServer):
    def reap(self, fork: Fork) -> None:
        super().reap(fork)
        shutil.rmtree(fork.settings["folder"], ignore_errors=True)


def serve_tests(role: str) -> None:
    # Every process must collect the same tests in the same order, even from a set.
    if "PYTHONHASHSEED" not in os.environ:
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "PYTHONHASHSEED": "0"})
    # The tests must not find assay's own scripts.
    del sys.path[0]
    # Several processes share the cores, and an idle thread must not spin.
    os.environ.setdefault("OMP_NUM_THREADS", THREADS)
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Otherwise `torch.cuda.is_available()` starts CUDA, which no fork survives.
    os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    try:
        version = importlib.import_module("pytest").__version__
        if int(version.split(".")[0]) < 7:
            raise ImportError(f"assay needs version 7 or later, and this is {version}")
    except Exception as error:
        return say_why_not("pytest", error)
    from . import session

    preloaded = Preloaded()
    if role == "pytest+torch":
        preloaded.import_torch()
    say_ready()
    SessionServer(CONTROL_FD, partial(session.start, preloaded)).serve()
