"""Mode guards around each test. A file, a class and a fixture keep the modes that they set."""

import contextlib
import inspect
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from assay_runner.modes import ENVIRONMENT, WORKING_FOLDER, Mode, numpy_modes

from .float_env import float_env_mode
from .importlib_bootstrap_hook import ImportHook
from .ledger import Changes, Ledger
from .project import Project


def _torch_modes(has_gpu: bool) -> list[Mode]:
    from assay_runner.frameworks.torch_modes import torch_modes

    return torch_modes(with_cuda=has_gpu)


def _paddle_modes() -> list[Mode]:
    from assay_runner.frameworks.paddle_modes import paddle_modes

    return paddle_modes()


class Guards:
    """A plugin."""

    def __init__(
        self, imports: ImportHook, project: Project, has_gpu: bool, keeps_leaks: bool
    ) -> None:
        self.project = project
        self.keeps_leaks = keeps_leaks
        self.notes: list[str] = []
        # A mode could not be put back, so no more tests must run in this process.
        self.is_stuck = False
        self.leaks: list[str] = []
        self.ledger = Ledger()
        self.ledger.watch([ENVIRONMENT, WORKING_FOLDER, float_env_mode()])
        # What each test file set as it was imported, by its path and by its module's name.
        self.of_files: dict[Path, Changes] = {}
        self.of_modules: dict[str, Changes] = {}
        self.collected_file: Path | None = None
        self.of_current_file: Changes = {}
        self.ledger.layers.append(self.of_current_file)
        self.is_importing = False
        # What the current test's imports set.
        self.just_imported: Changes = {}
        imports.around.append(self.around_import)
        imports.when_imported("numpy", lambda: self.watch("NumPy", numpy_modes))
        imports.when_imported("torch", lambda: self.watch("PyTorch", lambda: _torch_modes(has_gpu)))
        imports.when_imported("paddle", lambda: self.watch("Paddle", _paddle_modes))

    def watch(self, framework: str, modes: Callable[[], list[Mode]]) -> None:
        try:
            self.ledger.watch(modes())
        except Exception as error:
            self.notes.append(f"the modes of this {framework} have no guards: {error!r}")

    @contextlib.contextmanager
    def around_import(self, name: str) -> Iterator[None]:
        """A module is imported once, so what it sets must last for all who import it."""
        file = self.collected_file
        is_test_file = file is not None and name.rpartition(".")[2] == file.stem
        is_main_thread = threading.current_thread() is threading.main_thread()
        if self.is_importing or is_test_file or not is_main_thread:
            yield
            return
        self.is_importing = True
        own: Changes = {}
        try:
            # Inside a test only variables are excused, which libraries set for themselves.
            with self.ledger.owned_by(own, None if file else [ENVIRONMENT]):
                yield
        finally:
            self.ledger.base.update(own)
            self.just_imported.update(own)
            self.is_importing = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Iterator[None]:
        if not isinstance(collector, pytest.Module) or isinstance(collector, pytest.Package):
            yield
            return
        # What conftest.py and plugins set holds for all tests.
        self.ledger.accept_unowned()
        own: Changes = {}
        self.collected_file = collector.path
        with self.ledger.owned_by(own):
            made: Any = yield
        self.collected_file = None
        if own:
            self.set_aside(own, collector.path)
        if made.excinfo is None and made.get_result().result and (own or self.of_modules):
            self.keep_for_file(own, collector)

    def end_collection(self) -> None:
        self.ledger.accept_unowned()

    def set_aside(self, own: Changes, path: Path) -> None:
        self.ledger.drop(own)
        changed = ", ".join(self.ledger.take_leaks())
        if self.keeps_leaks:
            self.ledger.base.update(own)
            own.clear()
        else:
            self.ledger.enforce()
        whom = "the tests of every file" if self.keeps_leaks else "its own tests alone"
        if changed:
            self.notes.append(self.project.reword(f"importing {path} sets {changed} for {whom}"))

    def keep_for_file(self, own: Changes, collector: pytest.Module) -> None:
        """A file that imports an earlier one would get its modes too, if it ran alone."""
        changes = self.of_files.setdefault(collector.path, {})
        for value in list(vars(collector.obj).values()):
            if inspect.ismodule(value):
                changes.update(self.of_modules.get(value.__name__, {}))
            elif inspect.isclass(value) or inspect.isfunction(value):
                changes.update(self.of_modules.get(value.__module__, {}))
        changes.update(own)
        if changes:
            self.of_modules[collector.obj.__name__] = changes

    def begin_test(self, item: pytest.Item) -> None:
        self.leaks = []
        self.just_imported = {}
        changes = self.of_files.get(item.path, {})
        if changes != self.of_current_file:
            self.of_current_file.clear()
            self.of_current_file.update(changes)
            self.is_stuck |= not self.ledger.enforce()

    def end_test(self) -> str:
        """What the test left changed."""
        self.find_leaks()
        return ", ".join(self.leaks)

    def find_leaks(self, suffix: str = "") -> None:
        # `mock.patch.dict` around an import also takes away what that set.
        found = self.ledger.take_leaks(excused=self.just_imported)
        self.leaks += [leak + suffix for leak in found]
        if found and not self.keeps_leaks:
            self.is_stuck |= not self.ledger.enforce()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        if fixturedef.scope == "function":
            yield
            return
        ledger = self.ledger
        # No test comes after the session, so its fixtures need not set anything back.
        lasts = fixturedef.scope == "session"
        own = ledger.base if lasts else {}
        teardown = contextlib.ExitStack()

        def before_teardown() -> None:
            self.find_leaks()
            teardown.enter_context(ledger.owned_by(own))

        def after_teardown() -> None:
            teardown.close()
            if not lasts:
                ledger.drop(own)
                self.find_leaks(f" by {_title(fixturedef)}")

        if not lasts:
            ledger.layers.append(own)
        # Finalizers run from the last to the first, and the fixture adds its own in between.
        fixturedef.addfinalizer(after_teardown)
        with ledger.owned_by(own):
            yield
        fixturedef.addfinalizer(before_teardown)


def _title(fixturedef: Any) -> str:
    # pytest makes up fixtures for `setUpClass` and its like.
    if fixturedef.argname.startswith(("_unittest_", "_xunit_")):
        return f"the set-up or tear-down of its {fixturedef.scope}"
    return f"its {fixturedef.scope} fixture `{fixturedef.argname}`"
