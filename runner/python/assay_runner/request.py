"""What the daemon asks of a function; bridge.cc describes it."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
DLPACK_CODES = {kind: code for code, kind in DLPACK_KINDS.items()}
# The types of 8 bits that have a code of their own.
DLPACK_NAMES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}
DLPACK_UNKNOWN = 255


def dlpack_type(dtype: str) -> tuple[int, int]:
    for code, name in DLPACK_NAMES.items():
        if dtype == name:
            return code, 8
    match = re.fullmatch(r"([a-z]+)(\d+)", dtype)
    if not match or match[1] not in DLPACK_CODES:
        return DLPACK_UNKNOWN, 0
    return DLPACK_CODES[match[1]], int(match[2])


def is_inexact(dtype: str) -> bool:
    return dtype.startswith(("float", "bfloat", "complex"))


class Slot(NamedTuple):
    """One of the request's tensors."""

    # Counts the inputs, and then the outputs.
    position: int
    name: str
    code: int
    bits: int
    shape: list[int]
    strides: list[int]
    in_place_of: int | None

    @property
    def dtype(self) -> str:
        return DLPACK_NAMES.get(self.code) or f"{DLPACK_KINDS[self.code]}{self.bits}"

    @property
    def is_empty(self) -> bool:
        return 0 in self.shape

    @property
    def is_packed(self) -> bool:
        return self.is_empty or all(
            size == 1 or stride == math.prod(self.shape[axis + 1 :])
            for axis, (size, stride) in enumerate(zip(self.shape, self.strides, strict=True))
        )


class Request:
    def __init__(self, described: dict[str, Any]) -> None:
        def slots(key: str, first: int = 0) -> list[Slot]:
            return [Slot(position, *slot) for position, slot in enumerate(described[key], first)]

        self.entry: str = described["entry"]
        self.role: str = described["role"]
        self.op: str = described["op"]
        self.dtype: str = described["dtype"]
        self.is_swept: bool = described["is_swept"]
        self.form: dict[str, Any] | None = described["form"]
        self.optional_input: str = described["optional_input"]
        self.required_inputs: int = described["required_inputs"]
        self.attrs: dict[str, tuple[str, Any]] = described["attrs"]
        self.inputs = slots("inputs")
        self.outputs = slots("outputs", len(self.inputs))
        self.forward_outputs = slots("forward_outputs")

    def attr(self, name: str, own_dtype: Callable[[str], object]) -> object:
        kind, value = self.attrs[name]
        if kind == "floats":
            return [float(text) for text in value]
        converters: dict[str, Callable[[Any], object]] = {
            "bool": bool,
            "float": float,
            "dtype": own_dtype,
        }
        return converters[kind](value) if kind in converters else value
