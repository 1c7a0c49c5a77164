"""What it takes for a fork of a session to be like a process that has just collected."""

import contextlib
import os
import random
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from assay_runner.fork_server import fork_quietly

from .cuda_context import CudaContext
from .importlib_bootstrap_hook import ImportHook


def _has_other_threads() -> bool:
    # A thread that has been joined is listed a moment longer.
    for _ in range(20):
        if len(os.listdir("/proc/self/task")) == 1:
            return False
        time.sleep(0.001)
    return True


def why_no_forks(cuda: CudaContext) -> str:
    if cuda.is_started():
        return "starts CUDA"
    # A library that knows about forks, as OpenBLAS does, ends its threads at the first one.
    if (pid := fork_quietly()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    # A fork would wait forever for the others, such as OpenMP's.
    if not _has_other_threads():
        return ""
    names = [thread.name for thread in threading.enumerate()[1:4]]
    return f"starts threads ({', '.join(names) or 'of a library, such as OpenMP'})"


def _numpy_state(module: Any) -> object:
    _, words, position, *_ = module.get_state()
    return words.tobytes(), position


# For each module's default generator: what seeding changes, and how to seed it at random.
GENERATORS: dict[str, tuple[Callable[[Any], object], Callable[[Any], object]]] = {
    "numpy.random": (_numpy_state, lambda module: module.seed()),
    "torch": (
        lambda torch: torch.default_generator.initial_seed(),
        lambda torch: torch.default_generator.seed(),
    ),
    "paddle": (
        lambda paddle: paddle.base.core.default_cpu_generator().initial_seed(),
        lambda paddle: paddle.base.core.default_cpu_generator().seed(),
    ),
}


class Generators:
    """Those that the imports seeded go on in each fork, and the others start at random.

    Otherwise a test that is flaky by its random data would fail in the same way each time, and an
    earlier test that drew numbers would get the blame.
    """

    def __init__(self, imports: ImportHook) -> None:
        self.unseeded: dict[str, object] = {}
        self.python_at_start = self.python = random.getstate()
        for name in GENERATORS:
            imports.when_imported(name, partial(self.reseed, name))

    def reseed(self, name: str) -> None:
        state, seed = GENERATORS[name]
        # The project may have a module of its own by that name.
        with contextlib.suppress(AttributeError):
            seed(sys.modules[name])
            self.unseeded[name] = state(sys.modules[name])

    def remember(self) -> None:
        """Python itself seeds `random` anew in a fork."""
        self.python = random.getstate()

    def resume(self) -> None:
        if self.python != self.python_at_start:
            random.setstate(self.python)
        for name, state in list(self.unseeded.items()):
            if name in sys.modules and GENERATORS[name][0](sys.modules[name]) == state:
                self.reseed(name)
