"""Prints, as JSON, what assayd needs to know about this Python. It imports no framework."""

import sys

if sys.version_info < (3, 10) or sys.implementation.name != "cpython":  # noqa: UP036
    sys.exit("assay needs CPython 3.10 or later, and this is " + sys.version.split()[0])

import json
import platform
from importlib import metadata, util
from pathlib import Path


def installed_packages() -> dict[str, str]:
    packages: dict[str, str] = {}
    for distribution in metadata.distributions():
        fields = distribution.metadata
        if fields and fields["Name"]:
            # The first on the path is the one that is imported.
            packages.setdefault(fields["Name"].lower().replace("_", "-"), fields["Version"] or "")
    return packages


def has_file(package: str, pattern: str) -> bool:
    spec = util.find_spec(package)
    folders = spec and spec.submodule_search_locations or []
    return any(any(Path(folder).glob(pattern)) for folder in folders)


def main() -> None:
    path = [entry for entry in sys.path[1:] if Path(entry).exists()]
    packages = installed_packages()
    with_cuda = {
        "torch": has_file("torch", "lib/libtorch_cuda.so"),
        "paddle": "paddlepaddle-gpu" in packages,
    }
    description = {
        "version": platform.python_version(),
        "program": sys.executable,
        "prefixes": [sys.prefix, sys.base_prefix],
        "path": path,
        "packages": packages,
        "with_cuda": [name for name, has_cuda in with_cuda.items() if has_cuda],
    }
    # On a line of its own, after whatever the environment prints as it starts.
    print("\n" + json.dumps(description))


main()
