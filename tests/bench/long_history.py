"""How long `jobs`, `history` and `flaky` take with many jobs stored, and what a case then costs.

Run it with: build/venv/bin/python tests/bench/long_history.py [JOBS]

Each job has 1,000 results, copied from a real run, in 20 tests. The code of one test changes with
every job. 1% of the cases always fail, and 1% fail in one job of ten. The copies are written into
the database directly, and the daemon then indexes them as it does after an upgrade.
"""

import random
import sqlite3
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from api import Api, small_test, spec_of  # noqa: E402
from harness import Daemon, run_assay  # noqa: E402
from million_cases import cpu_seconds_per_case  # noqa: E402

TESTS, REPEATS = 20, 50
FAILED = 2


def framed(result):
    """As the table `results` holds it. Each has between 128 and 16,383 bytes."""
    data = result.SerializeToString()
    return bytes([len(data) & 0x7F | 0x80, len(data) >> 7]) + data


def failed(result):
    copy = type(result)()
    copy.CopyFrom(result)
    copy.verdict, copy.reason = FAILED, "1 of 8 elements wrong: out[3] is 0.25, not 0.5 ± 6e-08"
    return copy


def store_copies(path, count, job, spec, results):
    passes, failures = [framed(r) for r in results], [framed(failed(r)) for r in results]
    job.environment.python_packages.update({f"package-{i}": "1.2.3" for i in range(100)})
    chance = random.Random(0)
    with sqlite3.connect(path) as database:
        database.execute("PRAGMA synchronous = OFF")
        for number in range(2, count + 2):
            failing = {
                *range(0, 1000, 100),
                *(i for i in range(1, 1000, 100) if chance.random() < 0.1),
            }
            job.id = f"{chance.getrandbits(64):016x}"
            job.counts.passed, job.counts.failed = len(results) - len(failing), len(failing)
            branch = "main" if number % 3 == 0 else f"topic-{number // 10}"
            job.labels.update(commit=f"{number:040x}", branch=branch, repository="team/kernels")
            spec.suites[0].tests[number // 500 % TESTS].timeout.seconds = number
            database.execute(
                "INSERT INTO jobs (number, id, owner, spec_digest, bytes, summary)"
                " VALUES (?, ?, ?, '', 0, ?)",
                (number, job.id, job.owner, job.SerializeToString()),
            )
            database.execute(
                "INSERT INTO specs VALUES (?, '', ?)", (number, spec.SerializeToString())
            )
            database.executemany(
                "INSERT INTO labels VALUES (?, ?, ?)",
                [(number, *label) for label in job.labels.items()],
            )
            chunk = b"".join(failures[i] if i in failing else one for i, one in enumerate(passes))
            database.execute(
                "INSERT INTO results VALUES (?, ?, ?, ?)", (number, len(passes), len(passes), chunk)
            )
            database.execute(
                "UPDATE jobs SET end_time = ? WHERE number = ?", (int(time.time()), number)
            )
            database.commit()
    database.close()


def time_command(daemon, *args):
    seconds = []
    for _ in range(5):
        start = time.monotonic()
        outcome = run_assay(*args, server=daemon.address, cwd="/")
        seconds.append(time.monotonic() - start)
        assert outcome.status == 0, outcome.stderr
    lines = outcome.stdout.count("\n")
    print(
        f"{statistics.median(seconds) * 1e3:6.0f} ms, {max(seconds) * 1e3:4.0f} at most, "
        f"{lines:4} lines: assay {' '.join(args)}"
    )


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(folder)
        with daemon:
            api = Api(daemon.address)
            job, results = api.run(
                spec_of(*(small_test(f"t{i}") for i in range(TESTS)), repeat=REPEATS)
            )
            spec = api.call("GetJob", job_id=job.id, include_spec=True).spec
        store_copies(daemon.state_dir / "jobs.db", count, job, spec, results)
        with daemon:
            api, start = Api(daemon.address), time.monotonic()
            api.call("ListFlakyCases")
            size = (daemon.state_dir / "jobs.db").stat().st_size
            print(
                f"{count:,} jobs, {count * len(results):,} results, {size / 1e9:.1f} GB: "
                f"indexed in {time.monotonic() - start:.0f} s"
            )
            for args in [
                ["jobs"],
                ["jobs", "--label=branch=main", "--limit=1000", "--json"],
                ["jobs", f"--label=commit={2:040x}"],
                ["jobs", "--state=aborted"],
                ["history", results[0].name],
                ["history", results[1].name, "--label=branch=main", "--limit=1000"],
                ["flaky"],
            ]:
                time_command(daemon, *args)
            for cases, jobs in [(1, 2000), (1000, 200), (100_000, 2)]:
                cost = cpu_seconds_per_case(daemon, cases, jobs)
                print(f"{cost * 1e6:6.1f} µs of the daemon's CPU a case, in jobs of {cases:,}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
