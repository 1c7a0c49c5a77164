"""The processor's floating-point controls, as a mode. float_controls.cc has the functions."""

import ctypes
import functools
from pathlib import Path

from assay_runner.modes import Mode

LIBRARY = Path(__file__).resolve().parents[2] / "libassay_float_controls.so"


def float_env_mode() -> Mode:
    library = ctypes.CDLL(str(LIBRARY))
    library.assay_float_env.restype = ctypes.c_uint64
    library.assay_set_float_env.argtypes = [ctypes.c_uint64]
    library.assay_float_control.restype = ctypes.c_bool
    masks: dict[bytes | None, int] = {}
    mask, name = ctypes.c_uint64(), ctypes.c_char_p()
    while library.assay_float_control(
        ctypes.c_size_t(len(masks)), ctypes.byref(mask), ctypes.byref(name)
    ):
        masks[name.value] = mask.value

    @functools.cache
    def controls(bits: int) -> dict[bytes | None, int]:
        return {name: bits & mask for name, mask in masks.items()}

    return Mode(
        "the floating-point environment",
        lambda: controls(library.assay_float_env()),
        lambda wanted: library.assay_set_float_env(sum(wanted.values())),
    )
