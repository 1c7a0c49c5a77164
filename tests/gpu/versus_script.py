"""Times `assay run` beside a PyTorch script that makes inputs and judges wholly on the GPU."""

import json
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import torch
from torch.nn import functional

# A test's operator, dtype, input shapes and attributes, and the same call in PyTorch.
WORKLOADS = [
    ("softmax", "float32", {"x": [4096, 4096]}, {}, partial(torch.softmax, dim=-1)),
    ("add", "float32", {"x": [1 << 26], "y": [1 << 26]}, {}, torch.add),
    (
        "rms_norm",
        "bfloat16",
        {"x": [16384, 8192], "weight": [8192]},
        {},
        lambda x, weight: functional.rms_norm(x, weight.shape, weight, 1e-5),
    ),
    ("matmul", "bfloat16", {"a": [4096, 4096], "b": [4096, 4096]}, {}, torch.matmul),
    (
        "attention",
        "bfloat16",
        dict.fromkeys("qkv", [1, 16, 2048, 128]),
        {"causal": True},
        partial(functional.scaled_dot_product_attention, is_causal=True),
    ),
]


def warm_seconds(work):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.mean(times[1:])


def script(call, dtype, shapes):
    inputs = [torch.randn(shape, dtype=getattr(torch, dtype), device="cuda") for shape in shapes]
    got = call(*inputs)
    expected = call(*(x.double() for x in inputs)).to(got.dtype)
    # PyTorch's default tolerances fail its own 16-bit products.
    loose = {"rtol": 2e-2, "atol": 1e-1} if dtype == "bfloat16" else {}
    torch.testing.assert_close(got, expected, **loose)


def main():
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.yaml")
        command = ["assay", "run", suite, "--device", "cuda", "--mode", "eager"]
        for op, dtype, shapes, attrs, call in WORKLOADS:
            inputs = {name: {"shape": shape} for name, shape in shapes.items()}
            test = {"name": op, "op": op, "dtypes": dtype, "inputs": inputs, "attrs": attrs}
            suite.write_text(json.dumps({"tests": [test]}))
            own = warm_seconds(partial(subprocess.check_output, command))
            peer = warm_seconds(partial(script, call, dtype, shapes.values()))
            times = f"assay {own * 1e3:8.1f} ms  script {peer * 1e3:8.1f} ms"
            print(f"{op:10} {times}  {peer / own:.3f}x", flush=True)


if __name__ == "__main__":
    main()
