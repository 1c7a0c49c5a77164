"""A small project whose two tests can be broken by an edit, or by the weather."""

import json

from harness import run_assay
from user_kernels import relu

SUITE = """
suite: s
defaults: {op: relu, devices: cpu, modes: eager, inputs: {x: [1, -2]}}
tests: [{name: a, kernel: a.c}, {name: b, kernel: b.c}]
"""
A, B = (f"s/{test}/float32/cpu/eager" for test in "ab")
FAULT = "return ASSAY_OK;"


class CiProject:
    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        # Only a daemon with no sandbox lets the kernels see this.
        self.storm = folder / "storm"
        (folder / "s.yaml").write_text(SUITE)
        self.break_only("")

    def break_only(self, tests):
        weather = f'if (access("{self.storm}", F_OK) == 0) {FAULT}'
        for test in "ab":
            code = relu(FAULT if test in tests else weather)
            (self.folder / f"{test}.c").write_text("#include <unistd.h>\n" + code)

    def __call__(self, *args, **options):
        return run_assay(*args, **{"server": self.server, "cwd": self.folder} | options)

    def run(self, *flags, broken="", **labels):
        self.break_only(broken)
        marks = [f"--label={key}={value}" for key, value in labels.items()]
        return self("run", "s.yaml", *flags, *marks, report=True)

    def ask(self, *args):
        outcome = self(*args, "--json")
        assert outcome.status == 0, outcome.stderr
        return json.loads(outcome.stdout)


def job_of(outcome):
    return outcome.report["jobs"][0]["id"]


def by_name(outcome):
    return {result["name"]: result for result in outcome.results}
