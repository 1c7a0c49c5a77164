"""A Python function gets every check that a C kernel gets."""

import csv
import subprocess

import pytest
from harness import FRAMEWORKS, ROOT, Daemon
from python_runs import KERNELS, assert_passed

CONDUCT = KERNELS / "conduct.py"
CORPUS = ROOT / "tests" / "corpus" / "python"
with (CORPUS / "manifest.tsv").open(newline="") as manifest:
    ROWS = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['file']}:{row['entry']}")
def test_the_corpus(run_python, row):
    flags = ["--op", row["op"], "--kernel", CORPUS / row["file"], "--entry", row["entry"]]
    flags += ["--device", "cpu", "--fail-fast"] + (
        row["flags"].split() if row["flags"] != "-" else []
    )
    if row["expect"] == "pass":
        return assert_passed(run_python(*flags, "--shard", "1/5"))
    outcome = run_python(*flags)
    assert outcome.status == 1, outcome.stdout + outcome.stderr
    assert outcome.failed_checks & set(row["check"].split("|"))


@pytest.mark.parametrize(
    "entry", ["right", "into_out", "as_a_strided_view", "as_numpy", "under_its_own_guards"]
)
def test_a_right_result_passes_in_any_form(run_python, entry):
    assert_passed(run_python.one_call("relu", f"{CONDUCT}:{entry}", "--layouts", "all"))


@pytest.mark.parametrize(
    ("entry", "check", "words"),
    [
        ("segfaults", "crash", "null pointer"),
        ("exits", "crash", "exited with status 7"),
        ("calls_exit", "error", "raised SystemExit"),
        ("hangs", "timeout", "within 2 s"),
        ("raises", "error", "`raises` raised KeyError: 'missing'"),
        ("refuses", "error", "raised ValueError: not today"),
        ("returns_nothing", "error", "returned nothing, and the outputs are (out)"),
        ("returns_two", "error", "returned 2 results"),
        ("returns_a_list_of_numbers", "error", "returned `list`"),
        ("returns_a_meta_tensor", "error", "on meta, and the case is on cpu"),
        ("returns_float64", "dtype", "float64, not float32"),
        ("returns_a_column", "shape", "[5, 1], not [5]"),
        ("leaves_one_unwritten", "unwritten", "out[0]"),
        ("reads_uninitialized_memory", "values", "nan"),
        ("writes_just_past_a_temporary", "bounds", "byte 12 of a tensor of 12 bytes"),
        ("writes_far_past_its_output", "bounds", "byte 8192 of a tensor of 20 bytes"),
        ("changes_its_input", "inputs", "x"),
        ("reshapes_its_input", "state", "its input `x`"),
    ],
)
def test_a_fault_fails_its_check(run_python, entry, check, words):
    outcome = run_python.one_call("relu", f"{CONDUCT}:{entry}", "--timeout", "2s")
    assert outcome.failed_checks == {check}, outcome.stdout + outcome.stderr
    assert words in outcome.results[0]["checks"][0]["message"]


def test_tracebacks_have_the_users_own_paths(run_python):
    run_python.write("lib/k.py", CONDUCT.read_text())
    message = run_python.one_call("relu", "lib/k.py:raises").results[0]["checks"][0]["message"]
    places = [line.split(":")[0].strip() for line in message.splitlines()[1:]]
    assert places == ["lib/k.py"] * 2 and "in _helper" in message
    [crashed] = run_python.one_call("relu", "lib/k.py:segfaults").results
    assert 'File "lib/k.py", line' in crashed["output"].splitlines()[-1]


def test_assertions_skip_and_refusals_can_be_expected(run_python):
    own = {"inputs": {"x": [1.0]}, "modes": "eager"}
    outcome = run_python.suite(
        {"kernel": f"{CONDUCT}:asserts", "op": "relu", **own},
        {"kernel": f"{CONDUCT}:is_not_implemented", "op": "relu", **own},
        {"kernel": f"{CONDUCT}:refuses", "expect": {"error": "value_error"}, **own},
    )
    assert_passed(outcome)
    reasons = {result["reason"] for result in outcome.with_verdict("skipped")}
    assert reasons == {"assert x.ndim == 5", "only on Sundays"}


def test_each_leak_fails_its_own_case_and_no_other(python_daemon, run_python):
    leaks = [line.split()[0] for line in CONDUCT.read_text().splitlines() if line[:6] == "leaks_"]
    # A leak that was not put back would not be a leak the second time.
    tests = [
        {"name": f"{entry}{i}", "op": "relu", "kernel": f"{CONDUCT}:{entry}", "inputs": {"x": [1]}}
        for i, leak in enumerate(leaks)
        for entry in (leak, "right")
    ]
    outcome = run_python.suite(*tests, flags=["--repeat", "2"])
    assert len(leaks) == 12 and outcome.failed_checks == {"state"}
    for result in outcome.results:
        expected = "VERDICT_FAILED" if result["test"].startswith("leaks") else "VERDICT_PASSED"
        assert result["verdict"] == expected, result
    assert "the default dtype (torch.float64, was torch.float32)" in outcome.stdout
    assert "environment variables (LEAKED)" in outcome.stdout


def test_a_process_cannot_outlive_its_case(run_python):
    [result] = run_python.one_call("relu", f"{CONDUCT}:leaves_a_process").results
    assert "left a process running" in result["warnings"][0]
    assert subprocess.run(["pgrep", "-xf", "sleep 987654"], check=False).returncode == 1


def test_compiling_has_a_limit_of_its_own(run_python, tmp_path):
    run_python.write(
        "k.py",
        """
        import time, torch

        def backend(seconds):
            return lambda graph, _: time.sleep(seconds) or graph.forward

        slow = torch.compile(lambda x: x.relu(), backend=backend(3))
        endless = torch.compile(lambda x: x.relu() + 0, backend=backend(1000))
        """,
    )
    flags = ["--python", f"full={FRAMEWORKS}", "--max-compile-seconds", 20]
    with Daemon(tmp_path, *flags) as daemon:
        options = {"server": daemon.address}
        assert_passed(run_python.one_call("relu", "k.py:slow", "--timeout", "2s", **options))
        outcome = run_python.one_call("relu", "k.py:endless", "--timeout", "2s", **options)
    assert "compiling the kernel took more than 20 s" in outcome.stdout


def test_the_interpreter_skips_what_it_cannot_judge(run_python):
    softmax = ROOT / "examples" / "python" / "softmax.py"
    tests = [
        {"op": "softmax", "kernel": softmax, "dtypes": dtype, "inputs": {"x": {"shape": [rows, 4]}}}
        for dtype, rows in (("float32", 2), ("bfloat16", 2), ("float32", 100_000))
    ]
    outcome = run_python.suite(*tests, flags=["--mode", "eager"])
    reasons = {result["test"]: result["reason"] for result in outcome.results}
    assert reasons["t0"] == "" and "bfloat16" in reasons["t1"] and "too slow" in reasons["t2"]
    assert "interpreter" in outcome.notes
    assert_passed(outcome)


def test_the_kernels_of_the_gpu_bundle_run_in_the_interpreter(run_python):
    assert_passed(run_python.one_call("relu", ROOT / "tests/gpu/python_faults.py:autotuned"))


def test_a_stray_triton_load_names_its_line(run_python):
    [result] = run_python.one_call("relu", f"{CORPUS}/relu.py:unmasked_load").results
    assert 'relu.py", line 13 in _relu' in result["output"]


def test_a_sweep_meets_more_than_one_of_the_autotuners_configurations(run_python):
    source = (ROOT / "tests/gpu/python_faults.py").read_text()
    run_python.write(
        "k.py", source.replace("(64, 256)", "(256, 64)").replace('meta["BLOCK"]', "256")
    )
    flags = ["--op", "relu", "--kernel", "k.py:autotuned", "--device", "cpu", "--dtype", "float32"]
    assert run_python(*flags, "--fail-fast").failed_checks == {"unwritten"}
