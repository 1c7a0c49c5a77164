"""Runs the tests of an order, and tells the daemon the outcome of each."""

import os
import sys
import time
import traceback
from collections.abc import Iterator
from functools import partial
from typing import Any

import pytest

from . import outcomes
from .collection import Collection
from .cuda_context import CudaContext
from .daemon import Daemon
from .guards import Guards
from .outcomes import Outcome

# Tests may replace it.
_now = time.perf_counter

NOT_COLLECTED = (
    "it was listed, but a later process did not collect it. "
    "Do its parameters come from a set, a clock or a random number?"
)


class Streams:
    """Standard input, output and error, which pytest's own capture would set for each test."""

    def __init__(self) -> None:
        self.files = sys.stdin, sys.stdout, sys.stderr
        self.output = os.dup(1)

    def reset(self) -> bool:
        """False if a test has closed one for good."""
        sys.stdin, sys.stdout, sys.stderr = self.files
        for fd in (1, 2):
            os.dup2(self.output, fd)
        return not any(file.closed for file in self.files)


class Execution:
    """A plugin."""

    def __init__(
        self, daemon: Daemon, collection: Collection, guards: Guards, cuda: CudaContext
    ) -> None:
        self.daemon = daemon
        self.tests = collection.tests
        self.project = collection.project
        self.guards = guards
        self.cuda = cuda
        self.streams = Streams()
        self.reports: list[pytest.TestReport] = []

    def run(self, session: pytest.Session) -> None:
        plugins = session.config.pluginmanager
        plugins.register(self)
        outcomes.name_subtests()
        tests = [self.tests.get(name) for name in self.daemon.order["tests"]]
        items = [test.item for test in tests if test and test.item]
        following = iter([*items[1:], None])
        for test in tests:
            if test and test.item:
                outcome = self.run_item(test.item, next(following))
            else:
                outcome = test and test.outcome or outcomes.failed("assertion", NOT_COLLECTED)
                outcome = outcome | {"is_final": True}
            self.daemon.tell(outcome=outcome)
            if not self.daemon.wants_more():
                break
        # Tears down the fixtures that the remaining tests would have used.
        runner: Any = plugins.get_plugin("runner")
        runner.pytest_sessionfinish(session)

    def run_item(self, item: pytest.Item, following: pytest.Item | None) -> Outcome:
        self.reports = []
        self.guards.begin_test(item)
        start = _now()
        is_spoiled = False
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            outcome = outcomes.of_test(self.reports, self.project)
        except BaseException as error:
            what = self.project.reword(f"{type(error).__name__}: {error}").removesuffix(": ")
            details = self.project.reword(traceback.format_exc())
            outcome = outcomes.failed("crash", f"it stopped pytest with {what[:1000]}", details)
            is_spoiled = True
        if cuda_error := self.cuda.wait():
            outcome = self.with_cuda_error(outcome, cuda_error)
        else:
            outcome["leaks"] = self.project.reword(self.guards.end_test())
        is_spoiled |= bool(cuda_error) or self.guards.is_stuck or not self.streams.reset()
        return outcome | {
            "seconds": _now() - start,
            "ends_process": is_spoiled,
            "left_gpu_unused": self.cuda.is_unused,
        }

    @staticmethod
    def with_cuda_error(outcome: Outcome, error: str) -> Outcome:
        message = f"it ruined its CUDA context with {error}"
        if outcome["kind"] == "failed" or outcome.get("expected_failure"):
            return outcome | {"warnings": [message]}
        return outcomes.failed("crash", message)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Iterator[None]:
        made: Any = yield
        if call.excinfo is not None and made.excinfo is None:
            outcomes.note_cause(made.get_result(), call.excinfo, self.project)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        yield
        # A fixture that many tests share must not use up the time of the first or the last.
        if fixturedef.scope != "function":
            restart_clock = partial(self.daemon.tell, shared_fixture=fixturedef.argname)
            restart_clock()
            fixturedef.addfinalizer(restart_clock)
