"""Follows pytest's collection, and names what it found."""

import hashlib
import os
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

import pytest

from . import outcomes
from .daemon import Daemon
from .project import Project

LONGEST_NAME = 1000


class Test(NamedTuple):
    file: str
    item: pytest.Item | None = None
    # In place of an item, for a file that failed or was skipped as a whole.
    outcome: outcomes.Outcome | None = None


def depends_across_files(item: pytest.Item) -> bool:
    """pytest-dependency skips such a test unless the other one has passed in the same process."""
    marks = item.iter_markers("dependency")
    return any(mark.kwargs.get("scope") in ("session", "package") for mark in marks)


class Collection:
    """A plugin."""

    def __init__(self, daemon: Daemon, project: Project) -> None:
        self.daemon = daemon
        self.project = project
        order = daemon.order
        # These ended an earlier session. Each has its outcome.
        self.fatal: dict[str, outcomes.Outcome] = order["fatal_files"]
        self.left_out = set(order["left_out_files"])
        self.current: str | None = None
        # By name, in pytest's order.
        self.tests: dict[str, Test] = {}

    def announce(self, file: str) -> None:
        """So that the daemon knows which file to blame for a crash or a hang."""
        if file != self.current:
            self.current = file
            self.daemon.tell(collecting=file)

    def pytest_collection(self, session: pytest.Session) -> bool:
        arguments = session.config.args
        try:
            self.drop_node_ids(arguments, {*self.left_out, *self.fatal})
            session.perform_collect()
        except pytest.UsageError:
            if not self.drop_node_ids(arguments, {test.file for test in self.tests.values()}):
                raise
            session.perform_collect()
        finally:
            self.announce("")
        return True

    def drop_node_ids(self, arguments: list[str], files: set[str]) -> bool:
        """pytest refuses to run at all if one is in a file that gives no tests."""
        before = list(arguments)
        for index, argument in enumerate(before):
            path = argument.partition("::")[0]
            if self.project.reword(os.path.abspath(path)) in files:
                arguments[index] = path
        return arguments != before

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        if isinstance(collector, pytest.Session):
            return None
        file = self.project.reword(f"{collector.path}/").removesuffix("/")
        if file in self.fatal:
            self.add(collector.nodeid, Test(file, outcome=self.fatal[file]))
        if file in self.fatal or file in self.left_out:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        self.announce(file)
        return None

    @pytest.hookimpl(hookwrapper=True, specname="pytest_make_collect_report")
    def pytest_survive_exit(self, collector: pytest.Collector) -> Iterator[None]:
        made: Any = yield
        if made.excinfo and isinstance(made.excinfo[1], SystemExit):
            text = "".join(traceback.format_exception(*made.excinfo)[-2:])
            made.force_result(pytest.CollectReport(collector.nodeid, "failed", text, []))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            file = self.current or "."
            self.add(
                report.nodeid, Test(file, outcome=outcomes.of_collection(report, self.project))
            )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Iterator[None]:
        self.announce("")
        yield

    def add(self, node_id: str, test: Test) -> None:
        name = self.project.reword(node_id) or test.file
        if len(name) > LONGEST_NAME:
            name = f"{name[:LONGEST_NAME]}...{hashlib.sha256(name.encode()).hexdigest()[:12]}"
        if test.item is None and name in self.tests:
            return  # pytest may report one collector for each of its arguments.
        unique, count = name, 1
        # Files outside pytest's root may share a node id, and a file may be named twice.
        while unique in self.tests:
            count += 1
            unique = f"{name} ({count})"
        self.tests[unique] = test

    def finish(self, items: list[pytest.Item]) -> None:
        files: dict[Any, str] = {}
        for item in items:
            if item.path not in files:
                files[item.path] = self.project.reword(item.path)
            self.add(item.nodeid, Test(files[item.path], item))

    def tell_tests(self) -> None:
        listed = [(name, test.file) for name, test in self.tests.items()]
        at_once = 100
        for first in range(0, len(listed), at_once):
            self.daemon.tell(tests=listed[first : first + at_once])
