"""Forks a process for each message from the daemon.

A server that the daemon spawned has its socket at descriptor 3, and says "ready" on it, or why it
cannot be. Each message has a fork's settings as JSON, and descriptors: those that the fork gets
from 3 on, then its output, then its tether. On the tether the fork announces itself, which gives
the daemon its process id, and the server reports how it ended. It stays a zombie, so that its id
is not reused, until the daemon closes the tether.
"""

import fcntl
import gc
import json
import os
import selectors
import signal
import socket
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

CONTROL_FD = 3
FIRST_PASSED_FD = 3
MOST_FDS = 8

Settings = dict[str, Any]


def say_ready() -> None:
    os.write(CONTROL_FD, b"ready")


def say_why_not(package: str, error: Exception) -> None:
    missing = isinstance(error, ModuleNotFoundError) and error.name == package
    why = f"has no {package}" if missing else f"cannot import {package}: {error}"
    os.write(CONTROL_FD, why.encode(errors="replace")[:4000])


def fork_quietly() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About the idle threads of a framework.
        return os.fork()


@dataclass
class Fork:
    pid: int
    settings: Settings
    pidfd: int
    tether: int


class ForkServer:
    def __init__(self, control_fd: int, become: Callable[[Settings], NoReturn]) -> None:
        self.control = socket.socket(fileno=control_fd)
        self.become = become
        self.forks: dict[int, Fork] = {}
        self.is_wanted = True
        self.selector = selectors.PollSelector()
        self.selector.register(self.control, selectors.EVENT_READ, self.fork)

    def serve(self) -> None:
        """Returns when the daemon closes its socket."""
        # The collector would otherwise touch, and so copy, every page in each fork.
        gc.freeze()
        # Nobody reads it from now on.
        with open(os.devnull, "w") as nowhere:
            for output in (1, 2):
                os.dup2(nowhere.fileno(), output)
        while self.is_wanted:
            for key, _ in self.selector.select():
                key.data()

    def fork(self) -> None:
        text, fds, _, _ = socket.recv_fds(self.control, 1 << 20, MOST_FDS)
        if not text:
            self.is_wanted = False
            return
        settings = json.loads(text)
        pid = fork_quietly()
        if pid == 0:
            try:
                self.take_descriptors(fds)
                self.become(settings)
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        *others, tether = fds
        for fd in others:
            os.close(fd)
        fork = self.forks[pid] = Fork(pid, settings, os.pidfd_open(pid), tether)
        self.selector.register(fork.pidfd, selectors.EVENT_READ, lambda: self.report(fork))

    def report(self, fork: Fork) -> None:
        self.selector.unregister(fork.pidfd)
        ending = os.waitid(os.P_PID, fork.pid, os.WEXITED | os.WNOWAIT)
        assert ending is not None
        code = ending.si_status if ending.si_code == os.CLD_EXITED else -ending.si_status
        try:
            os.write(fork.tether, str(code).encode())
        except OSError:
            return self.reap(fork)
        self.selector.register(fork.tether, selectors.EVENT_READ, lambda: self.reap(fork))

    def reap(self, fork: Fork) -> None:
        if fork.tether in self.selector.get_map():
            self.selector.unregister(fork.tether)
        os.close(fork.tether)
        os.close(fork.pidfd)
        os.waitpid(fork.pid, 0)
        del self.forks[fork.pid]

    def take_descriptors(self, received: list[int]) -> None:
        """In the fork. What the imports opened stays open."""
        os.setsid()
        *passed, output, tether = [
            fcntl.fcntl(fd, fcntl.F_DUPFD, FIRST_PASSED_FD + MOST_FDS) for fd in received
        ]
        of_others = [fd for fork in self.forks.values() for fd in (fork.pidfd, fork.tether)]
        for fd in [self.control.detach(), *received, *of_others]:
            os.close(fd)
        for place, fd in [(1, output), (2, output), *enumerate(passed, FIRST_PASSED_FD)]:
            os.dup2(fd, place)
        # Linux itself kills the group when the other end closes, however the daemon ends.
        fcntl.fcntl(tether, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(tether, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(tether, fcntl.F_SETFL, os.O_ASYNC)
        os.write(tether, b"forked")
        os.set_inheritable(tether, False)
        for fd in [*passed, output]:
            os.close(fd)
