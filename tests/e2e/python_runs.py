"""What the tests of Python kernels share."""

import json
import textwrap

from harness import ROOT, run_assay

KERNELS = ROOT / "tests" / "e2e" / "kernels" / "python"


class PythonRuns:
    """Runs the client in a test's own folder, against the daemon that has the frameworks."""

    def __init__(self, daemon, folder):
        self.daemon = daemon
        self.folder = folder

    def __call__(self, *args, **options):
        options = {"server": self.daemon.address, "cwd": self.folder, "report": True} | options
        return run_assay("run", *args, **options)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(text).lstrip())

    def suite(self, *tests, flags=()):
        named = [{"name": f"t{i}", "devices": "cpu", **test} for i, test in enumerate(tests)]
        self.write("suite.json", json.dumps({"tests": named}, default=str))
        return self("suite.json", *flags)

    def one_call(self, op, kernel, *flags, **options):
        """One small eager case on the CPU."""
        flags = ["--shape", "5", "--mode", "eager", "--device", "cpu", *flags]
        return self("--op", op, "--kernel", kernel, *flags, **options)


def assert_passed(outcome):
    assert outcome.status == 0, outcome.stdout + outcome.stderr
