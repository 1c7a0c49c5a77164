"""What the runner needs of a framework."""

import abc
import contextlib
import random
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..errors import Skip
from ..modes import Mode
from ..request import Slot

Tensor = Any
# From the inputs to the results.
Computation = Callable[[list[Tensor]], list[Tensor]]


class Packed(NamedTuple):
    """A result, contiguous and in row-major order."""

    dtype: str
    shape: Sequence[int]
    # "cpu" or "cuda", or "" if it was rightly brought to the host.
    device: str
    address: int
    owner: object


class Framework(abc.ABC):
    title: str

    def __init__(self, device: str) -> None:
        self.device = device
        # For the job's report.
        self.notes: list[str] = []

    def start(self, stream: int) -> None:  # noqa: B027
        """In a new runner, before the user's file is imported."""

    def settle(self) -> None:  # noqa: B027
        """After that: sets the modes that every call starts in, whatever the file left."""

    def modes(self) -> list[Mode]:
        return []

    def seed(self, seed: int) -> None:
        random.seed(seed)
        if numpy := sys.modules.get("numpy"):
            numpy.random.seed(seed >> 32)

    def finish(self) -> None:  # noqa: B027
        """Waits for work that is on another stream than the runner's."""

    def own_device(self) -> object:
        return self.device

    def own_dtype(self, name: str) -> object:
        dtype = self.find_dtype(name)
        if dtype is None:
            raise Skip(f"{self.title} has no {name}")
        return dtype

    @abc.abstractmethod
    def find_dtype(self, name: str) -> object | None: ...

    @abc.abstractmethod
    def view(self, slot: Slot) -> Tensor: ...

    @abc.abstractmethod
    def empty(self, slot: Slot) -> Tensor: ...

    @abc.abstractmethod
    def is_tensor(self, value: object) -> bool: ...

    @abc.abstractmethod
    def address(self, tensor: Tensor) -> int: ...

    @abc.abstractmethod
    def layout(self, tensor: Tensor) -> object:
        """What a function must not change about an input, beside its elements."""

    @abc.abstractmethod
    def pack(self, tensor: Tensor, dtype: str | None = None) -> Packed:
        """Converts it to `dtype` too, if that is given."""

    def gradients(
        self, forward: Computation, inputs: list[Tensor], wanted: list[int], grads: list[Tensor]
    ) -> list[Tensor]:
        raise Skip(f"{self.title} has no autograd")

    def is_symbolic(self, tensor: Tensor) -> bool:
        """Whether it is a value of a static program, and has no memory."""
        return False

    def clone(self, tensor: Tensor) -> Tensor:
        return tensor.clone()

    def capture(
        self, compute: Computation, inputs: list[Tensor], slots: list[Slot]
    ) -> Computation | None:
        """What replays `compute` in graph mode; None to go on calling it."""
        return None

    def as_reference(self) -> contextlib.AbstractContextManager[object]:
        """A scope in which floats stay float64, and one thread computes."""
        return contextlib.nullcontext()
