"""Check that each folder includes only what the table in docs/architecture.md lets it use."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TABLE_ROW = re.compile(r"^\| `([\w/]+/)` \|.*\|([^|]*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
SOURCE_SUFFIXES = {".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".inc"}
# The folders of headers that are generated, or are found through an include path of their own.
OTHER_HOMES = {
    "assay/v1/": "proto/",
    "grpc/health/": "proto/",
    "wire/": "proto/",
    "assay/": "kernels/include/",
    "embedded/": "base/",
    "tests/": "tests/",
}


def read_arrows(table: str) -> dict[str, set[str]]:
    """For each folder, the folders that it may use: its row's, and those that they may use."""
    allowed: dict[str, set[str]] = {}
    for folder, uses in TABLE_ROW.findall(table):
        allowed[folder] = {folder}.union(*(allowed[used] for used in re.findall("`(.+?)`", uses)))
    return allowed


def folder_of(path: str, allowed: dict[str, set[str]]) -> str | None:
    holders = [folder for folder in allowed if path.startswith(folder)]
    return max(holders, key=len) if holders else None


def resolve(header: str, source: Path, root: Path) -> str | None:
    """The header's path from the root, or None if it is a library's."""
    for place in (source.parent / header, root / header):
        if place.is_file():
            return str(place.resolve().relative_to(root))
    return next((home for start, home in OTHER_HOMES.items() if header.startswith(start)), None)


def find_faults(root: Path) -> Iterator[str]:
    allowed = read_arrows((root / "docs/architecture.md").read_text())
    for top in sorted({folder.split("/")[0] for folder in allowed}):
        for source in sorted((root / top).rglob("*")):
            if source.suffix not in SOURCE_SUFFIXES:
                continue
            name = str(source.relative_to(root))
            folder = folder_of(name, allowed)
            if folder is None:
                yield f"{name}: its folder is not in the table"
                continue
            for number, line in enumerate(source.read_text().splitlines(), 1):
                include = INCLUDE.match(line)
                header = include and resolve(include[1], source, root)
                if include and header and folder_of(header, allowed) not in allowed[folder]:
                    yield f"{name}:{number}: {folder} may not include {include[1]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=ROOT)
    faults = list(find_faults(parser.parse_args().root.resolve()))
    if faults:
        print(*faults, "See the table of folders in docs/architecture.md.", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
