"""Imports a framework once, and forks a runner for each message from the daemon.

The daemon's socket is descriptor 3. The server says "ready" on it, or why it cannot be. Each
message then has a runner's settings as JSON, and four descriptors: the runner's socket, its arena,
its output and its tether. On the tether the runner announces itself, which gives the daemon its
process id, and the server reports how it ended. It stays a zombie, so that its id is not reused,
until the daemon closes the tether.
"""

import fcntl
import gc
import json
import os
import selectors
import signal
import socket
import sys
import warnings
from typing import Any, NoReturn

from . import frameworks, steps
from .frameworks.base import Framework

CONTROL_FD = 3
RUNNER_SOCKET_FD, ARENA_FD, TETHER_FD = 3, 4, 5


def main(framework_name: str, device: str, environment: str) -> None:
    control = socket.socket(fileno=CONTROL_FD)
    try:
        framework = frameworks.load(framework_name, device)
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name == framework_name
        why = f"has no {framework_name}" if missing else f"cannot import {framework_name}: {error}"
        control.send(why.encode(errors="replace")[:4000])
        return
    # The collector would otherwise touch, and so copy, every page in each runner.
    gc.freeze()
    control.send(b"ready")
    with open(os.devnull, "w") as nowhere:
        for output in (sys.stdout, sys.stderr):
            os.dup2(nowhere.fileno(), output.fileno())
    ForkServer(control, framework, environment).serve()


class ForkServer:
    def __init__(self, control: socket.socket, framework: Framework, environment: str) -> None:
        self.control = control
        self.framework = framework
        self.environment = environment
        self.selector = selectors.PollSelector()
        self.selector.register(control, selectors.EVENT_READ, self.fork)

    def serve(self) -> NoReturn:
        while True:
            for key, _ in self.selector.select():
                key.data()

    def fork(self) -> None:
        settings, fds, _, _ = socket.recv_fds(self.control, 1 << 20, 4)
        if not settings:
            os._exit(0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About the idle threads of a framework.
            pid = os.fork()
        if pid == 0:
            try:
                self.become_runner(json.loads(settings), *fds)
            finally:
                os._exit(1)
        *others, tether = fds
        for fd in others:
            os.close(fd)
        pidfd = os.pidfd_open(pid)
        self.selector.register(pidfd, selectors.EVENT_READ, lambda: self.report(pid, pidfd, tether))

    def report(self, pid: int, pidfd: int, tether: int) -> None:
        self.forget(pidfd)
        ending = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert ending is not None
        code = ending.si_status if ending.si_code == os.CLD_EXITED else -ending.si_status
        try:
            os.write(tether, str(code).encode())
        except OSError:
            return self.reap(pid, tether)
        self.selector.register(tether, selectors.EVENT_READ, lambda: self.reap(pid, tether))

    def reap(self, pid: int, tether: int) -> None:
        self.forget(tether)
        os.waitpid(pid, 0)

    def forget(self, fd: int) -> None:
        if fd in self.selector.get_map():
            self.selector.unregister(fd)
        os.close(fd)

    def become_runner(self, settings: dict[str, Any], *fds: int) -> NoReturn:
        os.setsid()
        self.control.detach()
        own_socket, arena, output, tether = (fcntl.fcntl(fd, fcntl.F_DUPFD, 10) for fd in fds)
        places = {1: output, 2: output, RUNNER_SOCKET_FD: own_socket, ARENA_FD: arena}
        for place, fd in places.items():
            os.dup2(fd, place)
        os.dup2(tether, TETHER_FD, inheritable=False)
        # Among these are the tethers of other runners.
        os.closerange(TETHER_FD + 1, os.sysconf("SC_OPEN_MAX"))
        # Linux itself kills the group when the other end closes, however the daemon ends.
        fcntl.fcntl(TETHER_FD, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(TETHER_FD, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(TETHER_FD, fcntl.F_SETFL, os.O_ASYNC)
        os.write(TETHER_FD, b"forked")
        steps.serve(self.framework, self.environment, settings)
