"""PyTorch and Triton kernels for python.yaml."""

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": block}) for block in (64, 256)], key=["count"])
@triton.jit
def _relu(x, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, mask=at < count)
    tl.store(out + at, tl.where(value < 0, 0, value), mask=at < count)


def autotuned(x):
    out = torch.empty_like(x)
    _relu[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, out, x.numel())
    return out


def synchronizes(x):
    return x.relu() if x.max().item() > 0 else torch.zeros_like(x)


def leaves_a_stream(x):
    out = x.relu()
    torch.cuda.set_stream(torch.cuda.Stream())
    return out


def uniform(shape, dtype, device):
    return torch.rand(shape, dtype=dtype, device=device)
