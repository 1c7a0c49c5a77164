"""The fp8 types, against ml_dtypes."""

import json
import struct

import ml_dtypes
import numpy as np
import pytest
from python_runs import assert_passed

CODES = {"float8_e4m3fn": "F8_E4M3", "float8_e5m2": "F8_E5M2"}
each_type = pytest.mark.parametrize("name", CODES)


def save(path, array):
    entry = {"dtype": CODES[array.dtype.name], "shape": array.shape}
    header = json.dumps({"x": entry | {"data_offsets": [0, array.size]}}).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + array.tobytes())


def every_value(name):
    return np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, name))


def casts(run_suite, x, out, attrs):
    """The built-in kernel must match both the file and the reference, so those two agree."""
    return run_suite(f"""
        defaults: {{op: cast, devices: cpu, inputs: {{x: {{file: {x}}}}}, attrs: {attrs}}}
        tests:
          - {{name: file, expect: {{outputs: {{out: {{file: {out}}}}}}}}}
          - {{name: reference}}
        """)


@each_type
def test_every_value_widens(run_suite, tmp_path, name):
    save(tmp_path / "x.safetensors", every_value(name))
    wide = every_value(name).astype(np.float32)
    np.save(tmp_path / "out.npy", wide)
    assert_passed(casts(run_suite, "x.safetensors", "out.npy", "{to: float32}"))
    wide[1] = 0
    np.save(tmp_path / "out.npy", wide)
    assert casts(run_suite, "x.safetensors", "out.npy", "{to: float32}").status == 1


@each_type
@pytest.mark.parametrize("saturate", [False, True])
def test_every_value_and_every_tie_narrows(run_suite, tmp_path, name, saturate):
    values = every_value(name).astype(np.float32)
    steps = np.unique(np.abs(values[np.isfinite(values)]))
    steps = np.append(steps, 2 * steps[-1] - steps[-2])
    ties = (steps[:-1] + steps[1:]) / 2
    near = [np.nextafter(ties, np.float32(to)) for to in (0, np.inf)]
    x = np.concatenate([values, ties, *near, np.float32([1e30, np.inf])])
    x = np.concatenate([x, -x])
    np.save(tmp_path / "x.npy", x)
    clipped = np.clip(x, -steps[-2], steps[-2]) if saturate else x
    save(tmp_path / "out.safetensors", clipped.astype(getattr(ml_dtypes, name)))
    attrs = f"{{to: {name}, saturate: {saturate}}}"
    assert_passed(casts(run_suite, "x.npy", "out.safetensors", attrs))


@each_type
def test_an_own_operator_in_fp8_and_its_poison(run_python, name):
    run_python.write(
        "k.py",
        """
        import torch
        def reference(x): return -x
        def whole(x): return (-x.float()).to(x.dtype)
        def partial(x):
            out = torch.empty_like(x)
            out[:-1] = whole(x)[:-1]
            return out
        """,
    )
    test = {"dtypes": name, "inputs": {"x": {"shape": [300]}}, "reference": "k.py"}
    assert_passed(run_python.suite(test | {"kernel": "k.py:whole"}))
    assert run_python.suite(test | {"kernel": "k.py:partial"}).failed_checks == {"unwritten"}
