"""What the operators of models need: formulas, `each`, optional inputs and several answers."""

from python_runs import assert_passed


def variants(outcome):
    return {result["variant"] for result in outcome.results}


def test_formulas_and_dims_in_generators(run_suite):
    outcome = run_suite("""
        tests:
          - name: t
            op: gather
            devices: cpu
            dims: {V: [1, 9], B: [3]}
            inputs:
              x: {shape: [V, V*B/2]}
              index: {shape: [B+1, 50], integers: [0-V, V]}
            expect: {outputs: {out: {shape: [B+1, 50, V*B/2]}}}
        """)
    assert_passed(outcome)
    assert variants(outcome) == {"V=1,B=3", "V=9,B=3"}


def test_a_formula_that_is_no_size_is_named(run_suite):
    outcome = run_suite("tests: [{name: t, op: relu, dims: {N: 1}, inputs: {x: {shape: [N-2]}}}]")
    assert outcome.status == 2 and "N-2" in outcome.stderr


def test_each_tries_every_value_and_a_list_stays_one(run_suite):
    outcome = run_suite("""
        defaults: {op: sum, devices: cpu, modes: eager, inputs: {x: {shape: [2, 3]}}}
        tests:
          - {name: each, attrs: {axes: {each: [0, [0, 1]]}, keepdims: {each: [true, false]}}}
          - {name: list, attrs: {axes: [0, 1]}}
        """)
    assert_passed(outcome)
    assert [result["test"] for result in outcome.results] == ["each"] * 4 + ["list"]


def test_newer_attributes_are_swept_only_on_request(assay):
    def listed(*flags):
        return assay("run", "--op", "attention", "--dtype", "float32", "--list", *flags).stdout

    assert "causal" in listed() and "window" not in listed() and "softcap" not in listed()
    asked = listed("--attr", "window=sweep")
    assert "window" in asked and "softcap" not in asked


def test_a_function_gets_an_optional_input_only_if_it_has_a_parameter(run_python):
    run_python.write(
        "k.py",
        """
        import torch.nn.functional as F
        def without(x, weight, epsilon): return F.layer_norm(x, weight.shape, weight, None, epsilon)
        def ignores(x, weight, bias, epsilon): return without(x, weight, epsilon)
        def conv(x, weight): return F.conv2d(x, weight)
        def conv_ignores(x, weight, bias=None): return F.conv2d(x, weight)
        """,
    )
    flags = ["--dtype", "float64", "--device", "cpu", "--shard", "1/7"]
    assert_passed(run_python("--op", "layer_norm", "--kernel", "k.py:without", "--grad", *flags))
    assert_passed(run_python("--op", "conv2d", "--kernel", "k.py:conv", *flags))
    for op, entry in [("layer_norm", "ignores"), ("conv2d", "conv_ignores")]:
        assert run_python("--op", op, "--kernel", f"k.py:{entry}", *flags).status == 1


def test_the_judge_sees_the_kernels_own_choice(run_python):
    run_python.write(
        "k.py",
        """
        import numpy as np
        def last_first(x, k):
            order = np.argsort(x, kind="stable")[:, ::-1][:, :k]
            return np.take_along_axis(x, order, 1), order
        def repeats(x, k):
            values, order = last_first(x, k)
            return values, np.repeat(order[:, :1], k, 1)
        """,
    )
    test = {
        "op": "topk",
        "attrs": {"k": 3},
        "inputs": {"x": {"shape": [4, 99], "integers": [0, 3]}},
    }
    assert_passed(run_python.suite(test | {"kernel": "k.py:last_first"}))
    assert run_python.suite(test | {"kernel": "k.py:repeats"}).failed_checks == {"values"}
