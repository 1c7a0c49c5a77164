"""Bounds at the sizes that models use: no false alarm, and no room for a plain fault."""

import json
import shlex

import pytest
from harness import ROOT

KERNELS = ROOT / "tests" / "e2e" / "kernels"
KEYS = [1, 1, 32768, 128]
LONG = {
    "sum": {"x": [16, 131072]},
    "rms_norm": {"x": [16, 14336], "weight": [14336]},
    "softmax": {"x": [4, 151936]},
    "matmul": {"a": [16, 16384], "b": [16384, 16]},
    "attention": {"q": [1, 1, 4, 128], "k": KEYS, "v": KEYS},
}
FILLS = {
    "normal": {},
    "positive": {"uniform": [0, 0.5]},
    "shifted": {"normal": [0.3, 0.01]},
    "constant": {"constant": 0.1},
}


def long_test(op, *defines, fill="normal", **keys):
    kernel = {"source": str(KERNELS / "orders.cc"), "entry": op, "defines": defines}
    inputs = {name: {"shape": shape} | FILLS[fill] for name, shape in LONG[op].items()}
    attrs = {"axes": [1]} if op == "sum" else {}
    test = {"name": f"{op}_{fill}", "op": op, "kernel": kernel, "attrs": attrs, "inputs": inputs}
    return test | keys


def formula(entry, *defines):
    return {"source": str(KERNELS / "formulas.cc"), "entry": entry, "defines": defines}


@pytest.fixture
def run_tests(run_suite):
    def run(*tests, flags=()):
        named = [{"name": "t", "modes": "eager", "devices": "cpu"} | test for test in tests]
        return run_suite(json.dumps({"tests": named}), *flags)

    return run


def checks_of(result):
    return {check["name"]: check for check in result["checks"]}


@pytest.mark.parametrize("order", ["Serial", "Pairwise", "Split", "Atomics", "Ampere", "Hopper"])
def test_every_sound_order_passes(run_tests, order):
    tests = [
        long_test(op, f"ORDER=k{order}", fill=fill, dtypes=["float16", "float32"])
        for op in LONG
        for fill in FILLS
    ]
    outcome = run_tests(*tests)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert all("accuracy" in checks_of(result) for result in outcome.results)


@pytest.mark.parametrize("fault", ["SCALE=1.001", "DROP=8"])
def test_a_plain_fault_within_the_worst_case_fails(run_tests, fault):
    outcome = run_tests(*(long_test(op, fault) for op in ("sum", "matmul", "attention")))
    assert len(outcome.with_verdict("failed")) == 3
    assert outcome.failed_checks == {"accuracy"}
    assert "--compute" not in outcome.stdout or fault.startswith("SCALE")


def test_past_the_worst_case_the_check_is_values(run_tests):
    assert run_tests(long_test("matmul", "SCALE=2")).failed_checks == {"values"}


def test_accuracy_needs_its_assumptions(run_tests):
    rising = long_test("sum", name="rising")
    rising["inputs"]["x"]["ramp"] = 3
    outcome = run_tests(rising, long_test("sum", "SCALE=1.001", tolerance={"atol": 10}))
    assert outcome.status == 0, outcome.stdout
    assert not any("accuracy" in checks_of(result) for result in outcome.results)


def test_a_bound_that_means_nothing_gets_a_warning(run_tests):
    test = long_test("sum")
    test["inputs"]["x"]["ramp"] = 1e-3
    [warning] = run_tests(test).results[0]["warnings"]
    assert "the tolerance is" in warning and "wide" in warning


def test_unjudged_elements_are_counted(run_tests):
    outcome = run_tests({"op": "softmax", "inputs": {"x": [[1, 2], ["-.inf"] * 2, [".nan", 0]]}})
    assert checks_of(outcome.results[0])["values"]["unjudged_elements"] == "4"
    assert "unjudged 4 elements in 1 case" in outcome.stdout
    assert "4 of 6 elements of `out` went unjudged" in outcome.stdout


def test_complex_division_is_judged_where_the_squares_overflow(run_tests):
    test = {"op": "div", "dtypes": "complex64", "inputs": {"x": ["1e20+1e20j"], "y": ["1e20+0j"]}}
    assert run_tests(test).status == 0
    assert run_tests(test | {"kernel": formula("schoolbook_div")}).failed_checks == {"values"}


@pytest.mark.parametrize(("entry", "status"), [("flushing_log", 0), ("clamping_log", 1)])
def test_a_subnormal_input_may_be_flushed_but_not_changed(run_tests, entry, status):
    test = {"op": "log", "kernel": formula(entry), "modes": ["eager", "graph"]}
    assert run_tests(test | {"inputs": {"x": [1e-42, 2]}}).status == status


def test_layer_norm_is_judged_on_long_rows_with_a_large_mean(run_tests):
    inputs = {"x": {"shape": [4, 8192], "normal": [1000, 1]}}
    inputs |= {"weight": {"shape": [8192], "constant": 1}, "bias": {"shape": [8192], "constant": 0}}
    test = {"op": "layer_norm", "inputs": inputs}
    outcome = run_tests(test)
    assert outcome.status == 0 and outcome.results[0]["warnings"] == []
    assert run_tests(test | {"kernel": formula("zeros")}).status == 1


def test_lower_precision_names_its_remedy(assay):
    command = ["run", "--op", "tanh", "--kernel", KERNELS / "formulas.cc", "--dtype", "float32"]
    fast = assay(*command, "--entry", "fast_tanh")
    assert fast.status == 1
    assert "as accurate as TF32: if that is meant, pass `--compute tf32`" in fast.stdout
    assert assay(*command, "--entry", "fast_tanh", "--compute", "tf32").status == 0

    wrong = assay(*command, "--entry", "wrong_tanh", "--compute", "tf32", report=True)
    assert wrong.status == 1
    replay = shlex.split(wrong.with_verdict("failed")[0]["replay"])
    assert "--compute" in replay and assay(*replay[1:]).status == 1
    plain = assay(*command, "--entry", "wrong_tanh", "--shape", "1000")
    assert plain.status == 1 and "as accurate as" not in plain.stdout


@pytest.mark.parametrize(("base", "status"), [(10000, 0), (10010, 1)])
def test_the_default_bound_allows_a_rounding_inside_the_formula(run_tests, base, status):
    test = {"kernel": formula("rope", f"BASE={base}"), "reference": formula("rope", "REAL=double")}
    test["dims"] = {"T": [1, 7, 64], "H": [1, 32, 64]}
    test["inputs"] = {
        "x": {"shape": ["T", "2*H"]},
        "position": {"shape": ["T"], "dtype": "int64", "integers": [0, 4096]},
    }
    outcome = run_tests(test | {"outputs": {"out": {"shape": ["T", "2*H"]}}})
    assert outcome.status == status, outcome.stdout + outcome.stderr


def test_a_running_mean_may_stall_on_coarse_values(run_suite):
    outcome = run_suite(f"""
defaults:
  op: layer_norm
  kernel: {{source: {ROOT}/tests/corpus/layer_norm.cc, defines: VARIANT_WELFORD}}
  modes: eager
  dims: {{N: [2048, 8195, 14336]}}
tests:
  - name: bfloat16
    dtypes: bfloat16
    inputs: {{x: {{shape: [64, N], normal: [230, 0.5]}}, weight: &row {{shape: [N]}}, bias: *row}}
  - name: float16
    dtypes: float16
    inputs: {{x: {{shape: [64, N], normal: [1800, 1]}}, weight: *row, bias: *row}}
""")
    assert outcome.status == 0, outcome.stdout + outcome.stderr
