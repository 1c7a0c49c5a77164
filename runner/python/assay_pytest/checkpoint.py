"""Puts a session's files back as they were, so that no process sees what another's tests wrote."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .project import Project, copy_or_link


class Entry(NamedTuple):
    kind: int
    size: int = 0
    modified_ns: int = 0


def _entries(folder: str) -> Iterator[tuple[str, Entry]]:
    """Each folder comes before what it holds."""
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(folder)):
            if not entry.is_dir(follow_symlinks=False):
                about = entry.stat(follow_symlinks=False)
                kind = stat.S_IFMT(about.st_mode)
                yield entry.path, Entry(kind, about.st_size, about.st_mtime_ns)
            elif entry.name != "__pycache__":
                yield entry.path, Entry(stat.S_IFDIR)
                yield from _entries(entry.path)


def _offsets() -> dict[int, int]:
    """Of the open files. A fork shares them with its session."""
    offsets = {}
    for fd in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            offsets[fd] = os.lseek(fd, 0, os.SEEK_CUR)
    return offsets


class Checkpoint:
    """It starts at a new copy of the project."""

    def __init__(self, project: Project, uploaded: str) -> None:
        self.root = project.root
        self.saved = project.root.with_name("collected")
        self.uploaded = Path(uploaded)
        self.entries = dict(_entries(str(self.root)))
        self.offsets: dict[int, int] = {}

    def advance(self, first_fd: int) -> None:
        """To the files as they are now. Descriptors below `first_fd` are assay's."""
        before, self.entries = self.entries, dict(_entries(str(self.root)))
        for path, entry in self.entries.items():
            if entry != before.get(path) and entry.kind in (stat.S_IFREG, stat.S_IFLNK):
                copy = self.saved / Path(path).relative_to(self.root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy, follow_symlinks=False)
        self.offsets = {fd: offset for fd, offset in _offsets().items() if fd >= first_fd}

    def restore(self) -> None:
        """In place, since the session and its children may have files and folders open."""
        now = dict(_entries(str(self.root)))
        for path, entry in reversed(now.items()):
            due = self.entries.get(path)
            if entry != due and not (due and due.kind == entry.kind == stat.S_IFREG):
                with contextlib.suppress(OSError):
                    (shutil.rmtree if entry.kind == stat.S_IFDIR else os.unlink)(path)
        for path, due in self.entries.items():
            if now.get(path) != due:
                with contextlib.suppress(OSError):
                    self.put_back(Path(path), due)
        for fd, offset in self.offsets.items():
            with contextlib.suppress(OSError):
                os.lseek(fd, offset, os.SEEK_SET)

    def put_back(self, path: Path, due: Entry) -> None:
        if due.kind == stat.S_IFDIR:
            return path.mkdir()
        name = path.relative_to(self.root)
        if os.path.lexists(self.saved / name):
            shutil.copy(self.saved / name, path, follow_symlinks=False)
        else:
            copy_or_link(str(self.uploaded / name), str(path))
        os.utime(path, ns=(due.modified_ns, due.modified_ns), follow_symlinks=False)
