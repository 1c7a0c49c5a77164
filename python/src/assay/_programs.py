"""Finds assay's programs, and keeps one private daemon for this process."""

import atexit
import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

HERE = Path(__file__).resolve().parent


def program(name: str) -> str:
    """From the wheel, or from the prefix whose lib/assay/python/ this is, or else from PATH."""
    folders = [HERE / "_prefix" / "bin", (HERE / "../../../../bin").resolve()]
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), *os.get_exec_path()]))
    if found is None:
        raise FileNotFoundError(f"there is no {name} in this package or on PATH")
    return found


@functools.cache
def private_daemon(_pid: int) -> str:
    """Gives its address. It keeps the frameworks imported from one check to the next."""
    folder = tempfile.mkdtemp(prefix="assay-", dir="/tmp")  # A socket's path must be short.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "assay"
    address = f"unix:{folder}/socket"
    ready, ready_for_daemon = os.pipe()
    command = [program("assayd"), "--private", "--listen", address, "--state-dir", folder]
    command += ["--cache-dir", str(cache), "--ready-fd", str(ready_for_daemon)]
    with tempfile.TemporaryFile() as log, open(ready) as announcement:
        # It ends, and removes its folder, when its input closes.
        daemon = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[ready_for_daemon],
            start_new_session=True,
        )
        os.close(ready_for_daemon)
        if not announcement.read():
            daemon.communicate()
            log.seek(0)
            raise RuntimeError(f"assayd did not start\n{log.read().decode(errors='replace')}")
    atexit.register(_release, daemon)
    return address


def _release(daemon: "subprocess.Popen[bytes]") -> None:
    assert daemon.stdin is not None
    daemon.stdin.close()
    with contextlib.suppress(subprocess.TimeoutExpired):
        daemon.wait(2)


def _become(name: str) -> NoReturn:
    # A private daemon then finds this environment's Python first, even if it is not activated.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    os.execv(HERE / "_prefix" / "bin" / name, [name, *sys.argv[1:]])


def assay() -> NoReturn:
    _become("assay")


def assayd() -> NoReturn:
    _become("assayd")
