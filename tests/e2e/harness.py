"""Starts the programs under test."""

import json
import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ASSAY_BUILD_DIR", ROOT / "build")).resolve()
ASSAY = BUILD / "bin" / "assay"
ASSAYD = BUILD / "bin" / "assayd"
# With PyTorch, Triton, Paddle and NumPy: `./dev frameworks` makes it.
FRAMEWORKS = ROOT / "build" / "frameworks" / "bin" / "python"


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    report: dict | None = None

    @property
    def results(self):
        return self.report.get("results", [])

    def with_verdict(self, verdict):
        return [r for r in self.results if r["verdict"] == f"VERDICT_{verdict.upper()}"]

    @property
    def notes(self):
        return "\n".join(self.report["jobs"][0].get("notes", []))

    @property
    def failed_checks(self):
        """The name of the first check of each case that failed."""
        failures = self.with_verdict("failed") + self.with_verdict("flaky")
        return {result["checks"][0]["name"] for result in failures}


def client_environment(server=None, **extra):
    # The CI that runs these tests must not label their jobs.
    theirs = ("ASSAY_", "GITHUB_", "GITLAB_", "CI_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(theirs)}
    env["XDG_CACHE_HOME"] = str(BUILD / "e2e-cache")
    return env | ({"ASSAY_SERVER": server} if server else {}) | extra


def run_assay(*args, server=None, cwd=None, env=None, report=False, timeout=900):
    """Runs the client; with no `server`, it starts a private daemon."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "report.json"
        done = subprocess.run(
            [ASSAY, *map(str, args), *(["--json", path] if report else [])],
            env=client_environment(server, **(env or {})),
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        parsed = json.loads(path.read_text()) if path.exists() else None
    return Outcome(done.returncode, done.stdout, done.stderr, parsed)


class Daemon:
    """An `assayd` on free loopback ports. A restart keeps its address and its state."""

    def __init__(self, folder, *flags):
        self.state_dir = Path(folder) / "state"
        self.log = Path(folder) / "assayd.log"
        self.flags = [str(flag) for flag in flags]
        self.address = self.metrics_address = "127.0.0.1:0"
        self.process = None

    def start(self):
        read_end, write_end = os.pipe()
        command = [ASSAYD, "--state-dir", self.state_dir, "--ready-fd", str(write_end)]
        command += ["--listen", self.address, "--metrics-listen", self.metrics_address]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command + self.flags, stdout=log, stderr=log, pass_fds=[write_end]
            )
        os.close(write_end)
        with os.fdopen(read_end) as ready:
            addresses = ready.read().split()
        assert addresses, self.log.read_text()
        self.address, self.metrics_address = addresses
        return self

    @property
    def page(self):
        """The address of the page, for a daemon with --web-listen."""
        return re.findall(r'url="?(https?://[^\s"]+)', self.log.read_text())[-1]

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(timeout=120)

    __enter__ = start

    def __exit__(self, *_):
        if self.process.poll() is None:
            assert self.stop() == 0, self.log.read_text()
