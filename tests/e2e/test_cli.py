"""The client's commands, flags, exit statuses and signals."""

import contextlib
import json
import os
import pty
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from client_kernels import MIXED, PASSING, RELU, write_slow_suite
from harness import ASSAY, client_environment, run_assay

COMMANDS = "run bench submit wait cancel jobs show rerun diff info ops metrics new completion"


def last_line(outcome):
    return outcome.stdout.splitlines()[-1]


def start_slow_run(folder, **env):
    """Returns once the first result is in."""
    write_slow_suite(folder, 1000)
    client = subprocess.Popen(
        [ASSAY, "run", "slow.yaml", "--verbose", "--json", "report.json"],
        cwd=folder,
        env=client_environment(**env),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    assert client.stdout.readline().startswith("PASSED")
    return client


@pytest.mark.parametrize("command", COMMANDS.split())
def test_help_has_an_example(command):
    outcome = run_assay(command, "--help")
    assert outcome.status == 0
    assert re.search(rf"Example:\n  assay .*{command}", outcome.stdout)


def test_version():
    assert re.fullmatch(r"assay \d+\.\d+\.\d+\n", run_assay("--version").stdout)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give a command"),
        ("rnu", "did you mean 'run'"),
        ("run", "nothing to test"),
        ("run --frobnicate", "--frobnicate"),
        ("run missing.yaml", "missing.yaml"),
        ("run --op sofmax", "softmax"),
        ("run --kernel a.cc", "--op"),
        ("run --op relu --dtype flaot32", "float32"),
        ("run --op relu --shard 0/2", "--shard"),
        ("run --op relu --seed -1", "--seed"),
        ("run --op relu --repeat 0", "--repeat"),
        ("run --op relu --junit no/such/folder.xml", "cannot write: no/such/folder.xml"),
        ("run --op relu --server host:port", "not an address"),
        ("show 12345", "no job '12345'"),
        ("new relu relu.txt", ".cu"),
        ("completion csh", "bash, zsh and fish"),
    ],
)
def test_bad_usage_names_its_cause(assay, words, cause):
    outcome = assay(*words.split())
    assert (outcome.status, outcome.stdout) == (2, "")
    assert cause in outcome.stderr


@pytest.mark.parametrize(
    ("flags", "status", "line"),
    [
        ("", 1, "8 passed, 2 failed, 0 skipped"),
        ("--filter good/a/* --filter */b/*/graph", 0, "6 passed, 0 failed, 0 skipped"),
        ("--dtype fp64 --mode eager,graph", 0, "4 passed, 0 failed, 0 skipped"),
        ("--filter nothing", 5, "0 passed, 0 failed, 0 skipped"),
    ],
)
def test_exit_status_and_last_line(run_suite, flags, status, line):
    outcome = run_suite(MIXED, *flags.split())
    assert (outcome.status, last_line(outcome)) == (status, line)


def test_a_missing_gpu_is_said_plainly(run_suite):
    suite = PASSING.replace("[cpu]", "[cpu, 'cuda:63']")
    outcome = run_suite(suite)
    assert (outcome.status, last_line(outcome)) == (3, "8 passed, 0 failed, 8 skipped")
    assert "8 cases did not run, because a required device is missing" in outcome.stdout
    assert run_suite(suite, "--allow-missing-devices").status == 0


def test_a_kernel_that_does_not_compile(assay, tmp_path):
    (tmp_path / "bad.cc").write_text("\nint broken = ;\n")
    outcome = assay("run", "--op", "relu", "--kernel", "bad.cc")
    assert outcome.status == 2
    assert "bad.cc:2" in outcome.stderr


def test_an_unreachable_daemon():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        outcome = run_assay("run", "--op", "relu", "--connect-timeout", "100ms", server=address)
    assert outcome.status == 3
    assert f"cannot reach {address}" in outcome.stderr


def test_a_token_goes_in_the_clear_only_to_loopback(daemon):
    token = {"ASSAY_TOKEN": "secret"}
    assert run_assay("info", server=daemon.address, env=token).status == 0
    # The same daemon, by an address that is not loopback's.
    refused = run_assay("info", server=daemon.address.replace("127.0.0.1", "0.0.0.0"), env=token)
    assert refused.status == 2
    assert "in the clear" in refused.stderr and "secret" not in refused.stderr


def test_list_and_a_random_seed(run_suite, assay):
    outcome = run_suite(PASSING, "--seed", "random")
    assert f"seed {outcome.report['jobs'][0]['seed']}" in outcome.stderr
    listed = assay("run", "suite.yaml", "--list").stdout.splitlines()
    assert sorted(listed) == sorted(result["name"] for result in outcome.results)


def test_a_job_in_steps(assay, tmp_path):
    (tmp_path / "suite.yaml").write_text(MIXED)
    (job,) = assay("submit", "suite.yaml", "--seed", "7").stdout.splitlines()
    waited = assay("wait", job, "--json", "first.json")
    assert (waited.status, last_line(waited)) == (1, "8 passed, 2 failed, 0 skipped")
    assert re.search(rf"{job} +finished", assay("jobs").stdout)
    assert last_line(assay("show", job)) == last_line(waited)
    assert "checks held" in assay("show", job, "good/a/float32/cpu/eager").stdout
    assert "good/a/float32/cpu/graph" in assay("show", job, "a/float32").stderr

    again = assay("rerun", job, "--failed", report=True)
    assert last_line(again) == "0 passed, 2 failed, 0 skipped"
    assert again.report["jobs"][0]["seed"] == "7"

    (tmp_path / "suite.yaml").write_text(MIXED.replace("[1, 0, 4]", "[1, 0, 3]"))
    assert assay("run", "suite.yaml", "--seed", "7", "--json", "mended.json").status == 0
    for first in (job, "first.json"):
        changes = assay("diff", first, "mended.json")
        assert "failed in A, passed in B: 2 cases" in changes.stdout
        assert last_line(changes) == "2 of 10 verdicts changed"


def test_cancel(assay, tmp_path):
    write_slow_suite(tmp_path, 1000)
    job = assay("submit", "slow.yaml").stdout.strip()
    assert re.search("state +(preparing|queued|running)", assay("show", job).stdout)
    assert assay("cancel", job).status == 0
    assert assay("wait", job).status == 130


def test_ctrl_c_cancels_the_job_and_reports(tmp_path):
    client = start_slow_run(tmp_path)
    os.killpg(client.pid, signal.SIGINT)  # As a terminal does.
    output, _ = client.communicate()
    report = json.loads((tmp_path / "report.json").read_text())
    assert client.returncode == 130
    assert re.search(r"\n[1-9]\d* passed, 0 failed, [1-9]\d* skipped\n$", output)
    assert len(report["results"]) == 1000
    assert report["jobs"][0]["state"] == "JOB_STATE_CANCELLED"


def processes_with(variable):
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if variable.encode() in environment.read_bytes().split(b"\0"):
                found.append(environment.parent.name)
    return found


@pytest.mark.parametrize("killed", [False, True])
def test_a_private_daemon_leaves_nothing_behind(tmp_path, tmp_path_factory, killed):
    scratch = tmp_path_factory.mktemp("t")

    def leftovers():
        return list(scratch.iterdir()) + processes_with(f"TMPDIR={scratch}")

    client = start_slow_run(tmp_path, TMPDIR=str(scratch))
    (folder,) = scratch.iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700
    client.kill() if killed else client.terminate()
    client.communicate()
    deadline = time.monotonic() + 60
    while killed and leftovers() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not leftovers()


def test_a_temporary_folder_too_long_for_a_socket(tmp_path):
    deep = tmp_path / ("d" * 120)
    deep.mkdir()
    assert run_assay("info", env={"TMPDIR": str(deep)}).status == 0


def test_a_client_with_no_daemon_beside_it(tmp_path):
    alone = tmp_path / "assay"
    alone.write_bytes(ASSAY.read_bytes())
    alone.chmod(0o755)
    env = client_environment(PATH=str(tmp_path))
    done = subprocess.run([alone, "info"], env=env, capture_output=True, text=True)
    assert done.returncode == 3
    assert "there is no assayd" in done.stderr


def test_a_terminal_gets_a_bar_and_a_pipe_does_not(assay, daemon, tmp_path):
    write_slow_suite(tmp_path, 40)
    ours, theirs = pty.openpty()
    env = client_environment(daemon.address, TERM="xterm")
    command = [ASSAY, "run", "slow.yaml"]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
    assert re.search(r"[█░]{30}.* of 40 cases", shown.decode())
    piped = assay("run", "slow.yaml")
    assert not re.search("[\x1b█░]", piped.stdout + piped.stderr)


def test_info_ops_and_metrics(assay, run_suite):
    run_suite(PASSING)
    assert re.search(r"cpu +healthy", assay("info").stdout)
    assert re.search(r"^softmax +\S", assay("ops").stdout, re.M)
    assert assay("ops", "softmax").stdout.startswith("softmax(x, axis=-1) -> out")
    assert re.search(r"cases .*\d passed", assay("metrics").stdout)
    assert "# TYPE assay_cases_total counter" in assay("metrics", "--prometheus").stdout


def test_new_writes_a_kernel_that_compiles_and_never_overwrites(assay, tmp_path):
    assert assay("new", "softmax", "mine.cc").status == 0
    source = (tmp_path / "mine.cc").read_text()
    assert 'axis = assay_attr(call, "axis");' in source and "@" not in source
    outcome = assay("run", "--op", "softmax", "--kernel", "mine.cc", "--fail-fast")
    assert outcome.status == 1 and "not written yet" in outcome.stdout
    assert assay("new", "relu", "mine.cc").status == 2
    assert (tmp_path / "mine.cc").read_text() == source


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("rer", "rerun"), ("run --fail", "--fail-fast"), ("run --mode g", "graph")],
)
def test_bash_completion(typed, offered):
    script = run_assay("completion", "bash").stdout
    script += f"COMP_WORDS=(assay {typed}); COMP_CWORD={len(typed.split())}; _assay\n"
    script += 'echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True) == offered + "\n"


def test_bench_compares_with_another_kernel_and_with_a_baseline(assay, tmp_path):
    (tmp_path / "relu.cc").write_text(RELU)
    (tmp_path / "suite.yaml").write_text(
        "tests: [{name: t, op: relu, kernel: relu.cc, modes: eager, inputs: {x: {shape: [4096]}}}]"
    )
    outcome = assay("bench", "suite.yaml", "--against", "relu.cc", report=True)
    assert outcome.status == 0
    assert re.search(r"case +median +spread +memory +of copy .*against", outcome.stdout)

    times = outcome.results[0]["benchmark"]["times"]
    for seconds, status in ((1e-12, 1), (100, 0)):
        times.update(
            median_seconds=seconds, median_low_seconds=seconds, median_high_seconds=seconds
        )
        (tmp_path / "old.json").write_text(json.dumps(outcome.report))
        later = assay("bench", "suite.yaml", "--baseline", "old.json", report=True)
        assert (later.status, later.failed_checks) == (status, {"slowdown"} if status else set())


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--filter nothing --device cpu", "--filter removes them all"),
        ("--filter zz --dtype bool --mode eager", "--dtype removes them all"),
        ("--filter */eager/* --mode graph", "--filter and --mode together remove them all"),
    ],
)
def test_an_empty_run_names_the_flag_to_blame(assay, flags, says):
    outcome = assay("run", "--op", "softmax", *flags.split())
    assert outcome.status == 5 and f"No case matches: {says}.\n" in outcome.stdout
    assert says in assay("run", "--op", "softmax", "--list", *flags.split()).stderr


def test_a_kernel_in_the_place_of_a_suite_points_to_its_flag(assay, tmp_path):
    (tmp_path / "softmax.cc").write_text("int a: {")
    outcome = assay("run", "--op", "softmax", "softmax.cc")
    assert outcome.status == 2 and "--kernel softmax.cc" in outcome.stderr
