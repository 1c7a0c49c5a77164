"""What the tests of the pytest adapter share."""

import json

from python_runs import PythonRuns


class PytestProject(PythonRuns):
    """A test's own folder as a project. `plain` has pytest 8, and `full` pytest 9 and PyTorch."""

    def run(self, *flags, args=(), python="plain", device="cpu", **options):
        """The outcome has `cases`, by node id."""
        report = self.folder.with_suffix(".json")
        report.unlink(missing_ok=True)
        flags = [*flags, "--python", python, "--device", device, "--json", report]
        outcome = self("--pytest", *flags, "--", *args, report=False, **options)
        outcome.report = json.loads(report.read_text()) if report.exists() else {}
        outcome.cases = {case["name"].split("/", 2)[2]: case for case in outcome.results}
        return outcome

    def one_file(self, text, *flags, **options):
        """The outcome's `cases` go by their names within the file."""
        self.write("test_it.py", text)
        outcome = self.run(*flags, **options)
        outcome.cases = {k.removeprefix("test_it.py::"): v for k, v in outcome.cases.items()}
        return outcome


def verdicts(outcome):
    """For each case, the check that it failed on, or else its verdict, or else "warned"."""

    def word(case):
        verdict = case["verdict"].removeprefix("VERDICT_").lower()
        if verdict == "failed":
            return case["checks"][0]["name"]
        return "warned" if verdict == "passed" and case["warnings"] else verdict

    return {name: word(case) for name, case in outcome.cases.items()}


def assert_all_passed(outcome, count):
    assert list(verdicts(outcome).values()) == ["passed"] * count, outcome.stdout + outcome.stderr
    assert outcome.status == 0
