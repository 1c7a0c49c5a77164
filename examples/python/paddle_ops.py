"""Paddle's own operators, as assay's: see paddle_ops.yaml."""

import paddle
from paddle import Tensor


def gather(x: Tensor, index: Tensor, axis: int) -> Tensor:
    assert len(index.shape) == 1, "Paddle takes a vector of indices"
    return paddle.gather(x, index, axis)


def atleast_1d(*inputs: Tensor) -> Tensor | list[Tensor]:
    return paddle.atleast_1d(*inputs)


def atleast_2d(*inputs: Tensor) -> Tensor | list[Tensor]:
    return paddle.atleast_2d(*inputs)


def atleast_3d(*inputs: Tensor) -> Tensor | list[Tensor]:
    return paddle.atleast_3d(*inputs)


def uniform(shape: list[int], min: float, max: float, seed: int, dtype: paddle.dtype) -> Tensor:
    return paddle.uniform(shape, dtype, min, max, seed)


def normal(mean: Tensor, std: Tensor, shape: list[int]) -> Tensor:
    size = paddle.broadcast_shape(paddle.broadcast_shape(mean.shape, std.shape), shape)
    return mean + std * paddle.standard_normal(size, mean.dtype)


def softmax(x: Tensor, axis: int) -> Tensor:
    return paddle.nn.functional.softmax(x, axis)
