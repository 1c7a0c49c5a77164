"""Paddle, in dynamic mode and as static programs."""

import contextlib
import importlib
import importlib.util
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import native
from ..errors import Misfit
from ..modes import Mode
from ..request import Slot
from .base import Computation, Framework, Packed, Tensor


class Fetched(NamedTuple):
    """A static program's result. NumPy has no bfloat16, so the array's own dtype may mislead."""

    array: Any
    dtype: str


def dtype_name(dtype: object) -> str:
    return str(dtype).rpartition(".")[2].lower()


class Paddle(Framework):
    title = "Paddle"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.place = "gpu:0" if device == "cuda" else "cpu"
        # Importing a build with CUDA counts the GPUs, so each runner must do that itself.
        if device == "cpu" or not importlib.util.find_spec("paddle"):
            importlib.import_module("paddle")

    def start(self, stream: int) -> None:
        self.paddle: Any = importlib.import_module("paddle")
        self.paddle.set_device(self.place)

    def settle(self) -> None:
        self.paddle.disable_static()
        self.paddle.set_device(self.place)
        self.paddle.set_grad_enabled(True)

    def modes(self) -> list[Mode]:
        from .paddle_modes import paddle_modes

        return paddle_modes()

    def seed(self, seed: int) -> None:
        super().seed(seed)
        self.paddle.seed(seed >> 1)

    def own_device(self) -> object:
        return self.paddle.CUDAPlace(0) if self.device == "cuda" else self.paddle.CPUPlace()

    def find_dtype(self, name: str) -> object | None:
        return getattr(self.paddle, name, None)

    def view(self, slot: Slot) -> Tensor:
        if slot.is_empty:
            return self.empty(slot)
        return self.paddle.utils.dlpack.from_dlpack(native.dlpack_capsule(slot.position))

    def empty(self, slot: Slot) -> Tensor:
        return self.paddle.empty(slot.shape, self.own_dtype(slot.dtype))

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, self.paddle.Tensor | self.paddle.pir.Value | Fetched)

    def address(self, tensor: Tensor) -> int:
        return int(tensor.data_ptr()) if isinstance(tensor, self.paddle.Tensor) else -1

    def is_symbolic(self, tensor: Tensor) -> bool:
        return isinstance(tensor, self.paddle.pir.Value)

    def layout(self, tensor: Tensor) -> object:
        # Paddle's own operators may swap a strided input for a packed copy.
        return tensor.dtype, tensor.shape

    def pack(self, tensor: Tensor, dtype: str | None = None) -> Packed:
        if isinstance(tensor, Fetched):
            array = tensor.array.copy(order="C")
            return Packed(tensor.dtype, array.shape, "", array.ctypes.data, array)
        tensor = tensor.detach().contiguous()
        if dtype:
            tensor = tensor.astype(self.own_dtype(dtype))
        self.finish()
        device = "cuda" if tensor.place.is_gpu_place() else "cpu"
        address = 0 if 0 in tensor.shape else tensor.data_ptr()
        return Packed(dtype_name(tensor.dtype), tensor.shape, device, address, tensor)

    def finish(self) -> None:
        if self.device == "cuda":
            self.paddle.device.synchronize()

    def gradients(
        self, forward: Computation, inputs: list[Tensor], wanted: list[int], grads: list[Tensor]
    ) -> list[Tensor]:
        paddle = self.paddle
        leaves = [inputs[i] for i in wanted]
        for leaf in leaves:
            leaf.stop_gradient = False
        pairs = [
            pair for pair in zip(forward(inputs), grads, strict=True) if not pair[0].stop_gradient
        ]
        if not pairs:
            raise Misfit("returned nothing that autograd knows; it needs a PyLayer")
        outputs, grad_outputs = map(list, zip(*pairs, strict=True))
        if paddle.in_dynamic_mode():
            found = paddle.grad(outputs, leaves, grad_outputs, allow_unused=True)
        else:
            found = paddle.static.gradients(outputs, leaves, grad_outputs)
        return [
            paddle.zeros_like(leaf) if grad is None else grad
            for leaf, grad in zip(leaves, found, strict=True)
        ]

    @contextlib.contextmanager
    def static_mode(self) -> Iterator[None]:
        self.paddle.enable_static()
        try:
            yield
        finally:
            self.paddle.disable_static()

    def capture(
        self, compute: Computation, inputs: list[Tensor], slots: list[Slot]
    ) -> Computation | None:
        static = self.paddle.static
        names = [f"input{i}" for i in range(len(slots))]
        with self.static_mode():
            program, startup = static.Program(), static.Program()
            with static.program_guard(program, startup):
                data = [
                    static.data(name, slot.shape, slot.dtype)
                    for name, slot in zip(names, slots, strict=True)
                ]
                results = compute(data)
            executor = static.Executor(self.own_device())
            executor.run(startup)

        def run(views: list[Tensor]) -> list[Tensor]:
            feed = {
                name: view.contiguous().numpy() for name, view in zip(names, views, strict=True)
            }
            with self.static_mode():
                arrays = executor.run(program, feed, results)
            pairs = zip(arrays, results, strict=True)
            return [Fetched(array, dtype_name(result.dtype)) for array, result in pairs]

        return run
