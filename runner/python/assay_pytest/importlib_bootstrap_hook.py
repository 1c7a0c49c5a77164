"""Tells of each module as it is first imported.

The file has this name because `warnings` passes over frames from such files. So a module that
warns as it is imported still blames its importer.
"""

import contextlib
import sys
from collections.abc import Callable
from typing import Any


class ImportHook:
    def __init__(self) -> None:
        # Each is entered around each import, with the module's name.
        self.around: list[Callable[[str], contextlib.AbstractContextManager[object]]] = []
        self.waiting: dict[str, list[Callable[[], None]]] = {}

    def when_imported(self, name: str, action: Callable[[], None]) -> None:
        """`action` comes before the importer has gone on, and so before it can change anything."""
        self.waiting.setdefault(name, []).append(action)
        if name in sys.modules:
            self.announce(name)

    def announce(self, name: str) -> None:
        for action in self.waiting.pop(name, ()):
            action()

    def install(self) -> None:
        # A finder on `sys.meta_path` would not learn when a module has run.
        bootstrap: Any = sys.modules["_frozen_importlib"]
        original = bootstrap._find_and_load

        def find_and_load(name: str, *rest: object) -> object:
            try:
                if name in sys.modules:
                    return original(name, *rest)
                with contextlib.ExitStack() as stack:
                    for watcher in self.around:
                        stack.enter_context(watcher(name))
                    module = original(name, *rest)
                    self.announce(name)
                    return module
            except BaseException as error:
                # This frame has no place in a user's traceback.
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                raise

        bootstrap._find_and_load = find_and_load
