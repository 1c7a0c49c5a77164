"""The wheel, and `assay.check`."""

import os
import subprocess
import sys

import pytest
from harness import BUILD, FRAMEWORKS, client_environment

USER_TESTS = """
import functools
import assay, numpy as np, pytest
from helpers import leaky


def softmax(x):
    assert x.ndim and x.size
    weights = np.exp(x.astype(np.float64) - x.max(-1, keepdims=True))
    return (weights / weights.sum(-1, keepdims=True)).astype(x.dtype)


def drops_the_tail(x):
    return softmax(x) * (x.shape[-1] % 8 == 0)


def plain(x):
    return np.where(x < 0, x / 4, x)


quarter = functools.partial(leaky, slope=0.25)


def test_right():
    results = assay.check(softmax, op="softmax", dtypes=[np.float32], flags=["--shard", "1/5"])
    assert sum(result.verdict == "passed" for result in results) > 100


def test_planted_bug():
    assay.check(drops_the_tail, op="softmax", dtypes=[np.float32], dims={"N": [8, 9]})


def test_own_operator():
    dims = {"M": [1, 33], "N": "sweep"}
    assay.check(quarter, reference=plain, inputs={"x": {"shape": ["M", "N"]}}, dims=dims)
    assay.check(quarter, reference=plain, inputs={"x": np.array([-1, np.nan, np.inf], np.float16)})


def test_an_installed_function():
    assay.check(np.tanh, op="tanh", inputs={"x": [0.5]})


def test_misuse():
    with pytest.raises(ValueError, match="top level"):
        assay.check(lambda x: x, op="relu")
    with pytest.raises(ValueError, match="did you mean 'dtypes'"):
        assay.check(softmax, op="softmax", dtype="float32")
"""


def sh(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_a_pytest_file_finds_a_planted_bug_with_the_wheel_alone(packages, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    programs = tmp_path / "venv" / "bin"
    [wheel] = packages.glob("assay_kernels-*.whl")
    subprocess.run([programs / "pip", "install", "-q", wheel, "numpy", "pytest"], check=True)
    (tmp_path / "test_kernels.py").write_text(USER_TESTS)
    (tmp_path / "helpers.py").write_text(
        "def leaky(x, slope): return x * ((x >= 0) + slope * (x < 0)).astype(x.dtype)"
    )
    env = client_environment(PATH="/usr/bin:/bin", TMPDIR=str(tmp_path))
    done = sh(programs / "pytest", "-q", "test_kernels.py", cwd=tmp_path, env=env)
    assert "1 failed, 4 passed" in done.stdout, done.stdout + done.stderr
    assert "FAILED check/drops_the_tail: values" in done.stdout
    replay = next(line for line in done.stdout.splitlines() if " replay " in line)
    env["PATH"] = f"{programs}:{env['PATH']}"
    assert sh("bash", "-c", replay.partition(" replay ")[2], env=env).returncode == 1


@pytest.mark.parametrize("on_a_server", [False, True])
def test_check_takes_torch_objects(python_daemon, tmp_path, on_a_server):
    server = python_daemon.address if on_a_server else None
    (tmp_path / "script.py").write_text(
        f"""
import assay, torch

class Relu(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.relu())

module = torch.nn.ReLU()

if __name__ == "__main__":
    for kernel in (torch.relu, Relu.apply, module):
        x = torch.randn(2, 3).bfloat16()
        keys = dict(inputs={{"x": x}}, dtypes=[torch.bfloat16], devices=[torch.device("cpu")])
        print(len(assay.check(kernel, op="relu", server={server!r}, **keys)))
"""
    )
    env = client_environment(PYTHONPATH=os.fspath(BUILD / "lib/assay/python"))
    done = sh(FRAMEWORKS, "script.py", cwd=tmp_path, env=env)
    assert done.stdout.split() == ["2"] * 3, done.stderr
