"""Runs the client on a suite of one test."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._programs import private_daemon, program
from ._suite import suite_of

FAILED, BAD_USAGE = 1, 2


@dataclass(frozen=True)
class Result:
    """One case."""

    name: str
    # "passed" or "skipped".
    verdict: str
    reason: str
    # All of its fields in the JSON report.
    details: dict[str, Any] = field(repr=False)


def check(
    kernel: Any, /, *, server: str | None = None, flags: Sequence[str] = (), **keys: Any
) -> list[Result]:
    """Tests `kernel`, a function or a path, and returns its cases.

    `keys` are those of a test in a suite, and may hold functions, dtypes and small tensors. `flags`
    go to `assay run`. With no `server` and no ASSAY_SERVER, a private daemon runs this Python.

    Raises ValueError for a bad test, and AssertionError with the report for any other run that is
    not green.
    """
    __tracebackhide__ = True
    if "assay_runner" in sys.modules:
        raise RuntimeError(
            "assay.check was called while its file was imported to be tested: "
            'call it in a test, or under `if __name__ == "__main__":`'
        )
    server = server or os.environ.get("ASSAY_SERVER")
    host = ["--server", server] if server else ["--python", sys.executable]
    # Not by a flag, which the replay commands would repeat after the daemon has gone.
    env = os.environ | {"ASSAY_SERVER": server or private_daemon(os.getpid())}
    with tempfile.TemporaryDirectory(prefix="assay-check-") as scratch:
        report = Path(scratch, "report.json")
        # Kept after a failure, because the report's replay commands name it.
        folder = Path(tempfile.mkdtemp(prefix="assay-suite-"))
        failed = False
        try:
            suite = folder / "suite.json"
            suite.write_text(
                json.dumps(suite_of({"kernel": kernel, **keys}, folder), ensure_ascii=False),
                encoding="utf-8",
            )
            command = [program("assay"), "run", str(suite), "--json", str(report), "--no-config"]
            command += [*host, *flags]
            run = subprocess.run(
                command, env=env, capture_output=True, encoding="utf-8", errors="replace"
            )
            failed = run.returncode == FAILED
        finally:
            if not failed:
                shutil.rmtree(folder)
        if run.returncode != 0:
            error = ValueError if run.returncode == BAD_USAGE else AssertionError
            raise error((run.stdout + run.stderr).strip())
        return [_result(case) for case in json.loads(report.read_bytes())["results"]]


def _result(case: dict[str, Any]) -> Result:
    verdict = case["verdict"].removeprefix("VERDICT_").lower()
    return Result(case["name"], verdict, case.get("reason", ""), case)
