"""Saves a session the seconds that importing PyTorch takes, without the tests seeing it.

The server imports it and hides it. A session gets it when its tests import it, if that import
would have given the same. Otherwise the session starts again as a new program.
"""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import NoReturn

from .importlib_bootstrap_hook import ImportHook

# Each imports those before it.
PACKAGES = ("numpy", "torch")


def _variables() -> dict[str, str]:
    of_pytest = ("PYTEST_", "COV_CORE_")
    return {name: value for name, value in os.environ.items() if not name.startswith(of_pytest)}


class Preloaded:
    def __init__(self) -> None:
        # By package, each with its modules.
        self.hidden: dict[str, dict[str, ModuleType]] = {}

    def import_torch(self) -> None:
        try:
            importlib.import_module("torch")
        except Exception:
            # The tests must meet this error themselves, in a process that it has not touched.
            os.execv(sys.executable, [*sys.orig_argv[:3], "pytest", *sys.orig_argv[4:]])
        for package in PACKAGES:
            names = [name for name in sys.modules if name.partition(".")[0] == package]
            if names:
                self.hidden[package] = {name: sys.modules.pop(name) for name in names}

    def offer(self, imports: ImportHook, restart: Callable[[], NoReturn]) -> None:
        variables = _variables()

        def reveal(package: str) -> None:
            # Libraries read variables as they load, and the project may have its own copy.
            spec = importlib.util.find_spec(package)
            origin = self.hidden[package][package].__file__
            if _variables() != variables or spec is None or spec.origin != origin:
                restart()
            modules = self.hidden.pop(package)
            sys.modules.update(modules)
            for name in modules:
                imports.announce(name)

        @contextlib.contextmanager
        def before_import(name: str) -> Iterator[None]:
            wanted = name.partition(".")[0]
            if wanted in self.hidden:
                for package in PACKAGES[: PACKAGES.index(wanted) + 1]:
                    if package in self.hidden:
                        reveal(package)
            yield

        imports.around.append(before_import)
