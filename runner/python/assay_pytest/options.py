"""pytest's command line, and those of its options that assay takes over."""

import os
from collections.abc import Iterator
from typing import Any

import pytest

from .project import Project

# For each option: the flag to name if it is set, and the value that turns it off.
OVERRULED: dict[str, tuple[str, object]] = {
    "numprocesses": ("-n", 0),
    "tx": ("--tx", []),
    "looponfail": ("--looponfail", False),
    "usepdb": ("--pdb", False),
    "trace": ("--trace", False),
    # Each process would empty it.
    "basetemp": ("--basetemp", None),
}
# These write a file, which would stay on the host.
REPORTS = {"xmlpath": "--junitxml", "htmlpath": "--html", "cov_source": "--cov"}


def arguments(order: dict[str, Any], project: Project) -> list[str]:
    # Otherwise pytest would look for one in the host's folders above the project.
    no_config = ["-c", os.devnull, f"--rootdir={project.root}", f"--confcutdir={project.root}"]
    # The daemon captures the output, and so has it after a crash too.
    own = ["--capture=no", "--color=no"]
    return [*([] if project.has_config() else no_config), *order["args"], *own, *order["paths"]]


class Overrule:
    """A plugin."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.most_failures = 0

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        option = config.option
        for name, (flag, off) in OVERRULED.items():
            if getattr(option, name, None):
                self.notes.append(f"pytest's {flag} is ignored: assay starts the tests' processes")
                setattr(option, name, off)
        for name, flag in REPORTS.items():
            if getattr(option, name, None):
                self.notes.append(f"pytest's {flag} gives no report: no file comes back from a run")
        option.dist, option.distload = "no", False
        # The daemon counts the failures of all processes.
        self.most_failures, option.maxfail = option.maxfail or 0, 0
        yield

    def pytest_configure(self, config: pytest.Config) -> None:
        if config.option.collectonly:
            raise pytest.UsageError("for --collect-only, use `assay run --list`")


def silence_terminal(config: pytest.Config) -> None:
    """Its progress would mix with what tests print. Other plugins need it to stay registered."""
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        reporter._tw._file = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
