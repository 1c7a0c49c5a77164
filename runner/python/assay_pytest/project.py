"""A session's own copy of the project, in which tests may write."""

import os
import shutil
from pathlib import Path

# Larger files are linked, because a sandbox keeps the copy in memory.
LARGEST_COPY = 4 << 20
CONFIG_FILES = {
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
}


def copy_or_link(source: str, target: str) -> None:
    if os.path.getsize(source) > LARGEST_COPY and not source.endswith(".py"):
        return os.symlink(source, target)
    shutil.copyfile(source, target)
    if os.access(source, os.X_OK):
        os.chmod(target, 0o755)


class Project:
    def __init__(self, session_folder: str) -> None:
        self.root = Path(session_folder) / "project"
        self.prefix = f"{self.root}/"

    def copy_from(self, uploaded: str) -> None:
        shutil.copytree(uploaded, self.root, copy_function=copy_or_link)

    def has_config(self) -> bool:
        return any(CONFIG_FILES.intersection(files) for _, _, files in os.walk(self.root))

    def holds(self, path: object) -> bool:
        return str(path).startswith(self.prefix)

    def reword(self, text: object) -> str:
        """With paths as the user knows them, and in valid Unicode."""
        return str(text).replace(self.prefix, "").encode(errors="backslashreplace").decode()
