"""From pytest's reports on a test to its outcome, as the daemon's pytest/events.cc reads it."""

import contextlib
import functools
import unittest
from collections.abc import Iterator
from typing import Any

import pytest

from .project import Project

Outcome = dict[str, Any]

MOST_FAILURES = 20
LONGEST_MESSAGE = 2048
LONGEST_DETAILS = 64 << 10
PHASES = {"setup": "in setup: ", "teardown": "in teardown: "}


def failed(check: str, message: str, details: str = "") -> Outcome:
    return {"kind": "failed", "check": check, "message": message, "details": _shortened(details)}


def _skipped(report: pytest.TestReport | pytest.CollectReport, project: Project) -> Outcome:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
    message = project.reword(reason).removeprefix("Skipped: ")
    return {"kind": "skipped", "message": message[:LONGEST_MESSAGE]}


def _shortened(details: str) -> str:
    half = LONGEST_DETAILS // 2
    return details if len(details) <= 2 * half else f"{details[:half]}\n...\n{details[-half:]}"


def of_collection(report: pytest.CollectReport, project: Project) -> Outcome:
    if report.skipped:
        return _skipped(report, project)
    details = project.reword(report.longreprtext)
    lines = details.splitlines() or [""]
    # pytest marks the lines of the exception itself. A syntax error's place comes before its name.
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    named = [line for line in marked if line.partition(":")[0].replace(".", "").isidentifier()]
    cause = (named or marked or lines)[-1]
    return failed("assertion", f"it cannot be collected: {cause[:LONGEST_MESSAGE]}", details)


def name_subtests() -> None:
    """Before version 9, pytest fails a test in its first failed subtest, and does not say which."""
    original = unittest.TestCase.subTest

    @contextlib.contextmanager
    @functools.wraps(original)
    def sub_test(self: unittest.TestCase, /, *args: Any, **parameters: Any) -> Iterator[None]:
        __tracebackhide__ = True
        with original(self, *args, **parameters):
            try:
                yield
            except Exception as error:
                words = [*map(str, args), *(f"{k}={v!r}" for k, v in parameters.items())]
                vars(error).setdefault("_assay_subtest", []).insert(0, ", ".join(words))
                raise

    unittest.TestCase.subTest = sub_test  # type: ignore[method-assign, assignment]


def note_cause(report: pytest.TestReport, error: Any, project: Project) -> None:
    """Adds to a report what only the exception tells."""
    own = [entry for entry in error.traceback if project.holds(entry.path)]
    vars(report)["assay_cause"] = {
        "place": (str(own[-1].path), own[-1].lineno + 1) if own else None,
        "subtest": ", ".join(getattr(error.value, "_assay_subtest", ())),
    }


def _is_subtest(report: pytest.TestReport) -> bool:
    return hasattr(report, "context")


def _failure(report: pytest.TestReport, project: Project) -> dict[str, Any]:
    cause = getattr(report, "assay_cause", {})
    crash = getattr(report.longrepr, "reprcrash", None)
    file, line = report.location[0], (report.location[1] or 0) + 1
    if crash:
        message, file, line = crash.message, crash.path, crash.lineno
    else:
        # A fixture that does not exist has an `errorstring`.
        message = getattr(report.longrepr, "errorstring", report.longreprtext)
    file, line = cause.get("place") or (file, line)
    subtest = cause.get("subtest")
    if _is_subtest(report) and not subtest:
        subtest = (report.head_line or "").removeprefix(report.location[2]).strip()
    before = f"in the subtest {subtest}: " if subtest else PHASES.get(report.when or "", "")
    message = project.reword(before + message)[:LONGEST_MESSAGE]
    return {"file": project.reword(file), "line": line, "message": message}


def _failed(failures: list[pytest.TestReport], project: Project) -> Outcome:
    shown = failures[:MOST_FAILURES]
    logs = [f"{title}:\n{text}" for title, text in failures[-1].sections]
    details = project.reword("\n\n".join([*(report.longreprtext for report in shown), *logs]))
    if details.startswith("[XPASS(strict)]"):
        reason = shown[0].longreprtext.removeprefix("[XPASS(strict)]").strip()
        return failed("xfail", project.reword(f"it passed, but is expected to fail: {reason}"))
    assertions = [_failure(report, project) for report in shown]
    return failed("assertion", "", details) | {"assertions": assertions}


def of_test(reports: list[pytest.TestReport], project: Project) -> Outcome:
    if failures := [report for report in reports if report.failed]:
        return _failed(failures, project)
    own = [report for report in reports if not _is_subtest(report)]
    for report in own:
        if report.skipped and hasattr(report, "wasxfail"):
            reason = project.reword(report.wasxfail).removeprefix("reason: ")[:LONGEST_MESSAGE]
            return {"kind": "passed", "expected_failure": True, "message": reason}
        if report.skipped:
            return _skipped(report, project)
    if not any(report.when == "call" for report in own):
        return {"kind": "skipped", "message": "pytest did not call it"}
    if any(str(report.outcome) == "rerun" for report in own):
        return {"kind": "passed", "warnings": ["it failed, and passed when a plugin ran it again"]}
    return {"kind": "passed"}
