"""A failure goes to the party at fault, once, and says what happened."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from api import Api
from harness import ASSAY, Daemon, client_environment, run_assay
from user_kernels import relu, suite_for

ABORTS_AT_LOAD = relu(
    headers=["stdlib.h"], head="__attribute__((constructor)) void Load(void) { abort(); }"
)
SIZES = {"dims": {"N": list(range(1, 61))}, "inputs": {"x": {"shape": ["N"]}}}


@pytest.fixture
def run_kernel(run_suite, tmp_path):
    def run(source, **keys):
        (tmp_path / "k.c").write_text(source)
        return run_suite(suite_for("k.c", **keys))

    return run


def damage(path, how):
    path.chmod(0o644)
    data = path.read_bytes()
    path.write_bytes(b"" if how == "emptied" else bytes(byte ^ 0x55 for byte in data))


@pytest.mark.parametrize("how", ["emptied", "scrambled"])
@pytest.mark.parametrize("restart", [False, True])
def test_damaged_stores_are_filled_again(tmp_path, how, restart):
    (tmp_path / "k.c").write_text(relu())
    (tmp_path / "suite.yaml").write_text(suite_for("k.c"))
    with Daemon(tmp_path) as daemon:
        assert run_assay("run", "suite.yaml", server=daemon.address, cwd=tmp_path).status == 0
        state = daemon.state_dir
        [library], [source] = state.glob("kernels/*/kernel.so"), state.glob("files/*/*")
        damage(library, how)
        damage(source, how)
        if restart:
            daemon.stop()
            daemon.start()
        shutil.rmtree(state / "incoming")
        shutil.rmtree(state / "scratch")
        outcome = run_assay("run", "suite.yaml", server=daemon.address, cwd=tmp_path)
        assert outcome.status == 0, outcome.stdout + outcome.stderr
        assert "1 kernel compiled" in outcome.stdout


def test_a_library_that_does_not_load_is_given_up_at_once(run_kernel):
    outcome = run_kernel(ABORTS_AT_LOAD, **SIZES)
    assert outcome.status == 1 and "being loaded" in outcome.stdout
    assert {r["reason"] for r in outcome.with_verdict("skipped")} == {
        "this test's library does not load"
    }
    assert not any(result["shrunk_test"] for result in outcome.results)


def test_a_library_that_does_not_load_is_not_an_expected_failure(run_kernel):
    assert run_kernel(ABORTS_AT_LOAD, xfail={"reason": "known"}).status == 1


def test_crashes_in_one_dtype_leave_the_others_to_run(run_kernel):
    source = relu("if (call->inputs[0].dtype.bits == 16) abort();", ["stdlib.h"])
    outcome = run_kernel(source, dtypes=["float16", "float32"], **SIZES)
    assert len(outcome.with_verdict("passed")) == 60 and outcome.with_verdict("skipped")
    assert "only float16" in outcome.stdout


def test_a_test_that_keeps_crashing_is_given_up_unless_that_is_expected(run_kernel):
    crashes = relu("abort();", ["stdlib.h"])
    outcome = run_kernel(crashes, **SIZES)
    assert {r["skip_cause"] for r in outcome.with_verdict("skipped")} == {
        "SKIP_CAUSE_REPEATED_CRASHES"
    }
    outcome = run_kernel(crashes, xfail={"check": "crash", "reason": "known"}, **SIZES)
    assert len(outcome.with_verdict("passed")) == 60


def test_the_shrinkers_crashes_are_not_counted_as_restarts(run_kernel, daemon):
    def restarts():
        lines = Api(daemon.address).call("GetMetrics").text.splitlines()
        return sum(
            float(line.split()[-1])
            for line in lines
            if line.startswith("assay_runner_restarts_total")
        )

    before = restarts()
    [result] = run_kernel(relu("abort();", ["stdlib.h"])).results
    assert result["shrunk_inputs"][0]["shape"] == ["1"]
    assert restarts() - before == result["attempts"] == 2


@pytest.mark.parametrize(
    "source",
    [
        relu("volatile char big[1 << 26]; for (int i = 0; i < 1 << 26; i += 4096) big[i] = 1;"),
        relu("Deep(0);", head="int Deep(int n) { volatile int k = n; return Deep(k + 1) + k; }"),
    ],
    ids=["array", "recursion"],
)
def test_a_stack_overflow_is_named(run_kernel, source):
    assert "stack overflow" in run_kernel(source).results[0]["reason"]


def test_a_wild_pointer_is_no_stack_overflow(run_kernel):
    assert (
        "far from any tensor"
        in run_kernel(relu("*(volatile int*)0x7000000 = 1;")).results[0]["reason"]
    )


@pytest.mark.parametrize("op", ["relu", "exp", None])
def test_a_more_precise_file_of_expected_values_is_compared_by_value(run_suite, tmp_path, op):
    x = np.linspace(-2, 2, 9, dtype="float32")
    right = np.exp(x.astype("float64")) if op == "exp" else np.maximum(x, 0).astype("float64")
    for name, values in {"x": x, "right": right, "wrong": right + 1e-3}.items():
        np.save(tmp_path / f"{name}.npy", values)
    (tmp_path / "k.c").write_text(relu())
    kind = {"op": op} if op else {"kernel": "k.c", "outputs": {"out": {"shape": [9]}}}

    def failed_checks(**expected):
        test = {"name": "t", "devices": "cpu", "inputs": {"x": {"file": "x.npy"}}} | kind
        outcome = run_suite(
            json.dumps({"tests": [test | {"expect": {"outputs": {"out": expected}}}]})
        )
        assert outcome.status in (0, 1), outcome.stderr
        return outcome.failed_checks

    assert failed_checks(file="right.npy") == set()
    assert failed_checks(file="wrong.npy") == {"values"}
    assert failed_checks(file="right.npy", dtype="float64") == {"dtype"}


@pytest.mark.parametrize(
    ("keys", "status"),
    [({}, 2), ({"expect": {"error": "index_error"}}, 0), ({"xfail": {"reason": "known"}}, 0)],
)
def test_a_literal_index_out_of_range_is_the_suites_fault(run_suite, keys, status):
    test = {"name": "t", "op": "gather", "inputs": {"x": {"shape": [4]}, "index": [1, 4]}}
    outcome = run_suite(json.dumps({"tests": [test | keys]}), "--device", "cpu")
    assert outcome.status == status
    assert ("index[1] is 4" in outcome.stderr) == (status == 2)


def test_a_vast_index_beside_a_literal_is_refused_without_being_read(run_suite):
    inputs = {"x": [1.0, 2.0], "index": {"shape": [2**22, 2**22], "integers": [0, 2]}}
    outcome = run_suite(json.dumps({"tests": [{"name": "t", "op": "gather", "inputs": inputs}]}))
    assert outcome.status == 2
    assert "max_" in outcome.stderr


@pytest.mark.parametrize("name", ["-x", "it's *[a]?\\ $HOME `a` !1", "two\nlines\tand é", "--"])
def test_a_replay_command_works_as_it_is_printed(assay, daemon, tmp_path, name):
    (tmp_path / "k.c").write_text(relu("x = out;"))
    [test] = json.loads(suite_for("k.c"))["tests"]
    suite = {"suite": name, "tests": [test | {"name": name}, test]}
    (tmp_path / f"{name}.yaml").write_text(json.dumps(suite))
    lines = assay("run", f"./{name}.yaml").stdout.splitlines()
    commands = [line.split(None, 1)[1] for line in lines if line.split()[:1] == ["replay"]]
    env = client_environment(daemon.address)
    env["PATH"] = f"{ASSAY.parent}:{env['PATH']}"
    assert len(commands) == 2
    for command in commands:
        done = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=env, capture_output=True)
        assert done.stdout.endswith(b"0 passed, 1 failed, 0 skipped\n"), (command, done)
