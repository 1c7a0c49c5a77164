"""PyTorch, and Triton with it."""

import contextlib
import ctypes
import importlib.util
import os
from collections.abc import Callable, Iterator
from typing import Any

from .. import compiling, interpreter, native
from ..errors import Misfit
from ..modes import Mode
from ..request import Slot
from .base import Computation, Framework, Packed, Tensor

# Both must come before PyTorch itself.
allocator = ctypes.CDLL(str(native.FOLDER / "libassay_torch_allocator.so"), os.RTLD_GLOBAL)
os.environ.update(PYTORCH_NVML_BASED_CUDA_CHECK="1", TORCHINDUCTOR_COMPILE_THREADS="1")

import torch  # noqa: E402

from .torch_modes import torch_modes  # noqa: E402

WIDER = {torch.float32: torch.float64, torch.complex64: torch.complex128}


class KeepFloat64(torch.overrides.TorchFunctionMode):
    """A reference often says `.float()` to widen 16 bits. Here that would narrow."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        _types: object,
        args: tuple[object, ...] = (),
        kwargs: dict[str, object] | None = None,
    ) -> Any:
        name = getattr(function, "__name__", "")
        reads = not name.endswith("_") or name in ("__matmul__", "__rmatmul__")

        def widened(value: Any) -> object:
            if isinstance(value, torch.Tensor):  # Such as a constant that the file made.
                return value.to(WIDER[value.dtype]) if value.dtype in WIDER and reads else value
            return WIDER.get(value, value) if isinstance(value, torch.dtype) else value

        if function is torch.Tensor.view:  # It reinterprets bits.
            return function(*args, **kwargs or {})
        if function is torch.Tensor.float:
            function = torch.Tensor.double
        return function(*map(widened, args), **{k: widened(v) for k, v in (kwargs or {}).items()})


class Torch(Framework):
    title = "PyTorch"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.place = torch.device("cuda:0" if device == "cuda" else "cpu")
        torch.get_default_device()  # The first call imports a module.
        compiling.watch_torch_compile()
        os.environ["TRITON_INTERPRET"] = "1" if device == "cpu" else "0"
        if importlib.util.find_spec("triton"):
            interpreter.watch_interpreter() if device == "cpu" else compiling.watch_triton()

    def start(self, stream: int) -> None:
        if self.device == "cuda":
            memory = torch.cuda.memory
            names = "assay_allocate_on_gpu", "assay_free_on_gpu"
            memory.change_current_allocator(
                memory.CUDAPluggableAllocator(str(native.LIBRARY), *names)
            )
            self.stream = torch.cuda.ExternalStream(stream)
            torch.cuda.set_stream(self.stream)
            return
        allocator.assay_use_heap(
            native.library.assay_allocate_on_cpu, native.library.assay_free_on_cpu
        )
        torch.empty(1)
        allocator.assay_was_called.restype = ctypes.c_bool
        if not allocator.assay_was_called():
            self.notes.append("this build of PyTorch keeps assay from guarding its CPU tensors")

    def settle(self) -> None:
        torch.set_grad_enabled(True)
        if self.device == "cuda":
            torch.cuda.set_stream(self.stream)

    def modes(self) -> list[Mode]:
        return torch_modes(with_cuda=self.device == "cuda")

    def seed(self, seed: int) -> None:
        super().seed(seed)
        torch.default_generator.manual_seed(seed)
        if self.device == "cuda":
            torch.cuda.default_generators[0].manual_seed(seed)

    def own_device(self) -> object:
        return self.place

    def find_dtype(self, name: str) -> object | None:
        return getattr(torch, name, None)

    def view(self, slot: Slot) -> Tensor:
        if slot.is_empty:
            return self.empty(slot)
        return torch.from_dlpack(native.dlpack_capsule(slot.position))

    def empty(self, slot: Slot) -> Tensor:
        return torch.empty(slot.shape, dtype=self.own_dtype(slot.dtype), device=self.place)

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def address(self, tensor: Tensor) -> int:
        return int(tensor.data_ptr())

    def layout(self, tensor: Tensor) -> object:
        return tensor.dtype, tensor.shape, tensor.stride(), tensor.data_ptr()

    def pack(self, tensor: Tensor, dtype: str | None = None) -> Packed:
        if tensor.layout != torch.strided or tensor.is_nested:
            raise Misfit(f"returned a tensor of the layout {tensor.layout}, which is not dense")
        tensor = tensor.detach().resolve_conj().resolve_neg().contiguous()
        if dtype:
            tensor = tensor.to(self.own_dtype(dtype))
        name = str(tensor.dtype).removeprefix("torch.")
        return Packed(name, tensor.shape, tensor.device.type, tensor.data_ptr(), tensor)

    def gradients(
        self, forward: Computation, inputs: list[Tensor], wanted: list[int], grads: list[Tensor]
    ) -> list[Tensor]:
        inputs = [tensor.detach() for tensor in inputs]
        leaves = [inputs[i].requires_grad_() for i in wanted]
        pairs = [pair for pair in zip(forward(inputs), grads, strict=True) if pair[0].requires_grad]
        if not pairs:
            raise Misfit("returned nothing that autograd knows; it needs a torch.autograd.Function")
        outputs, grad_outputs = zip(*pairs, strict=True)
        return list(torch.autograd.grad(outputs, leaves, grad_outputs, materialize_grads=True))

    def capture(
        self, compute: Computation, inputs: list[Tensor], slots: list[Slot]
    ) -> Computation | None:
        if self.device == "cpu":
            return None
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            results = compute(inputs)

        def replay(_: list[Tensor]) -> list[Tensor]:
            graph.replay()
            return results

        return replay

    @contextlib.contextmanager
    def as_reference(self) -> Iterator[None]:
        # Other threads would keep the rounding mode that they started in.
        torch.set_num_threads(1)
        default = torch.get_default_dtype()
        torch.set_default_dtype(torch.float64)
        try:
            with KeepFloat64():
                yield
        finally:
            torch.set_default_dtype(default)
