"""Ends the processes that tests leave behind, even those that left their process group."""

import ctypes
import os
import signal
from collections.abc import Callable, Set
from pathlib import Path
from typing import NoReturn

from assay_runner.fork_server import Fork, ForkServer, Settings

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Its descendants then stay below this process for as long as it lives."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)


def _children() -> set[int]:
    lists = Path("/proc/self/task").glob("*/children")
    return {int(pid) for path in lists for pid in path.read_text().split()}


def end_children(spared: Set[int] = frozenset()) -> None:
    """And then the orphans that this adopts."""
    while strays := _children() - spared:
        for pid in strays:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


class TidyForkServer(ForkServer):
    """Each fork must call `adopt_orphans`, or its own are ended with those of another."""

    def __init__(self, control_fd: int, become: Callable[[Settings], NoReturn]) -> None:
        super().__init__(control_fd, become)
        adopt_orphans()
        # Such as a server that a conftest.py started for all tests.
        self.own_children = _children()

    def report(self, fork: Fork) -> None:
        end_children(spared=self.own_children | self.forks.keys())
        super().report(fork)
