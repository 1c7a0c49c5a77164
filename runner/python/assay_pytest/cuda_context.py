"""Asks NVIDIA's driver about the process's context, whichever framework made it."""

import contextlib
import ctypes
import os

SUCCESS, NOT_INITIALIZED, INVALID_CONTEXT = 0, 3, 201


class CudaContext:
    def __init__(self, has_gpu: bool) -> None:
        self.has_gpu = has_gpu
        # The process has a GPU, and had no context on it at any `wait` so far.
        self.is_unused = has_gpu
        self._driver: ctypes.CDLL | None = None

    def driver(self) -> ctypes.CDLL | None:
        """Only if the tests have loaded it."""
        if self.has_gpu and self._driver is None:
            with contextlib.suppress(OSError):
                self._driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
        return self._driver

    def is_started(self) -> bool:
        driver, context = self.driver(), ctypes.c_void_p()
        return driver is not None and driver.cuCtxGetCurrent(ctypes.byref(context)) == SUCCESS

    def wait(self) -> str:
        """Waits for the GPU's work. Returns the error that every later call would get, if any."""
        driver = self.driver()
        if driver is None:
            return ""
        code = driver.cuCtxSynchronize()
        if code in (NOT_INITIALIZED, INVALID_CONTEXT):
            return ""
        self.is_unused = False
        if code == SUCCESS:
            return ""
        name = ctypes.c_char_p()
        driver.cuGetErrorName(code, ctypes.byref(name))
        return name.value.decode() if name.value else f"error {code}"
