"""Each check, tripped by a kernel that really has the fault."""

import numpy as np
import pytest
from harness import ROOT

SOURCE = ROOT / "tests" / "e2e" / "kernels" / "doubling.c"


def entry(name, entry, extra="", shape="[21]"):
    return f"""
  - name: {name}
    kernel: {{source: {SOURCE}, entry: {entry}}}
    reference: {{source: {SOURCE}, entry: right}}
    inputs: {{x: {{shape: {shape}}}}}
    outputs: {{out: {{shape: {shape}}}}}
    {extra}
"""


def suite(kernel, extra="", **options):
    return "tests:" + entry("t", kernel, extra, **options)


def first_check(outcome):
    return (outcome.with_verdict("failed") + outcome.with_verdict("flaky"))[0]["checks"][0]


def test_a_right_kernel_passes_every_check(run_suite):
    outcome = run_suite(suite("right", "grad: true\n    deterministic: true"), "--layouts", "all")
    assert outcome.status == 0, outcome.stdout
    assert len(outcome.with_verdict("passed")) == 22
    ran = {check["name"] for result in outcome.results for check in result["checks"]}
    assert ran >= {"values", "gradient", "determinism", "unwritten", "bounds", "inputs", "state"}


@pytest.mark.parametrize(
    ("kernel", "extra", "check", "message"),
    [
        ("slightly_off", "", "values", "of 21 elements wrong"),
        ("wrong_rank", "", "shape", "[1, 21], not [21]"),
        ("wrong_dtype", "", "dtype", "int32, not float32"),
        ("skips_tail", "", "unwritten", "5 of 21 elements never written, starting with out[16]"),
        ("overruns", "", "bounds", "wrote 1 element past the end of out"),
        ("reads_before", "modes: graph", "bounds", "1 element before the start of x"),
        ("writes_gap", "layouts: strided", "bounds", "in a gap between the elements of x"),
        ("changes_input", "", "inputs", "is now 12345"),
        ("wrong_backward", "grad: true", "gradient", "grad_x["),
        ("wobbles", "deterministic: true", "determinism", "different bits"),
        ("remembers_input", "modes: graph", "values", "out[0]"),
        ("refuses", "", "error", "x is not to my taste"),
        ("refuses", "expect: {error: type_error}", "error", "expected type_error"),
        ("right", "expect: {error: value_error}", "error", "was accepted"),
        ("leaks_rounding", "", "state", "rounding"),
        ("aborts", "", "crash", "SIGABRT"),
        ("hangs", "timeout: 200ms", "timeout", ""),
        ("right", "xfail: {reason: known}", "xfail", "known"),
    ],
)
def test_fault_trips_its_check(run_suite, kernel, extra, check, message):
    outcome = run_suite(suite(kernel, extra))
    assert outcome.status == 1, outcome.stdout + outcome.stderr
    assert outcome.failed_checks == {check}
    assert message in first_check(outcome)["message"]


def test_the_case_after_a_fault_runs_normally(run_suite):
    faults = ["aborts", "leaks_rounding", "hangs", "overruns"]
    tests = [entry(f, f, "timeout: 500ms") + entry(f"after_{f}", "right") for f in faults]
    outcome = run_suite("tests:" + "".join(tests))
    assert len(outcome.results) == 16
    for result in outcome.results:
        assert (result["verdict"] == "VERDICT_PASSED") == result["test"].startswith("after_")


def test_a_crash_carries_what_the_kernel_printed(run_suite):
    assert "give up on 21 elements" in run_suite(suite("aborts")).results[0]["output"]


def test_a_failure_that_does_not_repeat_is_flaky(run_suite):
    outcome = run_suite(suite("wrong_at_first", "modes: eager"))
    assert outcome.status == 1
    assert len(outcome.with_verdict("flaky")) == 1


def test_a_test_that_keeps_hanging_is_given_up(run_suite):
    outcome = run_suite(suite("hangs", "timeout: 100ms\n    dims: {N: sweep}", shape="[N]"))
    skipped = outcome.with_verdict("skipped")
    assert {result["skip_cause"] for result in skipped} == {"SKIP_CAUSE_REPEATED_HANGS"}
    assert len(outcome.with_verdict("failed")) >= 3


def test_expected_outcomes_pass(run_suite):
    tests = entry("a", "refuses", "expect: {error: [type_error, value_error]}")
    tests += entry("b", "skips_tail", "xfail: {check: unwritten, reason: known}")
    assert run_suite("tests:" + tests).status == 0


def test_an_xfail_on_another_check_fails(run_suite):
    assert run_suite(suite("aborts", "xfail: {check: values, reason: known}")).status == 1


def test_a_broken_reference_is_not_an_expected_failure(run_suite):
    text = suite("right", "xfail: {reason: known}")
    outcome = run_suite(text.replace("entry: right}\n    inputs", "entry: aborts}\n    inputs"))
    assert outcome.status == 1
    assert first_check(outcome)["message"].startswith("in the reference")


def test_an_expected_refusal_excuses_no_stray_write(run_suite, tmp_path):
    (tmp_path / "late.c").write_text(
        SOURCE.read_text() + "KERNEL(late) { return overruns(call), refuses(call); }\n"
    )
    text = suite("late", "expect: {error: value_error}")
    assert run_suite(text.replace(str(SOURCE), "late.c")).failed_checks == {"bounds"}


def test_unsupported_is_not_a_pass(run_suite):
    outcome = run_suite(suite("unsupported"))
    assert outcome.status == 5
    assert outcome.results[0]["reason"] == "only on Sundays"


def test_a_broken_reference_is_named(run_suite):
    outcome = run_suite(
        suite("right").replace("entry: right}\n    inputs", "entry: aborts}\n    inputs")
    )
    assert first_check(outcome)["message"].startswith("in the reference")


def test_a_tolerance_that_zeros_meet_is_reported(run_suite):
    outcome = run_suite(suite("all_zeros", "tolerance: {rtol: 0, atol: 100}"))
    assert outcome.status == 0
    assert "all-zero `out` would pass" in outcome.stdout + outcome.stderr


@pytest.mark.parametrize(
    ("tolerance", "status"),
    [
        ("{rtol: 1e-3, atol: 0}", 0),
        ("{rtol: 1e-4, atol: 0}", 1),
        ("torch", 1),
        ("exact", 1),
        ("{compute: tf32}", 0),
    ],
)
def test_forms_of_tolerance(run_suite, tolerance, status):
    assert run_suite(suite("slightly_off", f"tolerance: {tolerance}")).status == status


def test_a_shrunk_test_is_small_and_fails_alike(run_suite):
    outcome = run_suite(suite("skips_tail", "dims: {N: [1001]}", shape="[N]"))
    shrunk = next(result["shrunk_test"] for result in outcome.results if result["shrunk_test"])
    again = run_suite("tests:\n" + shrunk)
    assert again.failed_checks == {"unwritten"}, shrunk + again.stderr
    assert again.results[0]["inputs"][0]["shape"] == ["1"]


def test_a_dump_holds_the_failing_tensors(run_suite, tmp_path):
    run_suite(suite("slightly_off", "modes: eager"), "--dump", "dump")
    tensors = {path.name: np.load(path) for path in (tmp_path / "dump").rglob("*.npy")}
    x, got, expected = (
        next(value for name, value in tensors.items() if role in name)
        for role in ("input", "output", "expected")
    )
    np.testing.assert_array_equal(expected, 2 * x)
    np.testing.assert_allclose(got, 2.001 * x, rtol=1e-6)


def test_a_maximum_taken_into_the_output_fails(run_suite, tmp_path):
    (tmp_path / "k.c").write_text("""#include <assay/kernel.h>
#include <math.h>
ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) {
  float* out = call->outputs[0].data;
  for (int i = 0; i < 3; ++i) *out = fmaxf(*out, ((float*)call->inputs[0].data)[i]);
  return ASSAY_OK;
}
""")
    outcome = run_suite("tests: [{name: t, op: max, kernel: k.c, inputs: {x: [1, 5, 2]}}]")
    assert outcome.failed_checks == {"values"}


def test_an_empty_tensor_of_many_rows_takes_no_work(run_suite):
    test = "{name: t, op: softmax, inputs: {x: {shape: [1000000000000, 0]}}}"
    assert run_suite(f"tests: [{test}]").status == 0


def test_results_that_may_all_be_flushed_to_zero_are_reported(run_suite):
    test = "{name: t, op: softmax, dtypes: half, inputs: {x: {shape: [50000], constant: 1}}}"
    outcome = run_suite(f"tests: [{test}]")
    assert "all-zero `out` would pass" in outcome.stdout + outcome.stderr
