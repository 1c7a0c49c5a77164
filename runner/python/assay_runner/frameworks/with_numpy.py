"""NumPy, whose arrays a function of any framework may return."""

from types import SimpleNamespace

import numpy as np

from .. import native
from ..request import Slot
from .base import Framework, Packed, Tensor


def array_at(address: int, dtype: object, shape: object, strides: list[int] | None) -> Tensor:
    element = np.dtype(dtype)  # type: ignore[call-overload]
    interface = {
        "version": 3,
        "data": (address, False),
        "typestr": element.str,
        "shape": tuple(shape),  # type: ignore[arg-type]
        "strides": strides and tuple(stride * element.itemsize for stride in strides) or None,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def scatter(packed: Packed, slot: Slot) -> None:
    """Copies a result on the host into a slot with gaps."""
    element = f"V{slot.bits // 8}"
    target = array_at(native.address_of(slot.position), element, slot.shape, slot.strides)
    target[...] = array_at(packed.address, element, slot.shape, None)


class NumPy(Framework):
    title = "NumPy"

    def find_dtype(self, name: str) -> object | None:
        return None if name.startswith(("bfloat16", "float8")) else np.dtype(name)

    def view(self, slot: Slot) -> Tensor:
        if slot.is_empty:
            return self.empty(slot)
        address = native.address_of(slot.position)
        return array_at(address, self.own_dtype(slot.dtype), slot.shape, slot.strides)

    def empty(self, slot: Slot) -> Tensor:
        return np.empty(slot.shape, self.own_dtype(slot.dtype))

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, np.ndarray | np.generic)

    def clone(self, tensor: Tensor) -> Tensor:
        return tensor.copy()

    def address(self, tensor: Tensor) -> int:
        return int(tensor.ctypes.data)

    def layout(self, tensor: Tensor) -> object:
        return tensor.dtype, tensor.shape, tensor.strides

    def pack(self, tensor: Tensor, dtype: str | None = None) -> Packed:
        array = np.asarray(tensor)
        array = np.asarray(array, dtype or array.dtype.newbyteorder("="), order="C")
        device = "" if isinstance(tensor, np.generic) else "cpu"
        return Packed(array.dtype.name, array.shape, device, self.address(array), array)
