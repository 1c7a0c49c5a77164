"""How a Python function is found, sent and called, and what is said when it cannot be."""

import json
import shlex
import shutil
import sys

import pytest
from harness import FRAMEWORKS, ROOT, run_assay
from python_runs import assert_passed

EXAMPLES = ROOT / "examples" / "python"
RELU = "import numpy as np\n\ndef relu(x):\n    return np.maximum(x, x.dtype.type(0))\n"
has_gpu = shutil.which("nvidia-smi") is not None


def attrs_of(outcome):
    return [dict(attr.split("=") for attr in result["attrs"]) for result in outcome.results]


def test_an_attribute_that_is_not_named_stays_at_its_default(run_python):
    run_python.write(
        "k.py",
        """
        import torch

        def softmax(x): return x.softmax(-1)
        def any_axis(x, axis): return x.softmax(axis)
        def sum(x): return x.sum()
        """,
    )
    flags = ["--kernel", "k.py", "--dtype", "float64", "--device", "cpu", "--shard", "1/4"]
    last = run_python("--op", "softmax", *flags)
    assert_passed(last)
    for result, attrs in zip(last.results, attrs_of(last), strict=True):
        assert int(attrs["axis"]) == max(len(result["inputs"][0]["shape"]) - 1, 0)
    assert (
        "axis=0"
        in run_python(
            "--op", "softmax", *flags, "--entry", "any_axis", "--list", report=False
        ).stdout
    )
    assert_passed(run_python("--op", "sum", *flags))


def test_attributes_arrive_as_python_values(run_python):
    run_python.write(
        "k.py",
        """
        import torch

        def sum(x, *, keepdims, axes, dtype, device):
            assert keepdims is True and axes == [1]
            assert dtype is torch.float32 and device == torch.device("cpu")
            return x.sum(axes, keepdims)

        def cast(x, to):
            return x.to(to)
        """,
    )
    x = {"x": {"shape": [2, 3]}}
    outcome = run_python.suite(
        {"op": "sum", "kernel": "k.py", "inputs": x, "attrs": {"axes": -1, "keepdims": True}},
        {"op": "cast", "kernel": "k.py", "inputs": x, "attrs": {"to": "bfloat16"}},
    )
    assert len(outcome.with_verdict("passed")) == 4, outcome.stdout


def test_numpy_skips_bfloat16_and_has_only_the_cpu(run_python):
    run_python.write("copy.py", RELU)
    outcome = run_python(
        "--op", "relu", "--kernel", "copy.py", "--shard", "1/9", "--python", "plain"
    )
    assert_passed(outcome)
    assert {result["reason"] for result in outcome.with_verdict("skipped")} == {
        "NumPy has no bfloat16"
    }
    assert {result["device"] for result in outcome.results} == {"cpu"}


def test_local_modules_travel_and_nothing_is_run_by_the_client(run_python, tmp_path):
    run_python.write("pkg/__init__.py", "")
    run_python.write(
        "pkg/ops/__init__.py", "from .act import (\n    other as o,  # import nothing\n    relu,\n)"
    )
    run_python.write("pkg/ops/act.py", "from .. import base\nrelu = other = base.relu")
    run_python.write("pkg/base.py", "def relu(x):\n    import far; return far.relu(x)")
    run_python.write("extra/far.py", RELU)
    run_python.write("pkg/secret.py", "")
    run_python.write(
        "pkg/k.py",
        """
        "import pkg.secret"
        import os
        from pkg.ops import relu
        assert not os.path.exists(os.path.dirname(__file__) + "/secret.py")
        """,
    )
    assert_passed(run_python.one_call("relu", "pkg/k.py", "-I", "extra", env={"PATH": ""}))


@pytest.mark.parametrize(
    "text", ["\ufeff" + RELU, RELU.replace("\n", "\r\n"), RELU.replace("\n", "\r")]
)
def test_a_file_as_people_save_it(run_python, tmp_path, text):
    (tmp_path / "my kernel-1.2.py").write_bytes(text.encode())
    assert_passed(run_python.one_call("relu", "my kernel-1.2.py"))


@pytest.mark.parametrize(
    ("op", "text", "words"),
    [
        ("relu", "import numpy\ndef relu(x:\n", "k.py:2: SyntaxError"),
        (
            "relu",
            "import numpy\nimport absent",
            "k.py:2: the Python environment 'plain' has no module `absent`",
        ),
        ("relu", "import torch", "the Python environment 'plain' has no torch"),
        ("relu", "import numpy\n1 / 0", "k.py:2: ZeroDivisionError"),
        ("relu", "import numpy, os\nos.abort()", "k.py cannot be imported"),
        (
            "relu",
            "import numpy\ndef rule(x): pass",
            "k.py has no function `relu` or `kernel`; it has rule",
        ),
        (
            "relu",
            "import numpy\ndef relu(x, dim): pass",
            "k.py:2: `relu(x, dim)` gets nothing for `dim`",
        ),
        ("add", "import numpy\ndef add(x): pass", "`add(x)` takes 1 of the 2 inputs"),
        ("cast", "import numpy\ndef cast(x): pass", "`cast(x)` must take `to`"),
        ("relu", "def relu(x): pass", "k.py imports none of torch, paddle, numpy"),
    ],
)
def test_bad_input_is_said_once(run_python, op, text, words):
    run_python.write("k.py", text)
    outcome = run_python("--op", op, "--kernel", "k.py", "--python", "plain", report=False)
    assert outcome.status == 2
    assert (outcome.stdout + outcome.stderr).count(words) == 1, outcome.stdout + outcome.stderr


def test_which_python(run_python, daemon, tmp_path):
    run_python.write("k.py", RELU)
    for flags, options, words in [
        (["--python", "nope"], {}, "no Python environment 'nope'; it has full, plain"),
        (["--python", sys.executable], {}, "it has full, plain"),
        (["--python", "/bin/false"], {"server": None}, "does not run"),
    ]:
        outcome = run_python.one_call("relu", "k.py", *flags, **options)
        assert outcome.status == 2 and words in outcome.stderr, outcome.stderr

    outcome = run_python.one_call("relu", "k.py", server=daemon.address)
    assert outcome.status == 3 and "offers no Python" in outcome.stderr

    on_path = run_python.one_call("relu", "k.py", server=None, env={"PATH": str(FRAMEWORKS.parent)})
    named = run_python.one_call("relu", "k.py", "--python", "plain")
    for name, outcome in (("a.json", on_path), ("b.json", named)):
        assert_passed(outcome)
        (tmp_path / name).write_text(json.dumps(outcome.report))
    differences = run_assay("diff", "a.json", "b.json", cwd=tmp_path).stdout
    assert any("python numpy" in line and "2.4.6" in line for line in differences.splitlines())


def test_the_sandbox_shows_the_environment_read_only_and_nothing_more(run_python, python_daemon):
    hidden = [str(ROOT / "README.md"), str(python_daemon.state_dir / "jobs.db"), sys.prefix]
    checks = f"""
import os, sys
assert not any(map(os.path.exists, {hidden!r}))
assert not os.access(sys.prefix, os.W_OK) and not os.access(os.path.dirname(__file__), os.W_OK)
assert os.access(os.path.dirname(os.environ["TRITON_CACHE_DIR"]), os.W_OK)
"""
    run_python.write("k.py", RELU + checks)
    assert_passed(run_python.one_call("relu", "k.py"))


@pytest.mark.skipif(has_gpu, reason="needs a host with no GPU")
def test_triton_requires_cuda_unless_the_cpu_is_named(run_python):
    outcome = run_python("--op", "softmax", "--kernel", EXAMPLES / "softmax.py", "--shape", "2x3")
    assert outcome.status == 3 and {result["device"] for result in outcome.results} == {"cuda"}


def test_a_failure_replays_shrinks_and_dumps(run_python, tmp_path):
    run_python.write("k.py", "import torch\ndef kernel(x): return x.relu() + (x.numel() > 40)")
    flags = ["--op", "relu", "--kernel", "k.py", "--shape", "100", "--device", "cpu"]
    [failure] = run_python(*flags, "--mode", "eager", "--dump", "dumps").results
    assert len(list((tmp_path / "dumps").rglob("*.npy"))) == 3
    assert run_python(*shlex.split(failure["replay"])[2:]).failed_checks == {"values"}
    assert "shape: [41]" in failure["shrunk_test"]
    run_python.write("shrunk.yaml", "tests:\n" + failure["shrunk_test"])
    assert run_python("shrunk.yaml").failed_checks == {"values"}


def test_bench_times_a_function_against_another(python_daemon, run_python, tmp_path):
    run_python.write("k.py", "import torch\nrelu = torch.relu\ndef other(x): return x.clamp(min=0)")
    flags = ["--op", "relu", "--kernel", "k.py", "--against", "k.py:other", "--shape", "4096"]
    outcome = run_assay(
        "bench", *flags, "--device", "cpu", server=python_daemon.address, cwd=tmp_path, report=True
    )
    assert_passed(outcome)
    assert all(r["benchmark"]["against"]["median_seconds"] > 0 for r in outcome.results)


@pytest.mark.parametrize("op", ["relu", "layer_norm_grad", "uniform_", "atleast_2d"])
def test_new_writes_a_triton_start_that_runs(run_python, tmp_path, op):
    assert run_assay("new", op, "k.py", cwd=tmp_path).status == 0
    outcome = run_python.one_call(op, "k.py")
    assert outcome.status == 1 and not outcome.failed_checks & {"error", "crash"}, outcome.stdout


def test_the_triton_examples_pass(run_python):
    flags = ["--op", "softmax", "--kernel", EXAMPLES / "softmax.py", "--device", "cpu"]
    assert_passed(run_python(*flags, "--shard", "1/20"))
    assert_passed(run_python(EXAMPLES / "swiglu.yaml", "--device", "cpu", "--shard", "1/5"))


def test_the_paddle_example_passes_in_both_modes_and_finds_paddles_two_faults(run_python):
    outcome = run_python(EXAMPLES / "paddle_ops.yaml", "--device", "cpu")
    assert_passed(outcome)
    assert outcome.with_verdict("passed") == outcome.results


def test_a_lower_precision_does_not_excuse_a_dropped_term(run_python):
    run_python.write(
        "k.py",
        """
        import numpy as np

        def sum(x):
            terms = x.astype(np.float64).ravel()
            return np.float32(np.delete(terms, slice(32768, 32776)).sum())
        """,
    )
    x = {"shape": [40000], "integers": [-3, 4]}
    test = {"op": "sum", "kernel": "k.py", "inputs": {"x": x}, "tolerance": {"compute": "tf32"}}
    assert run_python.suite(test).status == 1


def test_autograd_functions_get_attributes_and_an_optional_out_is_left_out(run_python):
    run_python.write(
        "k.py",
        """
        import torch

        class Softmax(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, axis): return x.softmax(axis)

        def silu(x, out=None): return torch.mul(x, x.sigmoid(), out=out)
        def by_dim(x, dim=-1): return x.softmax(dim)
        """,
    )
    assert_passed(run_python.one_call("softmax", "k.py:Softmax.apply"))
    assert_passed(run_python.one_call("silu", "k.py", "--grad"))
    assert "has no parameter `axis`" in run_python.one_call("softmax", "k.py:by_dim").notes
