"""Guards on the modes of a process: the settings that outlast a call, and change later ones."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# Variables in which pytest and `torch.compile` keep notes of their own.
NOT_MODES = (b"PYTEST_CURRENT_TEST", b"_TORCHINDUCTOR_")


@dataclass(frozen=True, eq=False)
class Mode:
    name: str
    get: Callable[[], Any]
    set: Callable[[Any], object]

    def change(self, before: Any, after: Any) -> str:
        """Such as "the default dtype (torch.float64, was torch.float32)"."""
        if not isinstance(before, Mapping):
            return f"{self.name} ({after}, was {before})"
        # Only the keys, since a variable may hold a secret.
        keys = sorted(key for key in {*before, *after} if before.get(key) != after.get(key))
        return f"{self.name} ({', '.join(map(os.fsdecode, keys))})"


class ModeGuard:
    """Puts back, at the end of a scope, each mode that changed in it. Guards nest."""

    def __init__(self, modes: Sequence[Mode]) -> None:
        self.modes = modes
        # Describes each change, once the scope has ended.
        self.leaks: dict[Mode, str] = {}

    def __enter__(self) -> "ModeGuard":
        self.before = [mode.get() for mode in self.modes]
        return self

    def __exit__(self, *_: object) -> None:
        pairs = list(zip(self.modes, self.before, strict=True))
        for mode, before in pairs:
            if (after := mode.get()) != before:
                self.leaks[mode] = mode.change(before, after)
        # Each is read again, because putting one back may change a later one.
        for mode, before in pairs if self.leaks else ():
            if mode.get() != before:
                mode.set(before)


def _environment() -> dict[bytes, bytes]:
    return {name: value for name, value in os.environb.items() if not name.startswith(NOT_MODES)}


def _set_environment(variables: Mapping[bytes, bytes]) -> None:
    for name in _environment().keys() - variables.keys():
        del os.environb[name]
    os.environb.update(variables)


def _working_folder() -> str:
    # Unlike `getcwd`, this has an answer once the folder is removed.
    return os.readlink("/proc/self/cwd")


ENVIRONMENT = Mode("environment variables", _environment, _set_environment)
WORKING_FOLDER = Mode("the working folder", _working_folder, os.chdir)


def numpy_modes() -> list[Mode]:
    import numpy

    return [Mode("NumPy's error state", numpy.geterr, lambda state: numpy.seterr(**state))]


def process_modes() -> list[Mode]:
    try:
        return [ENVIRONMENT, WORKING_FOLDER, *numpy_modes()]
    except ImportError:
        return [ENVIRONMENT, WORKING_FOLDER]
