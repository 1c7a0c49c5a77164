"""Fixtures for tests that drive the real programs."""

import subprocess
import sys

import pytest
from ci_project import CiProject
from harness import BUILD, FRAMEWORKS, ROOT, Daemon, run_assay
from pytest_runs import PytestProject
from python_runs import PythonRuns


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    """One daemon for all the tests that leave it as they found it."""
    with Daemon(tmp_path_factory.mktemp("daemon")) as running:
        yield running


@pytest.fixture
def assay(daemon, tmp_path):
    """Runs the client in the test's own folder, against the shared daemon."""
    return lambda *args, **options: run_assay(*args, server=daemon.address, cwd=tmp_path, **options)


@pytest.fixture
def run_suite(assay, tmp_path):
    """Runs a suite given as text. The result has its JSON report."""

    def run(text, *flags):
        (tmp_path / "suite.yaml").write_text(text)
        return assay("run", "suite.yaml", *flags, report=True)

    return run


@pytest.fixture(scope="session")
def python_daemon(tmp_path_factory):
    """Sandboxed, with two environments. The second has only an older NumPy and pytest."""
    assert FRAMEWORKS.exists(), "run ./dev frameworks"
    pythons = ["--python", f"full={FRAMEWORKS}", "--python", f"plain={sys.prefix}"]
    with Daemon(tmp_path_factory.mktemp("python"), *pythons) as running:
        yield running


@pytest.fixture
def run_python(python_daemon, tmp_path):
    return PythonRuns(python_daemon, tmp_path)


@pytest.fixture
def project(python_daemon, tmp_path):
    return PytestProject(python_daemon, tmp_path)


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """The folder of what `./dev package` makes."""
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([ROOT / "tools" / "package.sh", BUILD, folder], check=True)
    return folder


@pytest.fixture
def ci(tmp_path):
    """A project with a daemon of its own, which has no history yet."""
    (tmp_path / "project").mkdir()
    flags = ["--no-sandbox", "--web-listen=127.0.0.1:0"]
    with Daemon(tmp_path, *flags) as running:
        project = CiProject(tmp_path / "project", running.address)
        project.daemon = running
        yield project
