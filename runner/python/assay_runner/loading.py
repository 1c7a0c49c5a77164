"""Imports the user's file, and finds the function in it."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import Fault, headline, users_frames


@dataclass
class Source:
    # Holds all that the user sent.
    root: str
    file: str
    # To import from. The file's path from the first gives its module's name.
    folders: list[str]

    def load(self, environment: str) -> ModuleType:
        sys.path[:0] = self.folders
        sys.argv = [self.file]
        try:
            return self._import()
        except SyntaxError as error:
            place = f"{error.filename or self.file}:{error.lineno or 1}"
            raise Fault("load", f"{place}: {type(error).__name__}: {error.msg}") from None
        except BaseException as error:
            frames = users_frames(error, self.root)
            place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else self.file
            what = headline(error)
            if isinstance(error, ModuleNotFoundError) and error.name:
                what = f"the Python environment {environment} has no module `{error.name}`"
                what += ". If it is a file of yours, name its folder with -I"
            raise Fault("load", f"{place}: {what}") from None

    def _import(self) -> ModuleType:
        *packages, name = Path(self.file).relative_to(self.folders[0]).with_suffix("").parts
        if packages and name == "__init__":
            return importlib.import_module(".".join(packages))
        name = name.replace(".", "_")
        if packages:
            importlib.import_module(".".join(packages))
            name = ".".join([*packages, name])
            if name in sys.modules:
                return sys.modules[name]
        elif name in sys.modules or name in sys.stdlib_module_names:
            name = f"assay_{name}"  # A kernel may well be in copy.py.
        spec = importlib.util.spec_from_file_location(name, self.file)
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def find_entry(module: ModuleType, names: list[str]) -> tuple[str, Callable[..., Any]]:
    """The first of `names` that the module has. A name may be dotted, as in `Silu.apply`."""
    for name in names:
        found: Any = module
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is None or inspect.ismodule(found):
            continue
        if type(found).__module__.startswith("triton."):
            raise Fault(
                "load",
                f"{module.__file__}: `{name}` is a Triton kernel, which needs a grid. "
                "Name the function that launches it, with --entry",
            )
        if inspect.isclass(found):
            remedy = f"name an instance of it, or `{name}.apply`"
            raise Fault("load", f"{module.__file__}: `{name}` is a class; {remedy}")
        if not callable(found):
            raise Fault("load", f"{module.__file__}: `{name}` is no function")
        return name, found
    functions = [
        name
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and name[0] != "_"
    ]
    wanted = " or ".join(f"`{name}`" for name in names)
    others = f"; it has {', '.join(functions[:20])}" if functions else ""
    raise Fault("load", f"{module.__file__} has no function {wanted}{others}")
