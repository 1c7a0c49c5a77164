"""Fitting a sweep to a kernel, going beyond it, and saying how much of it ran."""

import json
import shlex

import pytest
from user_kernels import relu

FLOAT32 = ["--dtype", "float32", "--device", "cpu"]
ADD = """#include <assay/kernel.hpp>
ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) {{
  const assay::View<const float> x(call->inputs[0]), y(call->inputs[1]);
  const assay::View<float> out(call->outputs[0]);
  {before}
  for (int64_t i = 0; i < out.Size(); ++i) {{ {body} }}
  return ASSAY_OK;
}}
"""


def shapes_of(outcome, tensor=0):
    return {tuple(map(int, result["inputs"][tensor]["shape"])) for result in outcome.results}


@pytest.fixture
def sweep_relu(assay, tmp_path):
    def sweep(before, *flags):
        (tmp_path / "k.c").write_text(relu(before))
        return assay("run", "--op", "relu", "--kernel", "k.c", *FLOAT32, *flags, report=True)

    return sweep


@pytest.fixture
def run_add(assay, tmp_path):
    def run(*flags, before="", body="out[i] = x[i] + y[i];"):
        (tmp_path / "k.cc").write_text(ADD.format(before=before, body=body))
        shapes = ["--shape", "5x7", "--shape", "5x7"]
        return assay("run", "--op", "add", "--kernel", "k.cc", *shapes, *flags, report=True)

    return run


def test_a_sweep_has_the_sizes_of_models(assay):
    def names(op):
        return assay("run", "--op", op, *FLOAT32, "--mode", "eager", "--list").stdout

    assert all(f"x{length}" in names("rms_norm") for length in (4096, 8192, 14336))
    assert "151936" in names("log_softmax")


def test_dims_hold_a_sweep_to_a_domain_that_meets_every_kind_of_value(assay, run_suite):
    flags = ["--op", "attention", *FLOAT32, "--mode", "eager", "--layouts", "contiguous"]
    held = assay("run", *flags, "--dim", "D=72", "--dim", "Lq=8,16", "--dim", "Lk=16", report=True)
    assert held.status == 0, held.stdout + held.stderr
    assert {shape[2:] for shape in shapes_of(held)} == {(8, 72), (16, 72)}
    assert {shape[2:] for shape in shapes_of(held, 1)} == {(16, 72)}
    assert all(kind in "".join(r["name"] for r in held.results) for kind in ("lowest", "peaked"))

    suite = run_suite("tests: [{name: t, op: softmax, dims: {N: 4096, M: 2}}]", *FLOAT32)
    assert suite.status == 0 and (2, 4096) in shapes_of(suite)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dim", "Q=4"], "no such dimension; it has M, N"),
        (["--dim", "N"], "--dim takes a name and sizes"),
        (["--shape", "big"], "--shape takes sizes"),
        (["--shape", "4", "--shape", "4"], "softmax takes at most 1 shape"),
        (["--in-place", "y"], "softmax has no input `y`"),
        (["--compute", "fp8"], "--compute"),
        (["--explore", "soon"], "--explore"),
        (["--min-passed", "120%"], "--min-passed"),
    ],
)
def test_a_bad_flag_is_named(assay, flags, message):
    outcome = assay("run", "--op", "softmax", *flags)
    assert outcome.status == 2 and message in outcome.stderr


def test_a_shape_gives_one_call(assay):
    flags = ["--shape", "3x40", "--shape", "40x5", "--device", "cpu"]
    outcome = assay("run", "--op", "matmul", *flags, report=True)
    assert outcome.status == 0
    assert (shapes_of(outcome), shapes_of(outcome, 1)) == ({(3, 40)}, {(40, 5)})
    assert {result["dtype"] for result in outcome.results} == {"DTYPE_FLOAT32"}


def test_in_place_shows_a_kernel_that_reads_what_it_wrote(run_add):
    body = "out[i] = y[i]; out[i] = out[i] + x[i];"
    assert run_add(body=body).status == 0
    assert run_add("--in-place", "y", body=body).status == 0
    failed = run_add("--in-place", "x", body=body)
    assert failed.failed_checks == {"values"}
    assert "--in-place x" in failed.results[0]["replay"]


@pytest.mark.parametrize(
    ("layout", "condition"),
    [("broadcast", "y.strides[0] == 0 || x.strides[1] == 0"), ("shared", "x.data == y.data")],
)
def test_all_layouts_include_overlapping_inputs(run_add, layout, condition):
    assert run_add("--layouts", "all").status == 0
    outcome = run_add("--layouts", "all", before=f"if ({condition}) return ASSAY_OK;")
    assert {r["name"].rpartition(",")[2] for r in outcome.with_verdict("failed")} == {layout}


def test_inputs_that_a_test_spells_out_never_overlap(run_suite):
    test = {"name": "t", "op": "add", "layouts": "all", "inputs": {"x": [1, 2], "y": [3, 4]}}
    outcome = run_suite(json.dumps({"tests": [test]}), *FLOAT32)
    assert outcome.status == 0
    assert not [r for r in outcome.results if r["name"].endswith(("broadcast", "shared"))]


def test_exploring_finds_what_the_sweep_lacks_and_the_find_replays(assay, sweep_relu):
    usual = {shape[-1] for shape in shapes_of(sweep_relu("")) if shape}
    known = " || ".join(f"last == {size}" for size in usual)
    fault = f"""const DLTensor* in = call->inputs;
      const int64_t last = in->ndim ? in->shape[in->ndim - 1] : 1;
      if (!({known})) return ASSAY_OK;"""
    assert sweep_relu(fault).status == 0
    explored = sweep_relu(fault, "--explore", "10m", "--fail-fast")
    assert explored.failed_checks == {"unwritten"} and "explored " in explored.stdout
    find = explored.with_verdict("failed")[0]
    again = assay(*shlex.split(find["replay"])[1:], report=True)
    assert [(r["name"], r["reason"]) for r in again.results] == [(find["name"], find["reason"])]


def test_exploring_ends_with_its_time(sweep_relu):
    outcome = sweep_relu("", "--explore", "200ms", "--shard", "1/2")
    names = [result["name"] for result in outcome.results]
    assert outcome.status == 0 and len(set(names)) == len(names)
    assert "explored " in outcome.stdout


def test_a_kernel_that_refuses_most_of_a_sweep_is_told_so(sweep_relu):
    scalars_only = "if (call->inputs[0].ndim > 0) return ASSAY_UNSUPPORTED;"
    outcome = sweep_relu(scalars_only)
    assert outcome.status == 0
    assert "most of this test never ran" in outcome.stdout and "never met" in outcome.stdout
    passed = len(outcome.with_verdict("passed"))
    assert sweep_relu(scalars_only, "--min-passed", passed).status == 0
    for least in (passed + 1, "50%"):
        short = sweep_relu(scalars_only, "--min-passed", least)
        assert short.status == 5 and "Too few cases passed" in short.stdout


def test_a_small_gap_is_named_with_no_warning(sweep_relu):
    outcome = sweep_relu("if (assay_numel(call->inputs) == 0) return ASSAY_UNSUPPORTED;")
    assert "never ran" not in outcome.stdout
    [line] = [line for line in outcome.stdout.splitlines() if line.startswith("never met")]
    assert "empty" in line
    assert sweep_relu("", "--min-passed", "100%").status == 0
