"""The functions of libassay_runner.so; exports.cc has them."""

import ctypes
import os
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2]
LIBRARY = FOLDER / "libassay_runner.so"

# Bound in full and before any framework, whose own Protobuf it must not pick up.
library = ctypes.CDLL(str(LIBRARY), os.RTLD_NOW | os.RTLD_LOCAL)

Callback = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p)
library.assay_serve.argtypes = [ctypes.c_bool, ctypes.c_int, Callback]
library.assay_answer.argtypes = [ctypes.c_char_p]
library.assay_set_compiling.argtypes = [ctypes.c_bool]
library.assay_view.restype = ctypes.c_void_p
library.assay_address.restype = ctypes.c_void_p

_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
# A capsule keeps the pointer to its name.
_DLPACK_NAME = b"dltensor"


def dlpack_capsule(index: int) -> object:
    """One of the request's tensors. It must be consumed, or it leaks."""
    return _new_capsule(library.assay_view(index), _DLPACK_NAME, None)


def address_of(index: int) -> int:
    return int(library.assay_address(index) or 0)
