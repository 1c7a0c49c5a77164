"""Builds the GoogleTest programs that tests run."""

import os
import subprocess
from pathlib import Path

from harness import BUILD, ROOT

TROUBLED = ROOT / "tests/e2e/programs/troubled.cc"
PROGRAMS = BUILD / "e2e-programs"


def compiled(name, *arguments):
    """Builds a GoogleTest program, unless it is newer than its sources."""
    program = PROGRAMS / name
    sources = [argument for argument in arguments if isinstance(argument, Path)]
    if not program.exists() or any(s.stat().st_mtime > program.stat().st_mtime for s in sources):
        PROGRAMS.mkdir(exist_ok=True)
        libraries = ["-lgtest_main", "-lgtest", "-pthread"]
        # Another test process may be building or running the same program.
        partial = program.with_suffix(f".{os.getpid()}")
        subprocess.run(["c++", "-w", *arguments, *libraries, "-o", partial], check=True)
        partial.replace(program)
    return program
