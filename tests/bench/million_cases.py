"""The daemon's cost per case and its peak memory, for jobs of growing size.

Run it with: build/venv/bin/python tests/bench/million_cases.py [CASES...]
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from api import Api, code_of, spec_of  # noqa: E402
from harness import Daemon  # noqa: E402


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_for_history(api):
    """The daemon indexes a job after it has ended, and that is part of its cost."""
    code_of(lambda: api.call("GetLatestRuns"))


def cpu_seconds_per_case(daemon, cases, jobs):
    api, start = Api(daemon.address), cpu_seconds(daemon.process.pid)
    for _ in range(jobs):
        assert api.run(spec_of(repeat=cases))[0].counts.passed == cases
    wait_for_history(api)
    return (cpu_seconds(daemon.process.pid) - start) / (cases * jobs)


def measure(cases):
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
        api, pid = Api(daemon.address), daemon.process.pid
        api.run()
        start, cpu_start = time.monotonic(), cpu_seconds(pid)
        streamed = 0
        for message in api.call("WatchJob", job_id=api.submit(spec_of(repeat=cases)).id):
            streamed += len(message.results)
        wall = time.monotonic() - start
        wait_for_history(api)
        cpu = cpu_seconds(pid) - cpu_start
        assert streamed == message.job.counts.passed == cases, message.job
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
        disk = sum(path.stat().st_size for path in daemon.state_dir.glob("jobs.db*"))
    each = 1e6 / cases
    print(
        f"{cases:>9,} cases  {wall:7.2f} s  {wall * each:6.1f} µs a case  "
        f"daemon: {cpu * each:5.1f} µs of CPU a case, peak {peak / 1e6:.0f} MB, "
        f"{disk / 1e6:.0f} MB on disk",
        flush=True,
    )


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or [100_000, 1_000_000]):
        measure(count)
