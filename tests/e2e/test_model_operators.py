"""What the operators of models need: formulas, `each`, optional inputs and several answers."""

import json

import pytest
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
    assert sorted(result["test"] for result in outcome.results) == ["each"] * 4 + ["list"]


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


def paged_test(**literals):
    inputs = {
        "q": {"shape": [2, 1, 4]},
        "k_cache": {"shape": [3, 2, 1, 4]},
        "v_cache": {"shape": [3, 2, 1, 4]},
        "q_offsets": {"values": [0, 2]},
        "kv_lengths": {"values": [3]},
        "page_table": {"values": [[2, 0]]},
    }
    test = {"name": "t", "op": "paged_attention", "devices": "cpu", "inputs": inputs | literals}
    return json.dumps({"tests": [test]})


@pytest.mark.parametrize(
    "generated",
    [
        {},
        {"kv_lengths": {"shape": [1], "integers": [2, 5]}},
        {"page_table": {"shape": [1, 2], "integers": [0, 3]}},
    ],
)
def test_a_page_table_may_be_written_out_in_part(run_suite, generated):
    assert_passed(run_suite(paged_test(**generated)))


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"kv_lengths": {"values": [-1]}}, "kv_lengths[0] is -1"),
        ({"page_table": {"values": [[2, 3]]}}, "page_table[0, 1] is 3"),
        ({"q_offsets": {"values": [0, 1]}}, "q_offsets must rise"),
    ],
)
def test_a_wrong_page_table_is_refused(run_suite, wrong, reason):
    outcome = run_suite(paged_test(**wrong))
    assert outcome.status == 2 and reason in outcome.stderr


def test_narrow_sums_and_page_numbers_are_caught(run_python):
    run_python.write(
        "k.py",
        """
        import torch
        def scaled(a, b, scale_a, scale_b, to, total):
            def spread(x, scale):
                rows = scale.repeat_interleave(x.shape[0] // len(scale), 0)
                return x.float() * rows.repeat_interleave(x.shape[1] // scale.shape[1], 1)
            a, b = spread(a, scale_a), spread(b, scale_b)
            out = torch.zeros(len(a), b.shape[1], dtype=total)
            for k in range(0, len(b), 128):
                out = (out.float() + a[:, k : k + 128] @ b[k : k + 128]).to(total)
            return out.to(to)
        def sound_scaled(a, b, scale_a, scale_b, to):
            return scaled(a, b, scale_a, scale_b, to, torch.float32)
        def narrow_scaled(a, b, scale_a, scale_b, to):
            return scaled(a, b, scale_a, scale_b, to, to)

        def paged(q, k_cache, v_cache, q_offsets, kv_lengths, page_table):
            outs = []
            for b, keys in enumerate(kv_lengths.tolist()):
                own = q[q_offsets[b] : q_offsets[b + 1]].transpose(0, 1)
                k, v = (cache[page_table[b, :keys].long(), 0, 0] for cache in (k_cache, v_cache))
                seen = torch.ones(own.shape[1], keys).tril(keys - own.shape[1]).bool()
                scores = (own @ k.T / q.shape[2] ** 0.5).masked_fill(~seen, -torch.inf)
                outs.append((scores.softmax(-1) @ v).transpose(0, 1))
            return torch.cat(outs)
        def narrow_paged(q, k_cache, v_cache, q_offsets, kv_lengths, page_table):
            return paged(q, k_cache, v_cache, q_offsets, kv_lengths, page_table & 0xFFFF)

        class Blocks(torch.autograd.Function):
            @staticmethod
            def forward(ctx, q, k, v, total):
                ctx.saved, ctx.total = (q, k, v), total
                return attend(q.float(), k.float(), v.float()).to(q.dtype)
            @staticmethod
            def backward(ctx, grad):
                q, k, v = (x.detach().float().requires_grad_() for x in ctx.saved)
                grad_k = torch.zeros_like(k, dtype=ctx.total)
                for rows, grads in zip(q.split(128, 2), grad.float().split(128, 2)):
                    with torch.enable_grad():
                        (part,) = torch.autograd.grad(attend(rows, k, v), k, grads)
                    grad_k = (grad_k.float() + part).to(ctx.total)
                with torch.enable_grad():
                    grad_q, grad_v = torch.autograd.grad(attend(q, k, v), (q, v), grad.float())
                return *(x.to(grad.dtype) for x in (grad_q, grad_k, grad_v)), None
        attend = torch.nn.functional.scaled_dot_product_attention
        def sound_attention(q, k, v): return Blocks.apply(q, k, v, torch.float32)
        def narrow_attention(q, k, v): return Blocks.apply(q, k, v, q.dtype)
        """,
    )
    common = ["--device", "cpu", "--mode", "eager", "--layouts", "contiguous"]
    for op, sound, narrow, flags, cases in [
        ("scaled_matmul", "sound_scaled", "narrow_scaled", "float8_e4m3fn", "*16x4096*small_int*"),
        ("paged_attention", "paged", "narrow_paged", "float32", "*70000x1x1x8*"),
        ("attention", "sound_attention", "narrow_attention", "bfloat16 --grad", "*65536x16*posi*"),
    ]:
        arguments = ["--op", op, *common, "--dtype", *flags.split(), "--filter", cases]
        assert_passed(run_python(*arguments, "--kernel", f"k.py:{sound}"))
        assert run_python(*arguments, "--kernel", f"k.py:{narrow}").status == 1, op


def test_pytorchs_gradient_of_an_ignored_row_without_a_class_passes(run_python):
    run_python.write(
        "k.py",
        """
        import torch.nn.functional as F
        def loss(logits, labels): return F.cross_entropy(logits, labels)
        """,
    )
    inputs = {"logits": {"values": [["-inf", "-inf"], [1, 2]]}, "labels": {"values": [-100, 1]}}
    test = {"op": "cross_entropy", "kernel": "k.py:loss", "grad": True, "inputs": inputs}
    assert_passed(run_python.suite(test))
