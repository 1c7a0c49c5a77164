"""A Triton softmax over the last axis, with one program for each row.

assay run --op softmax --kernel softmax.py    # with no GPU, add --device cpu
"""

import torch
import triton
import triton.language as tl

MOST_COLUMNS = 16384


@triton.jit
def _softmax_row(
    x: tl.tensor,
    out: tl.tensor,
    columns: tl.tensor,
    row_stride: tl.tensor,
    column_stride: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    column = tl.arange(0, BLOCK)
    inside = column < columns
    at = x + row * row_stride + column * column_stride
    logits = tl.load(at, mask=inside, other=-float("inf")).to(tl.float32)
    weights = tl.exp(logits - tl.max(logits, 0))
    tl.store(out + row * columns + column, weights / tl.sum(weights, 0), mask=inside)


def softmax(x: torch.Tensor) -> torch.Tensor:
    assert x.dtype != torch.float64, "it computes in float32"
    assert x.ndim > 0 and x.shape[-1] <= MOST_COLUMNS, "a row must fit one block"
    out = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    if x.numel() > 0:
        rows = x.reshape(-1, x.shape[-1])
        count, columns = rows.shape
        _softmax_row[(count,)](rows, out, columns, *rows.stride(), triton.next_power_of_2(columns))
    return out
