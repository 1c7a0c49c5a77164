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


def cast(x, to, saturate):
    if to in (torch.float8_e4m3fn, torch.float8_e5m2):
        # PyTorch has no such attribute: it saturates e4m3fn, and not e5m2.
        assert saturate == (to == torch.float8_e4m3fn), "PyTorch casts the other way"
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


def silu_and_mul(x):
    gate, up = x.tensor_split(2, -1)
    return F.silu(gate) * up


def gelu_and_mul(x, approximate):
    gate, up = x.tensor_split(2, -1)
    return gelu(gate, approximate) * up


def add_rms_norm(x, residual, weight, epsilon):
    total = x + residual
    return F.rms_norm(total, weight.shape, weight, epsilon), total


def rope(x, cos, sin, positions, interleaved):
    pairs = cos.shape[1]
    rotated, rest = x[..., : 2 * pairs], x[..., 2 * pairs :]
    axis, shape = (-1, (pairs, 2)) if interleaved else (-2, (2, pairs))
    wide = torch.promote_types(x.dtype, torch.float32)
    first, second = rotated.to(wide).unflatten(-1, shape).unbind(axis)
    cos, sin = cos[positions.long(), None], sin[positions.long(), None]
    turned = torch.stack([first * cos - second * sin, second * cos + first * sin], axis)
    return torch.cat([turned.flatten(-2).to(x.dtype), rest], -1)


def cross_entropy(logits, labels, ignore_index, label_smoothing, reduction):
    return F.cross_entropy(
        logits.to(torch.promote_types(logits.dtype, torch.float32)),
        labels.long(),
        ignore_index=ignore_index,
        label_smoothing=label_smoothing,
        reduction=reduction,
    )


def topk(x, k, axis, largest, sorted):
    return tuple(x.topk(k, axis, largest, sorted))


def topk_softmax(logits, k, renormalize):
    weights, indices = logits.softmax(-1, torch.promote_types(logits.dtype, torch.float32)).topk(k)
    if renormalize:
        weights = weights / weights.sum(-1, keepdim=True)
    return weights.float(), indices.int()


def quantize(x, to, group):
    limit = 127 if to == torch.int8 else 448
    groups = x.to(torch.promote_types(x.dtype, torch.float32))
    groups = groups.unflatten(1, (x.shape[1] // group, group) if group else (1, x.shape[1]))
    scale = (groups.abs().amax(-1, keepdim=True) / limit).float()
    q = (groups / scale.masked_fill(scale == 0, 1)).clamp(-limit, limit).flatten(1)
    return (q.round() if to == torch.int8 else q.float()).to(to), scale[..., 0]


def scaled_matmul(a, b, scale_a, scale_b, to):
    def scaled(x, scale):
        for axis in (0, 1):
            scale = scale.repeat_interleave(x.shape[axis] // scale.shape[axis], axis)
        return x.float() * scale

    return (scaled(a, scale_a) @ scaled(b, scale_b)).to(to)


def conv2d(x, weight, bias=None, *, stride, padding, dilation, groups):
    return F.conv2d(x, weight, bias, stride, padding, dilation, groups)


def attention(q, k, v, scale, causal, causal_align, window):
    mask = None
    if causal and (window or causal_align == "bottom_right"):
        last = k.shape[2] - q.shape[2] if causal_align == "bottom_right" else 0
        mask = torch.ones(q.shape[2], k.shape[2], dtype=torch.bool).tril(last)
        mask = mask.triu(last - window + 1) if window else mask
    return F.scaled_dot_product_attention(
        q, k, v, mask, scale=scale, is_causal=causal and mask is None, enable_gqa=True
    )


def paged_attention(q, k_cache, v_cache, q_offsets, kv_lengths, page_table, scale, causal):
    out, page_size = torch.empty_like(q), k_cache.shape[1]
    for i, length in enumerate(kv_lengths.tolist()):
        tokens = slice(q_offsets[i], q_offsets[i + 1])
        pages = page_table[i, : -(-length // page_size)].long()
        keys, values = (cache[pages].flatten(0, 1)[:length] for cache in (k_cache, v_cache))
        by_head = (x.transpose(0, 1)[None] for x in (q[tokens], keys, values))
        out[tokens] = attention(*by_head, scale, causal, "bottom_right", 0)[0].transpose(0, 1)
    return out


def _gradients(forward, inputs, *attrs, count=None):
    *inputs, grad_out = inputs
    leaves = [x.requires_grad_() for x in inputs[:count] if x.is_floating_point() or x.is_complex()]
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


def silu_and_mul_grad(*inputs):
    return _gradients(silu_and_mul, inputs)


def gelu_and_mul_grad(*inputs, approximate):
    return _gradients(gelu_and_mul, inputs, approximate)


def rope_grad(*inputs, interleaved):
    return _gradients(rope, inputs, interleaved, count=1)


def cross_entropy_grad(*inputs, ignore_index, label_smoothing, reduction):
    return _gradients(cross_entropy, inputs, ignore_index, label_smoothing, reduction)


def attention_grad(*inputs, scale, causal, causal_align, window):
    return _gradients(attention, inputs, scale, causal, causal_align, window)
