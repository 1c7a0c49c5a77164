"""From what a function returned to what the C++ half copies into the outputs."""

import sys
from typing import Any

from .errors import Misfit
from .frameworks.base import Framework, Packed, Tensor
from .request import Slot, dlpack_type, is_inexact


def adapter_for(value: object, framework: Framework) -> Framework | None:
    if framework.is_tensor(value):
        return framework
    if "numpy" not in sys.modules:
        return None
    from .frameworks.with_numpy import NumPy

    numpy = NumPy("cpu")
    return numpy if numpy.is_tensor(value) else None


def as_list(returned: object) -> list[Tensor]:
    if returned is None:
        return []
    return list(returned) if isinstance(returned, tuple | list) else [returned]


def check_tensors(values: list[Tensor], framework: Framework) -> None:
    for value in values:
        if adapter_for(value, framework) is None:
            kind = type(value)
            name = (
                kind.__name__
                if kind.__module__ == "builtins"
                else f"{kind.__module__}.{kind.__name__}"
            )
            raise Misfit(f"returned `{name}`, which is no tensor of {framework.title}")


def pack(value: Tensor, framework: Framework, lenient_as: Slot | None = None) -> Packed:
    """A reference's result takes its slot's dtype, if that is of the same kind."""
    adapter = adapter_for(value, framework)
    assert adapter is not None
    packed = adapter.pack(value)
    if packed.device not in ("", framework.device):
        raise Misfit(f"returned a tensor on {packed.device}, and the case is on {framework.device}")
    if lenient_as is None or lenient_as.dtype == packed.dtype:
        return packed
    is_alike = is_inexact(lenient_as.dtype) == is_inexact(packed.dtype)
    return adapter.pack(value, lenient_as.dtype) if is_alike else packed


def describe_in_place(slot: Slot) -> dict[str, Any]:
    return {"code": slot.code, "bits": slot.bits, "shape": slot.shape}


def describe(packed: Packed, slot: Slot | None) -> dict[str, Any]:
    on_host = packed.device != "cuda"
    if (
        slot
        and not slot.is_packed
        and (packed.dtype, list(packed.shape)) == (slot.dtype, slot.shape)
    ):
        from .frameworks.with_numpy import scatter

        scatter(packed, slot)
        return describe_in_place(slot)
    code, bits = dlpack_type(packed.dtype)
    shape = list(packed.shape)
    return {
        "code": code,
        "bits": bits,
        "shape": shape,
        "address": packed.address,
        "on_host": on_host,
    }
