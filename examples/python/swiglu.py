"""A fused operator that assay does not know, with a plain PyTorch reference: see swiglu.yaml."""

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def _swiglu_block(
    gate: tl.tensor, up: tl.tensor, out: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr
) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    g = tl.load(gate + at, mask=inside).to(tl.float32)
    u = tl.load(up + at, mask=inside).to(tl.float32)
    tl.store(out + at, g * tl.sigmoid(g) * u, mask=inside)


def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    out = torch.empty(gate.shape, dtype=gate.dtype, device=gate.device)
    blocks = triton.cdiv(out.numel(), BLOCK)
    _swiglu_block[(blocks,)](gate.contiguous(), up.contiguous(), out, out.numel(), BLOCK)
    return out


def reference(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.silu(gate) * up
