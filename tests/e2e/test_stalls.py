"""No owner stalls a host, and all of the daemon's work can be stopped.

Each slow job here would take many minutes, so no test needs a clock.
"""

import json
import signal
import subprocess

import pytest
from api import Api, Code, eventually, refused, shape, small_test, spec_of, state, verdict
from harness import ASSAY, Daemon, client_environment, run_assay
from user_kernels import relu

KEYS = 2**18
SLOW_TO_COMPILE = b"""
template <int N> constexpr long Work() {
  long sum = N;
  for (int i = 0; i < 200000; ++i) sum += i % 7;
  return sum;
}
template <int N> constexpr long kChain = Work<N>() + kChain<N - 1>;
template <> constexpr long kChain<0> = COPY;
long chain = kChain<800>;
"""


@pytest.fixture
def host(tmp_path):
    (tmp_path / "tokens").write_text("ann ann-secret\nbob bob-secret\n")
    flags = ["--workers=2", "--compilers=2", "--drain-seconds=0"]
    with Daemon(tmp_path, "--token-file", tmp_path / "tokens", *flags) as daemon:
        daemon.ann, daemon.bob = (Api(daemon.address, f"{who}-secret") for who in ("ann", "bob"))
        yield daemon


def code(api, source, path="k.c", **keys):
    return {"device": "cpu", "sources": [{"path": path, "digest": api.upload(source)}]} | keys


def relu_spec(api):
    inputs = {"tensors": [{"name": "x", "shape": shape(8)}]}
    return spec_of(small_test(op="relu", inputs=inputs, kernels=[code(api, relu().encode())]))


def slow_reference(name, keys=KEYS):
    tensors = [{"name": tensor, "shape": shape(1, 1, keys, 8)} for tensor in "qkv"]
    modes = ["MODE_EAGER", "MODE_GRAPH"]
    return small_test(name, op="attention", inputs={"tensors": tensors}, modes=modes)


def start_slow_references(api):
    job_id = api.submit(spec_of(*map(slow_reference, "abc"))).id
    eventually(lambda: len(api.job(job_id).long_cases) == 2)
    return job_id


def passes(api, spec):
    job, results = api.run(spec)
    assert state(job) == "finished", job.message
    return {verdict(result) for result in results} == {"passed"}


def test_a_long_reference_shows_its_progress_lets_others_by_and_can_be_cancelled(host):
    job_id = start_slow_references(host.ann)
    running = host.ann.job(job_id).long_cases[0]
    assert running.name.startswith("suite/") and running.step == "computing the reference"
    eventually(lambda: 0 < host.ann.job(job_id).long_cases[0].step_fraction < 1)
    shown = run_assay("show", job_id, server=host.address, env={"ASSAY_TOKEN": "ann-secret"})
    assert "computing the reference" in shown.stdout

    assert passes(host.bob, spec_of()) and passes(host.ann, spec_of())

    host.ann.call("CancelJob", job_id=job_id)
    eventually(lambda: state(host.ann.job(job_id)) == "cancelled")
    assert {verdict(result) for result in host.ann.wait(job_id)[1]} == {"cancelled"}


def test_a_long_reference_does_not_hold_up_a_shutdown(host):
    job_id = start_slow_references(host.ann)
    assert host.stop() == 0
    host.start()
    counts = Api(host.address, "ann-secret").job(job_id).counts
    assert counts.errors == counts.failed == counts.passed == 0


def test_a_private_daemon_ends_with_its_client_in_a_long_reference(tmp_path):
    inputs = {tensor: {"shape": [1, 1, KEYS, 8]} for tensor in "qkv"}
    test = {"name": "t", "op": "attention", "devices": "cpu", "inputs": inputs}
    (tmp_path / "suite.yaml").write_text(json.dumps({"tests": [test]}))
    env = client_environment(TMPDIR=str(tmp_path))
    with subprocess.Popen(
        [ASSAY, "run", "suite.yaml"], cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True
    ) as client:
        assert any("computing the reference" in line for line in client.stderr)
        [folder] = tmp_path.glob("assay-*")
        client.kill()
    eventually(lambda: not folder.exists())


def test_a_reference_past_the_limit_is_refused(host):
    with refused(Code.RESOURCE_EXHAUSTED, "max_reference_gigaflops is 10,000"):
        host.ann.submit(spec_of(slow_reference("huge", 4 * KEYS)))


def test_a_reference_that_the_options_leave_out_is_not_refused(host):
    spec = spec_of(slow_reference("huge", 4 * KEYS), small_test("small"))
    spec["options"]["filters"] = ["suite/small/*"]
    assert passes(host.ann, spec)


def test_a_benchmark_with_a_long_reference_lets_others_by(host):
    spec = spec_of(slow_reference("timed"))
    spec["options"]["bench"] = {}
    job_id = host.ann.submit(spec).id
    eventually(lambda: host.ann.job(job_id).long_cases)
    assert passes(host.bob, spec_of())


def test_a_hanging_sweep_leaves_room_for_other_jobs(host):
    spec = host.ann.endless_spec()
    spec["options"]["repeat"] = 8
    job_id = host.ann.submit(spec).id
    eventually(lambda: len(host.ann.job(job_id).long_cases) == 2)
    assert passes(host.bob, spec_of()) and passes(host.ann, spec_of())
    assert [case.step for case in host.ann.job(job_id).long_cases] == ["running the kernel"] * 2


def test_slow_compilers_leave_room_for_other_jobs(host):
    assert passes(host.ann, relu_spec(host.ann))
    slow = []
    for job in range(3):
        kernels = [
            code(host.ann, SLOW_TO_COMPILE, "k.cc", defines=[f"COPY={2 * job + i}"]) for i in (0, 1)
        ]
        tests = [small_test(f"t{i}", kernels=[kernel]) for i, kernel in enumerate(kernels)]
        slow.append(host.ann.submit(spec_of(*tests)).id)
    assert passes(host.bob, relu_spec(host.bob)) and passes(host.ann, relu_spec(host.ann))
    assert {state(host.ann.job(job_id)) for job_id in slow} == {"preparing"}


def test_a_suspended_client_does_not_keep_the_daemon_alive(tmp_path):
    daemon = Daemon(tmp_path, "--drain-seconds=0")
    daemon.address = f"unix:{tmp_path}/socket"
    with daemon:
        command = [ASSAY, "run", "--op", "add", "--device", "cpu", "--repeat", "100", "--verbose"]
        env = client_environment(daemon.address)
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as client:
            try:
                client.stdout.readline()
                client.send_signal(signal.SIGSTOP)
                api = Api(daemon.address)
                # By then the socket is full.
                eventually(lambda: api.call("ListJobs").jobs[0].counts.passed > 20_000)
                assert daemon.stop() == 0
            finally:
                client.kill()
