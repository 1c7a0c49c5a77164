"""Run clang-tidy on the sources under the given paths, or on all of them.

Nearly all of clang-tidy's time goes to the libraries' headers, so the files of one folder that
share their flags are read as one unit. A unit that passed is passed over until it changes.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
SCRATCH = BUILD / "lint"
KEPT_FLAGS = ("-D", "-I", "-std=", "-m")


@dataclass(frozen=True)
class Unit:
    flags: tuple[str, ...]
    sources: tuple[Path, ...]


def parse_flags(command: str) -> tuple[str, ...]:
    words = shlex.split(command)
    flags = [word for word in words if word.startswith(KEPT_FLAGS)]
    return (*flags, *(f"-isystem{words[i + 1]}" for i, w in enumerate(words) if w == "-isystem"))


def compiled_sources() -> Iterator[tuple[Path, str]]:
    """Each source with its command. The unity build lists only the files that include them."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        is_unity = file.parent.name == "Unity"
        for source in re.findall('#include "(.+)"', file.read_text()) if is_unity else [file]:
            yield Path(source), entry["command"]


def find_units(paths: list[Path]) -> list[Unit]:
    groups: dict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    seen: set[Path] = set()
    for source, command in compiled_sources():
        if source in seen or source.suffix != ".cc" or source.is_relative_to(BUILD):
            continue
        seen.add(source)
        if source.exists() and any(source.is_relative_to(path) for path in paths):
            # Highway includes such a file again for each instruction set, and a kernel library
            # shares its entry's name with its neighbours.
            text = source.read_text()
            alone = "foreach_target.h" in text or " assay_kernel(" in text
            groups[source if alone else source.parent, parse_flags(command)].append(source)
    return [Unit(flags, tuple(sorted(sources))) for (_, flags), sources in groups.items()]


def fingerprint(unit: Unit, file: Path) -> str:
    scan = subprocess.run(["c++", "-M", *unit.flags, file], capture_output=True, text=True)
    digest = hashlib.sha256((ROOT / ".clang-tidy").read_bytes() + file.name.encode())
    for name in scan.stdout.replace("\\\n", " ").split()[1:]:
        digest.update(Path(name).read_bytes())
    return digest.hexdigest()


def lint(unit: Unit) -> bool:
    file = SCRATCH / f"{hashlib.sha256(repr(unit).encode()).hexdigest()[:16]}.cc"
    file.write_text("".join(f'#include "{source}"\n' for source in unit.sources))
    stamp = SCRATCH / fingerprint(unit, file)
    if stamp.exists():
        return True
    own_files = f"^{ROOT}/(base|client|examples|kernels|proto|report|runner|server|tensor|tests)/"
    command = ["clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    command += [r"--exclude-header-filter=/assay/kernel\.h$"]  # It is C.
    command += [f"--header-filter={own_files}", str(file), "--", *unit.flags]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT])
    units = find_units([path.resolve() for path in parser.parse_args().paths])
    SCRATCH.mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(lint, units))
    print(f"clang-tidy: {clean} of {len(units)} units are clean")
    return int(clean != len(units))


if __name__ == "__main__":
    sys.exit(main())
