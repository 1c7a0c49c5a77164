"""A process's link to the daemon; server/program_tests/pytest/test_process.h describes it."""

import faulthandler
import json
import os
import signal
from typing import Any

EVENTS_FD, STACK_FD, ORDER_FD = 3, 4, 5
# Only in a session that may be forked.
CONTROL_FD = 6
STACK_SIGNAL = signal.SIGRTMIN + 1

# Tests may replace what is in `os` and `json`.
_read, _write, _getpid = os.read, os.write, os.getpid
_encode = json.JSONEncoder(ensure_ascii=False).encode


class Daemon:
    def __init__(self) -> None:
        self.pid = _getpid()
        self.order: dict[str, Any] = json.loads(os.pread(ORDER_FD, os.fstat(ORDER_FD).st_size, 0))
        self.pass_on_descriptors(False)
        self.dump_stacks()

    def pass_on_descriptors(self, passes: bool) -> None:
        control = [] if "tests" in self.order else [CONTROL_FD]
        for fd in [EVENTS_FD, STACK_FD, ORDER_FD, *control]:
            os.set_inheritable(fd, passes)

    @staticmethod
    def dump_stacks() -> None:
        """On a crash, and when the daemon asks. Chaining then lets its signal end the process."""
        # This also takes the signals back from a framework's own handler, which then comes second.
        faulthandler.disable()
        faulthandler.enable(STACK_FD)
        faulthandler.register(STACK_SIGNAL, STACK_FD, chain=True)

    def tell(self, **event: object) -> None:
        if _getpid() != self.pid:
            # A test forked, and the child came back into pytest.
            os._exit(0)
        line = memoryview((_encode(event) + "\n").encode(errors="replace"))
        while line:
            line = line[_write(EVENTS_FD, line) :]

    @staticmethod
    def wants_more() -> bool:
        return _read(EVENTS_FD, 1) == b"y"
