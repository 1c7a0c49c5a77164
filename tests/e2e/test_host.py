"""Running a daemon: settings, limits, the queue, restarts, draining and a full disk."""

import os
import re
import resource
import signal
import subprocess

import chaos
import pytest
from api import Api, Code, code_of, eventually, refused, small_test, spec_of, state, verdict
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import ASSAYD, Daemon

LIMITS = """
max_request_bytes = "10KiB"
max_cases_per_job = 100
max-case-bytes = "1MiB"
max_file_bytes = 1000
max_file_bytes_per_owner = 1500
max_jobs_per_owner = 2
max_watches_per_owner = 1
workers = 1
"""


def run_assayd(state_dir, *flags, **options):
    command = [ASSAYD, "--state-dir", state_dir, "--metrics-listen", "off"]
    if "--listen" not in flags:
        command += ["--listen", "127.0.0.1:0"]
    return subprocess.run([*command, *flags], capture_output=True, text=True, timeout=60, **options)


def children_of(daemon):
    return [pid for pid, _ in chaos.descendants(daemon.process.pid)]


def test_limits_are_configurable_listed_and_named(tmp_path):
    (tmp_path / "assayd.toml").write_text(LIMITS)
    with Daemon(tmp_path, "--config", tmp_path / "assayd.toml", "--max-cases-per-job=50") as daemon:
        api = Api(daemon.address)
        limits = api.call("GetHost").limits
        assert (limits["max_request_bytes"], limits["max_cases_per_job"]) == (10_240, 50)

        running = api.occupy()
        api.upload(b"a" * 1000)
        for name, call in {
            "max_request_bytes": lambda: api.submit(spec_of(filters=["x" * 20_000])),
            "max_cases_per_job": lambda: api.submit(spec_of(repeat=51)),
            "max_case_bytes": lambda: api.submit(spec_of(small_test(size=10**6))),
            "max_file_bytes": lambda: api.upload(b"b" * 1001),
            "max_file_bytes_per_owner": lambda: api.upload(b"b" * 1000),
        }.items():
            assert name in limits
            with refused(Code.RESOURCE_EXHAUSTED, name, for_now=name.endswith("_per_owner")):
                call()

        queued = api.submit(request_id="second")
        assert (state(queued), queued.queue_position) == ("queued", 1)
        with refused(Code.RESOURCE_EXHAUSTED, "max_jobs_per_owner", for_now=True):
            api.submit()
        assert api.submit(request_id="second").id == queued.id

        watch = api.call("WatchJob", job_id=running)
        next(watch)
        with refused(Code.RESOURCE_EXHAUSTED, "max_watches_per_owner", for_now=True):
            api.wait(queued.id)
        watch.cancel()
        api.call("CancelJob", job_id=running)
        eventually(lambda: code_of(lambda: api.wait(queued.id)) == Code.OK)


@pytest.mark.parametrize(
    ("line", "named"),
    [("max_job = 1", "max-job"), ('max_case_bytes = "lots"', "max-case-bytes")],
)
def test_a_bad_config_file_is_refused(tmp_path, line, named):
    (tmp_path / "bad.toml").write_text(line)
    done = run_assayd(tmp_path / "state", "--config", tmp_path / "bad.toml")
    assert done.returncode == 2
    assert named in done.stderr


def test_a_second_daemon_gets_neither_the_folder_nor_the_port(daemon, tmp_path):
    same_folder = run_assayd(daemon.state_dir)
    assert (same_folder.returncode, "another assayd" in same_folder.stderr) == (1, True)
    same_port = run_assayd(tmp_path, "--listen", daemon.address)
    assert (same_port.returncode, "cannot listen" in same_port.stderr) == (1, True)
    assert Api(daemon.address).run()[0].counts.passed == 1


def test_a_private_daemon_removes_only_a_folder_of_its_own(tmp_path):
    folder = tmp_path / "private"
    flags = ["--private", "--listen", f"unix:{folder}/socket", "--ready-fd", "1"]
    done = run_assayd(folder, *flags, input="")
    assert (done.returncode, done.stdout, done.stderr) == (0, f"unix:{folder}/socket off\n", "")
    assert not folder.exists()

    (tmp_path / "thesis.tex").write_text("years of work")
    assert run_assayd(tmp_path, *flags, input="").returncode == 2
    assert (tmp_path / "thesis.tex").exists()


def test_a_small_job_passes_a_large_one_whose_watcher_has_stalled(tmp_path, monkeypatch):
    monkeypatch.setenv("ASSAYD_TOKENS", "ann a, bob b")
    with Daemon(tmp_path, "--workers=1", "--drain-seconds=0") as daemon:
        ann, bob = Api(daemon.address, "a"), Api(daemon.address, "b")
        large = ann.submit(spec_of(small_test(size=100_000), repeat=100_000)).id
        stalled = ann.call("WatchJob", job_id=large)
        next(stalled)
        assert bob.run(spec_of(repeat=10))[0].counts.passed == 10
        assert state(ann.job(large)) == "running"
        ann.call("CancelJob", job_id=large)
        assert len(Api(daemon.address, "a").wait(large)[1]) == 100_000


def test_a_job_survives_kill_9_and_its_results_keep_their_positions(tmp_path):
    with Daemon(tmp_path) as daemon:
        api = Api(daemon.address)
        spec = spec_of(small_test(size=20_000), repeat=2000)
        job_id = api.submit(spec, "request").id
        seen = next(m.results for m in api.call("WatchJob", job_id=job_id) if m.results)
        daemon.stop(signal.SIGKILL)

        api = Api(daemon.start().address)
        assert api.submit(spec, "request").id == job_id
        job, results = api.wait(job_id)
        assert (state(job), job.counts.passed) == ("finished", 2000)
        assert results[: len(seen)] == list(seen)
        assert sorted(result.index for result in results) == list(range(2000))


def test_sigterm_drains_and_a_second_one_suspends(tmp_path):
    flags = ["--drain-seconds=600", "--workers=2", "--health-listen=127.0.0.1:0"]
    with Daemon(tmp_path, *flags) as daemon:
        api = Api(daemon.address)
        job_id = api.occupy()
        runners = children_of(daemon)
        watch = api.call("WatchJob", job_id=job_id)
        probe = Api(re.search(r'health checks" listen=(\S+)', daemon.log.read_text())[1])
        request = health_pb2.HealthCheckRequest()
        healths = [health_pb2_grpc.HealthStub(each.channel).Watch(request) for each in (api, probe)]
        assert [next(h).status for h in healths] == [health_pb2.HealthCheckResponse.SERVING] * 2

        daemon.process.terminate()
        assert [next(h).status for h in healths] == [health_pb2.HealthCheckResponse.NOT_SERVING] * 2
        for health in healths:
            health.cancel()
        eventually(lambda: "msg=draining" in daemon.log.read_text())
        with refused(Code.UNAVAILABLE, "draining"):
            api.submit()
        assert state(api.job(job_id)) == "running"

        assert daemon.stop() == 0
        with refused(Code.UNAVAILABLE, "will go on"):
            list(watch)
        assert runners
        eventually(lambda: not any(map(chaos.is_running, runners)))

        api = Api(daemon.start().address)
        eventually(lambda: state(api.job(job_id)) == "running")
        api.call("CancelJob", job_id=job_id)
        assert [verdict(result) for result in api.wait(job_id)[1]] == ["cancelled"]
    log = daemon.log.read_text()
    assert re.search(rf'^time=\S+ level=info msg="job resumed" job={job_id} ', log, re.MULTILINE)


def test_a_draining_daemon_finishes_its_jobs(tmp_path):
    with Daemon(tmp_path, "--drain-seconds=600") as daemon:
        api = Api(daemon.address)
        watch = api.call("WatchJob", job_id=api.submit(spec_of(repeat=3000)).id)
        messages = [next(watch)]
        daemon.process.terminate()
        messages += watch
        assert (state(messages[-1].job), messages[-1].next_position) == ("finished", 3000)
        assert daemon.process.wait() == 0


def test_a_nearly_full_disk_refuses_new_work(tmp_path):
    with Daemon(tmp_path, "--min-free-disk-bytes=10PiB") as daemon:
        api = Api(daemon.address)
        for call in (api.submit, lambda: api.upload(b"data")):
            with refused(Code.RESOURCE_EXHAUSTED, "min_free_disk_bytes", for_now=True):
                call()
        assert not api.call("ListJobs").jobs


def test_a_disk_that_fills_pauses_jobs_and_damages_nothing(tmp_path):
    def limit_file_size(size):
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Daemon(tmp_path) as daemon:
        api = Api(daemon.address)
        earlier = api.run()
        hanging = api.occupy()
        limit_file_size((daemon.state_dir / "jobs.db-wal").stat().st_size)
        for call in (api.submit, lambda: api.upload(os.urandom(2**21))):
            with refused(Code.RESOURCE_EXHAUSTED, "disk is full", for_now=True):
                call()
        api.call("CancelJob", job_id=hanging)
        with refused(Code.RESOURCE_EXHAUSTED, "paused", for_now=True):
            api.wait(hanging)
        assert api.wait(earlier[0].id) == earlier
        assert api.metric("assay_commit_failures_total") > 0

        limit_file_size(resource.RLIM_INFINITY)
        eventually(lambda: api.job(hanging).HasField("end_time"))
        daemon.stop(signal.SIGKILL)
        api = Api(daemon.start().address)
        assert [job.id for job in api.call("ListJobs").jobs] == [hanging, earlier[0].id]
        assert len(api.wait(hanging)[1]) == api.run()[0].counts.passed == 1


def test_old_jobs_and_files_expire_unless_in_use(tmp_path):
    flags = ["--keep-jobs-seconds=1", "--keep-files-seconds=1", "--drain-seconds=0", "--workers=2"]
    with Daemon(tmp_path, *flags) as daemon:
        api = Api(daemon.address)
        running = api.occupy()
        (source,) = daemon.state_dir.glob("files/*/*")
        idle = source.with_name(api.upload(b"idle"))
        ended = api.submit().id
        eventually(lambda: not idle.exists() and code_of(lambda: api.job(ended)) == Code.NOT_FOUND)
        assert source.exists()
        assert state(api.job(running)) == "running"


def test_chaos(tmp_path):
    outcome = chaos.run(tmp_path, clients=6, jobs=12, cases=100, daemon_kills=3)
    assert outcome.problems == []
    assert outcome.daemon_kills == 3
