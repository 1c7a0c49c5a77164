"""`reference`, `make_inputs` and `verify` in Python."""

import pytest
from harness import ROOT
from python_runs import KERNELS, assert_passed

OWN = KERNELS / "own_operators.py"
RAGGED = {
    "make_inputs": f"{OWN}:ragged_inputs",
    "reference": f"{OWN}:ragged_sum_reference",
    "dims": {"B": [1, 7], "N": [3, 100]},
}
TOP_K = {"verify": f"{OWN}:verify_top_k", "attrs": {"k": 3}, "inputs": {"x": {"shape": [4, 99]}}}
NORM = {
    "reference": f"{OWN}:scaled_norm",
    "attrs": {"scale": 2},
    "inputs": {"x": {"shape": [4, 99]}},
}


def test_a_ragged_batch_needs_no_stored_answer(run_python):
    outcome = run_python.suite(
        {"kernel": f"{OWN}:ragged_sum", "dtypes": ["bfloat16", "float32"], **RAGGED}
    )
    assert len(outcome.with_verdict("passed")) == 16, outcome.stdout
    result = outcome.results[0]
    assert [tensor["name"] for tensor in result["inputs"]] == ["values", "offsets"]
    assert result["outputs"][0]["dtype"] == result["dtype"]


def test_made_inputs_shrink_to_a_test_that_fails(run_python):
    outcome = run_python.suite({"kernel": f"{OWN}:ragged_sum_of_short_rows", **RAGGED})
    assert outcome.failed_checks == {"values"}
    assert all("N=100" in result["name"] for result in outcome.with_verdict("failed"))
    shrunk = next(result["shrunk_test"] for result in outcome.results if result["shrunk_test"])
    run_python.write("shrunk.yaml", "tests:\n" + shrunk)
    assert run_python("shrunk.yaml").failed_checks == {"values"}


def test_the_flags_need_no_suite(run_python):
    flags = ["--kernel", f"{OWN}:ragged_sum", "--dim", "B=2", "--dim", "N=5,9", "--device", "cpu"]
    flags += ["--reference", RAGGED["reference"], "--make-inputs", RAGGED["make_inputs"]]
    outcome = run_python(*flags, "--dtype", "float16", "--grad")
    assert len(outcome.with_verdict("passed")) == 8, outcome.stdout + outcome.stderr


def test_verify_judges_answers_that_are_not_unique(run_python):
    assert_passed(run_python.suite({"kernel": f"{OWN}:top_k", **TOP_K}))
    outcome = run_python.suite({"kernel": f"{OWN}:top_k_of_a_prefix", **TOP_K})
    assert outcome.failed_checks == {"values"} and "`verify_top_k` returned False" in outcome.stdout


def test_verify_replaces_an_operators_reference(run_python):
    run_python.write(
        "k.py",
        """
        import torch

        def argmax(x): return (len(x) - 1 - x.flip(0).argmax())
        def verify(x, out): assert x[out] == x.max(), "not a maximum"
        def first(x): return torch.tensor(0)
        """,
    )
    test = {"op": "argmax", "kernel": "k.py", "inputs": {"x": [1, 2, 2]}}
    assert run_python.suite(test).status == 1
    assert_passed(run_python.suite({**test, "verify": "k.py"}))
    assert (
        "not a maximum"
        in run_python.suite({**test, "verify": "k.py", "kernel": "k.py:first"}).stdout
    )


def test_a_reference_that_says_float_still_gives_a_tight_bound(run_python):
    assert_passed(run_python.suite({"kernel": f"{OWN}:scaled_norm", **NORM}))
    assert run_python.suite({"kernel": f"{OWN}:scaled_norm_a_little_off", **NORM}).status == 1


def test_a_c_kernel_may_have_a_python_reference(run_python):
    run_python.write("k.py", "def reference(x): return 2 * x")
    source = ROOT / "tests" / "e2e" / "kernels" / "doubling.c"
    test = {"kernel": {"source": source, "entry": "right"}, "inputs": {"x": {"shape": [9]}}}
    assert_passed(run_python.suite({**test, "reference": "k.py"}))


def test_a_judge_never_shares_a_process_with_the_kernel(run_python):
    run_python.write(
        "k.py",
        """
        import torch
        answers = []

        def reference(x):
            answers.append(x.exp())
            return answers[-1]

        def kernel(x):
            return answers[0].to(x.dtype)
        """,
    )
    outcome = run_python.suite({"kernel": "k.py", "reference": "k.py", "inputs": {"x": [1]}})
    assert "IndexError" in outcome.stdout and outcome.status == 1


@pytest.mark.parametrize(
    ("key", "words"), [("reference", "in the reference"), ("make_inputs", "in `make_inputs`")]
)
def test_a_broken_judge_is_blamed_and_is_no_expected_failure(run_python, key, words):
    test = {"kernel": f"{OWN}:ragged_sum", **RAGGED, key: f"{OWN}:raises", "xfail": {"reason": "-"}}
    outcome = run_python.suite(test)
    assert outcome.status == 1 and f"{words}: `raises` raised RuntimeError" in outcome.stdout


@pytest.mark.parametrize(
    "answer", ['(False, "mismatch")', "(out - x).abs().max()", "out == x", "typo"]
)
def test_a_verify_that_gives_no_verdict_is_blamed(run_python, answer):
    run_python.write(
        "k.py", f"import torch\nkernel = torch.relu\ndef verify(x, out): return {answer}"
    )
    xfail = {"reason": "-", "check": "values"}
    outcome = run_python.suite(
        {"kernel": "k.py", "verify": "k.py", "inputs": {"x": [-1, 1]}, "xfail": xfail}
    )
    assert outcome.status == 1 and "in `verify`" in outcome.stdout, outcome.stdout


def test_a_reference_may_work_in_place_and_use_float32_constants(run_python):
    run_python.write(
        "k.py",
        """
        import torch
        WEIGHT = torch.eye(3) * 2

        def kernel(x): return x.relu() @ WEIGHT
        def reference(x): return x.relu_() @ WEIGHT
        """,
    )
    assert_passed(
        run_python.suite(
            {"kernel": "k.py", "reference": "k.py", "inputs": {"x": {"shape": [2, 3]}}}
        )
    )
