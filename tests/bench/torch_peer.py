"""The same checks as people write them today, in a warm PyTorch process."""

import time

import numpy as np
import torch
from torch.nn import functional


def check(operator, *inputs):
    wide = [x.double() if x.is_floating_point() else x for x in inputs]
    got = operator(*inputs)
    torch.testing.assert_close(got, operator(*wide).to(got.dtype))


def gather(cases, shape, indices):
    for _ in range(cases):
        index = torch.randint(shape[0], (indices,))
        check(lambda x, i: torch.index_select(x, 0, i), torch.randn(shape), index)


def uniform(cases, count):
    for _ in range(cases):
        values = torch.empty(count, dtype=torch.bfloat16).uniform_(-5, 10)
        histogram, _ = np.histogram(values.float().numpy(), bins=10, range=(-5, 10))
        np.testing.assert_allclose(histogram / count, 0.1, atol=0.01)


def softmax(shape):
    check(lambda x: torch.softmax(x, -1), torch.randn(shape))


def add(count):
    check(torch.add, torch.randn(count), torch.randn(count))


def judging_seconds(operator, shapes):
    """The time of a check, less that of the call under test."""
    start = time.perf_counter()
    inputs = [torch.randn(shape) for shape in shapes]
    called = time.perf_counter()
    got = operator(*inputs)
    start += time.perf_counter() - called
    expected = operator(*(x.double() for x in inputs)).float()
    torch.testing.assert_close(got, expected, rtol=1e-3, atol=1e-3)
    return time.perf_counter() - start


OPERATORS = {
    "matmul": torch.matmul,
    "attention": lambda *qkv: functional.scaled_dot_product_attention(*qkv, is_causal=True),
    "layer_norm": lambda x, weight, bias: functional.layer_norm(x, weight.shape, weight, bias),
    "gelu": functional.gelu,
}
