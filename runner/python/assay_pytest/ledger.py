"""Knows who changed each mode of the process, and so what each should be."""

import contextlib
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from assay_runner.modes import Mode

# The values that one owner set. A mode that is a mapping has one for each entry.
Changes = dict[tuple[Mode, Hashable], Any]
ABSENT = object()


def _entries(value: Any) -> Mapping[Hashable, Any]:
    return value if isinstance(value, Mapping) else {None: value}


class Ledger:
    def __init__(self) -> None:
        # What holds for every test, and then for the current file and each live fixture.
        self.base: Changes = {}
        self.layers: list[Changes] = []
        # What changed with no owner at work.
        self.unowned: Changes = {}
        self.owners = [self.unowned]
        self.seen: dict[Mode, Any] = {}

    def watch(self, modes: Iterable[Mode]) -> None:
        for mode, value in [(mode, mode.get()) for mode in modes]:
            self.seen[mode] = value
            self.base.update({(mode, key): entry for key, entry in _entries(value).items()})

    def _book(self, modes: Iterable[Mode] | None = None) -> None:
        """Gives the current owner what has changed since the last look."""
        for mode in modes or list(self.seen):
            if (value := mode.get()) == self.seen[mode]:
                continue
            before, after = _entries(self.seen[mode]), _entries(value)
            self.seen[mode] = value
            for key in {*before, *after}:
                if before.get(key, ABSENT) != after.get(key, ABSENT):
                    self.owners[-1][mode, key] = after.get(key, ABSENT)

    @contextlib.contextmanager
    def owned_by(self, owner: Changes, modes: list[Mode] | None = None) -> Iterator[None]:
        self._book(modes)
        self.owners.append(owner)
        try:
            yield
        finally:
            self._book(modes)
            self.owners.pop()

    def accept_unowned(self) -> None:
        self._book()
        self.base.update(self.unowned)
        self.unowned.clear()

    def drop(self, layer: Changes) -> None:
        """What it set, and nobody set back, is a leak from now on."""
        self.layers = [other for other in self.layers if other is not layer]
        self.unowned.update(layer)

    def _due(self, mode: Mode) -> Any:
        layers = [self.base, *self.layers]
        entries = {key: v for layer in layers for (of, key), v in layer.items() if of is mode}
        if None in entries:
            return entries[None]
        return {key: value for key, value in entries.items() if value is not ABSENT}

    def take_leaks(self, excused: Iterable[tuple[Mode, Hashable]] = ()) -> list[str]:
        """Describes each mode that changed with no owner, and is not as it should be."""
        self._book()
        self.base.update({key: self.unowned.pop(key) for key in excused if key in self.unowned})
        leaks = []
        for mode, value in self.seen.items() if self.unowned else ():
            keys = [key for of, key in self.unowned if of is mode]
            due = self._due(mode) if keys else value
            if any(_entries(due).get(key) != _entries(value).get(key) for key in keys):
                leaks.append(mode.change(due, value))
        self.unowned.clear()
        return leaks

    def enforce(self) -> bool:
        """Sets each mode as it should be. False if one would not be set."""
        due = {mode: self._due(mode) for mode in self.seen}
        for mode, value in due.items():
            # Each is read again, because setting one may change a later one.
            if mode.get() != value:
                with contextlib.suppress(Exception):
                    mode.set(value)
        self.seen = {mode: mode.get() for mode in due}
        return self.seen == due
