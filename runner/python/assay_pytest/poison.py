"""Fills what PyTorch allocates with bytes that are NaN in every float, and -1 in every integer."""

import ctypes
import os
import sys
import warnings
from typing import Any

from .float_env import LIBRARY
from .importlib_bootstrap_hook import ImportHook

BYTE = 0xFF
# `empty_like`, `new_empty` and C++'s `at::empty` all come to these.
FACTORIES = ("empty.memory_format", "empty_strided")


class Poison:
    """Made before PyTorch is imported."""

    def __init__(self, imports: ImportHook, has_gpu: bool) -> None:
        self.is_on = True
        self.has_gpu = has_gpu
        self.allocator = ctypes.CDLL(
            str(LIBRARY.with_name("libassay_torch_allocator.so")), os.RTLD_GLOBAL
        )
        self.allocator.assay_was_called.restype = ctypes.c_bool
        self.allocator.assay_fill_with(BYTE)
        imports.when_imported("torch", self.start)

    def start(self) -> None:
        torch = sys.modules["torch"]
        self.library = torch.library.Library("aten", "IMPL")
        torch.empty(1)
        if not self.allocator.assay_was_called():
            self.wrap_factories("CPU")
        # Another allocator would break CUDA graphs and the memory statistics, which tests use.
        if self.has_gpu and torch.backends.cuda.is_built():
            self.wrap_factories("CUDA")

    def wrap_factories(self, backend: str) -> None:
        torch = sys.modules["torch"]
        if not hasattr(torch.library, "get_kernel"):
            raise RuntimeError(f"--poison needs PyTorch 2.9 or later for {backend} tensors")
        for name in FACTORIES:
            original = torch.library.get_kernel(f"aten::{name}", backend)

            def filled(keys: object, *args: Any, original: Any = original, **kwargs: Any) -> Any:
                tensor = original.call_boxed(keys, *args, **kwargs)
                if self.is_on and tensor.numel() > 0:
                    tensor.untyped_storage().fill_(BYTE)
                return tensor

            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # That a kernel is overridden.
                self.library.impl(name, filled, backend, with_keyset=True)

    def stop(self) -> None:
        self.is_on = False
        self.allocator.assay_fill_with(-1)
