"""Spells Python's objects as a suite does."""

import inspect
import os
import site
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

CODE_KEYS = ("kernel", "reference", "make_inputs", "verify")
PATH_KEYS = ("file", "source", "library", "include_dirs")
FRAMEWORKS = ("torch", "paddle", "numpy")


def _is_installed(path: str) -> bool:
    homes = [*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(os.__file__)]
    return any(Path(path).resolve().is_relative_to(Path(home).resolve()) for home in homes)


def _find(function: object) -> tuple[Any, str]:
    """A module, and the name under which it has the function."""
    owner = getattr(function, "__self__", None)
    if inspect.isclass(owner):  # As in `Silu.apply`.
        module, name = _find(owner)
        return module, f"{name}.{function.__name__}"  # type: ignore[attr-defined]
    own = sys.modules.get(getattr(function, "__module__", None) or "")
    # The object may be made elsewhere than its class, as a partial or a compiled function is.
    local = (
        [
            module
            for module in list(sys.modules.values())
            if (file := vars(module).get("__file__")) and not _is_installed(file)
        ]
        if own is None or not any(value is function for value in vars(own).values())
        else []
    )
    for module in filter(None, [own, *local]):
        for name, value in vars(module).items():
            if value is function:
                return module, name
    raise ValueError(
        f"{function!r} cannot be imported, and it must run in another process: "
        "give it a name at the top level of a file"
    )


def _code(function: object, key: str, folder: Path) -> dict[str, Any]:
    module, name = _find(function)
    file = getattr(module, "__file__", None)
    if file and file.endswith(".py") and not _is_installed(file):
        folders = [os.path.abspath(each) for each in sys.path if os.path.isdir(each or ".")]
        local = [each for each in folders if not _is_installed(each)]
        return {"source": os.path.abspath(file), "entry": name, "include_dirs": local}
    if module.__name__ == "__main__":
        raise ValueError(f"`{name}` is in no file, as in a notebook: put it in one, and import it")
    # The host's environment has it too.
    used = [each for each in FRAMEWORKS if module.__name__.startswith(each)]
    used += [each for each in FRAMEWORKS if each in sys.modules]
    stub = folder / f"installed_{key}.py"
    stub.write_text(f"from {module.__name__} import {name.partition('.')[0]}\n", encoding="utf-8")
    return {"source": str(stub), "entry": name, "framework": [*used, "numpy"][0]}


def _dtype_name(dtype: object) -> str:
    return str(getattr(dtype, "__name__", dtype)).rpartition(".")[2].lower()


def _plain(value: Any, is_path: bool = False) -> Any:
    if isinstance(value, os.PathLike) or is_path and isinstance(value, str):
        return os.path.abspath(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, complex):
        return str(value).strip("()")
    if isinstance(value, Mapping):
        return {
            key: _plain(each, key in PATH_KEYS or key in ("cpu", "cuda"))
            for key, each in value.items()
        }
    if isinstance(value, list | tuple | range):
        return [_plain(each, is_path) for each in value]
    if hasattr(value, "tolist") and not inspect.isclass(value):
        if type(value).__name__ not in ("Tensor", "Parameter", "ndarray"):
            return _plain(value.tolist())
        values = _plain(value.reshape([-1]).tolist())
        return {"shape": list(value.shape), "dtype": _dtype_name(value.dtype), "values": values}
    if type(value).__name__ == "device":
        return str(value)
    if type(value).__module__.startswith(FRAMEWORKS) or inspect.isclass(value):
        return _dtype_name(value)
    raise TypeError(f"a suite cannot hold {value!r}")


def suite_of(keys: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A suite of one test. It may put files into `folder`."""
    test = {
        key: _code(value, key, folder)
        if key in CODE_KEYS and callable(value)
        else _plain(value, key in CODE_KEYS)
        for key, value in keys.items()
        if value is not None and key != "framework"
    }
    for key in filter(test.__contains__, CODE_KEYS) if keys.get("framework") else ():
        if callable(keys[key]):
            test[key]["framework"] = keys["framework"]
    kernel = test.get("kernel")
    entry = kernel.get("entry") if isinstance(kernel, dict) else None
    return {"suite": "check", "tests": [{"name": entry or test.get("op", "kernel"), **test}]}
