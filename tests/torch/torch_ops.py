"""Each of assay's operators, as a PyTorch user would write it."""

import torch
import torch.nn.functional as F
from torch import (  # noqa: F401
    add,
    atleast_1d,
    atleast_2d,
    atleast_3d,
    div,
    exp,
    log,
    matmul,
    maximum,
    mul,
    relu,
    sigmoid,
    sub,
    tanh,
)


def gather(x, index, axis):
    return x[(slice(None),) * axis + (index.long(),)]


def uniform(shape, min, max, dtype):
    assert max - min <= torch.finfo(dtype).max, "PyTorch refuses so wide a range"
    return torch.empty(shape, dtype=dtype).uniform_(min, max)


def uniform_(x, min, max):
    return x.copy_(uniform(x.shape, min, max, x.dtype))


def normal(mean, std, shape, dtype):
    size = torch.broadcast_shapes(mean.shape, std.shape, shape)
    wide = torch.promote_types(dtype, torch.float32)
    return (mean + std * torch.randn(size, dtype=wide)).to(dtype)


def silu(x):
    return F.silu(x)


def gelu(x, approximate):
    return F.gelu(x, approximate=approximate)


def cast(x, to):
    return x.to(to)


def transpose(x, perm):
    return x.permute(perm)


def _reduction(function):
    def reduce(x, axes, keepdims):
        # To PyTorch, no axes means all of them.
        return function(x, axes, keepdims).to(x.dtype) if axes else x

    return reduce


sum, mean, max = map(_reduction, (torch.sum, torch.mean, torch.amax))


def argmax(x, axis, keepdims):
    return x.argmax(axis, keepdims)


def cumsum(x, axis):
    return x.cumsum(axis, dtype=x.dtype)


def softmax(x, axis):
    return x.softmax(axis)


def log_softmax(x, axis):
    return x.log_softmax(axis)


def layer_norm(x, weight, bias, axis, epsilon):
    return F.layer_norm(x, weight.shape, weight, bias, epsilon)


def rms_norm(x, weight, axis, epsilon):
    return F.rms_norm(x, weight.shape, weight, epsilon)


def attention(q, k, v, scale, causal):
    return F.scaled_dot_product_attention(q, k, v, scale=scale, is_causal=causal, enable_gqa=True)


def _gradients(forward, inputs, *attrs):
    *inputs, grad_out = inputs
    leaves = [x.requires_grad_() for x in inputs if x.is_floating_point() or x.is_complex()]
    return torch.autograd.grad(forward(*inputs, *attrs), leaves, grad_out)


def gather_grad(*inputs, axis):
    return _gradients(gather, inputs, axis)


def uniform_grad(*inputs):
    return _gradients(lambda x: x.clone().uniform_(), inputs)


def mul_grad(*inputs):
    return _gradients(mul, inputs)


def silu_grad(*inputs):
    return _gradients(silu, inputs)


def gelu_grad(*inputs, approximate):
    return _gradients(gelu, inputs, approximate)


def softmax_grad(*inputs, axis):
    return _gradients(softmax, inputs, axis)


def layer_norm_grad(*inputs, axis, epsilon):
    return _gradients(layer_norm, inputs, axis, epsilon)


def rms_norm_grad(*inputs, axis, epsilon):
    return _gradients(rms_norm, inputs, axis, epsilon)


def matmul_grad(*inputs):
    return _gradients(matmul, inputs)
