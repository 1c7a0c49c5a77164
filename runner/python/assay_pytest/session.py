"""Starts pytest on a job's project. Then runs its tests, or forks processes that do."""

import os
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

import pytest
from assay_runner.fork_server import Settings

from . import daemon, options
from .checkpoint import Checkpoint
from .collection import Collection, depends_across_files
from .cuda_context import CudaContext
from .daemon import Daemon
from .execution import Execution
from .forking import Generators, why_no_forks
from .guards import Guards
from .importlib_bootstrap_hook import ImportHook
from .poison import Poison
from .preload import Preloaded
from .project import Project
from .strays import TidyForkServer, adopt_orphans, end_children

RESUME = """
import sys
sys.path[0] = sys.argv[1]
from assay_pytest import session
del sys.path[0]
session.Session(sys.argv[2], session.Preloaded()).run()
"""


def start(preloaded: Preloaded, settings: Settings) -> NoReturn:
    """In a new fork of the server."""
    adopt_orphans()
    session = Session(settings["folder"], preloaded)
    order = session.daemon.order
    session.project.copy_from(order["uploaded"])
    if order["own_temporary_folder"]:
        # It goes with the session, whereas the sandbox's /tmp lasts.
        os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(dir=session.folder)
    session.start_in.mkdir(parents=True, exist_ok=True)
    os.chdir(session.start_in)
    os.environ.update({"PWD": str(session.start_in), **order["env"]})
    session.variables = dict(os.environ)
    # Python and the loader read some variables only as a program starts.
    if order["env"] or order["wrapper"]:
        session.restart()
    session.run()


class Session:
    def __init__(self, folder: str, preloaded: Preloaded) -> None:
        self.folder = folder
        self.preloaded = preloaded
        self.daemon = Daemon()
        self.project = Project(folder)
        self.start_in = self.project.root / self.daemon.order["working_folder"]
        self.variables = dict(os.environ)

    def start_over(self) -> NoReturn:
        """A conftest.py that has run must not meet its own files and processes."""
        end_children()
        self.checkpoint.restore()
        self.restart()

    def restart(self) -> NoReturn:
        """As a new program, with nothing imported."""
        self.daemon.tell(collecting="")
        self.daemon.pass_on_descriptors(True)
        os.chdir(self.start_in)
        scripts = str(Path(__file__).parents[1])
        python = [sys.executable, "-u", "-c", RESUME, scripts, self.folder]
        command = [*self.daemon.order["wrapper"], *python]
        os.execve(command[0], command, self.variables)

    def run(self) -> NoReturn:
        order = self.daemon.order
        self.checkpoint = Checkpoint(self.project, order["uploaded"])
        imports = ImportHook()
        self.cuda = CudaContext(order["has_gpu"])
        self.poison = Poison(imports, order["has_gpu"]) if order["poison"] else None
        self.generators = Generators(imports)
        self.guards = Guards(imports, self.project, order["has_gpu"], order["keep_leaks"])
        self.collection = Collection(self.daemon, self.project)
        self.options = options.Overrule()
        self.preloaded.offer(imports, self.start_over)
        imports.install()
        # As `python -m pytest` does.
        sys.path.insert(0, str(self.start_in))
        sys.argv = ["pytest", *options.arguments(order, self.project)]
        plugins = [self, self.options, self.collection, self.guards]
        os._exit(pytest.main(sys.argv[1:], plugins))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self) -> None:
        # pytest has sent them to standard error.
        self.daemon.dump_stacks()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self.preloaded.hidden:
            # A test may yet import it, and it would be too late to start again then.
            self.start_over()
        options.silence_terminal(session.config)
        self.guards.end_collection()
        self.collection.finish(session.items)
        if "tests" in self.daemon.order:
            self.run_tests(session)
            return True
        self.collection.tell_tests()
        why_not = why_no_forks(self.cuda)
        self.daemon.tell(
            ready={
                "why_no_forks": why_not,
                "needs_one_process": any(map(depends_across_files, session.items)),
                "most_failures": self.options.most_failures,
                "notes": [*self.options.notes, *self.guards.notes],
            }
        )
        if not why_not:
            self.generators.remember()
            self.checkpoint.advance(first_fd=daemon.CONTROL_FD + 1)
            TidyForkServer(daemon.CONTROL_FD, lambda _: self.become_fork(session)).serve()
        return True

    def become_fork(self, session: pytest.Session) -> NoReturn:
        adopt_orphans()
        self.daemon = Daemon()
        self.checkpoint.restore()
        self.generators.resume()
        self.run_tests(session)
        # What the session set up is still needed by its other forks.
        os._exit(0)

    def run_tests(self, session: pytest.Session) -> None:
        self.daemon.tell(ready={})
        # The daemon drops what has been printed so far, so the first test must not start yet.
        self.daemon.wants_more()
        order = self.daemon.order
        self.daemon.dump_stacks()
        if order["is_rerun"]:
            # Nobody reads it, and the other styles parse the source of each frame.
            session.config.option.tbstyle = "native"
        self.guards.keeps_leaks = order["keep_leaks_of_tests"]
        if self.poison and not order["poison_tests"]:
            self.poison.stop()
        Execution(self.daemon, self.collection, self.guards, self.cuda).run(session)
