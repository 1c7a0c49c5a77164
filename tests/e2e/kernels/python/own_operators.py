"""Operators that assay does not know, with their references, inputs and verifiers."""

import torch


def ragged_inputs(B, N, dtype):
    lengths = torch.randint(1, N + 1, (B,))
    offsets = torch.cat([torch.zeros(1, dtype=torch.int64), lengths.cumsum(0)]).int()
    return torch.randn(int(offsets[-1]), dtype=dtype), offsets


def ragged_sum(values, offsets):
    segment = torch.repeat_interleave(offsets.diff())
    total = torch.zeros(len(offsets) - 1, dtype=torch.float32)
    return total.index_add(0, segment, values.float()).to(values.dtype)


def ragged_sum_of_short_rows(values, offsets):
    return torch.stack([row[:16].sum() for row in values.split(offsets.diff().tolist())])


def ragged_sum_reference(values, offsets):
    assert (values.dtype, offsets.dtype) == (torch.float64, torch.int32)
    return torch.stack([row.sum() for row in values.split(offsets.diff().tolist())])


def top_k(x, k):
    return x.topk(k, sorted=False)


def top_k_of_a_prefix(x, k):
    return x[:, :32].topk(k)


def verify_top_k(x, values, indices, k):
    assert torch.equal(x.gather(1, indices), values), "the indices do not match the values"
    return torch.equal(values.sort().values, x.sort().values[:, -k:])


def scaled_norm(x, scale):
    wide = x.float()
    return (wide * wide.square().mean(-1, keepdim=True).rsqrt() * scale).to(x.dtype)


def scaled_norm_a_little_off(x, scale):
    return scaled_norm(x, scale * 1.0002)


def raises(*inputs, **dims):
    raise RuntimeError("broken judge")
