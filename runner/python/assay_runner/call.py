"""One request's calls of a function."""

import contextlib
import hashlib
import struct
from typing import Any

from . import results
from .errors import Fault, Misfit, Skip
from .frameworks.base import Computation, Framework, Packed, Tensor
from .interpreter import budget
from .request import Request, Slot, is_inexact
from .signature import Function


class Call:
    def __init__(self, function: Function, request: Request, framework: Framework) -> None:
        self.function = function
        self.request = request
        self.framework = framework
        # The outputs that it takes as parameters.
        self.given = [slot for slot in request.outputs if self.is_parameter(slot)]
        self.slots = request.inputs + self.given
        self.replay: Computation | None = None
        self.results: list[Tensor] = []
        self.packed: list[Packed] = []
        # These are made afresh for each launch.
        self.keywords: dict[str, object] = {}
        self.views: list[Tensor] = []
        self.layouts: list[object] = []
        self.addresses: list[int] = []

    def is_parameter(self, output: Slot) -> bool:
        inputs = (slot.name for slot in self.request.inputs)
        return output.name in self.function.names and output.name not in inputs

    def prepare(self, seed: int, offset: int) -> None:
        # Hashed, because some generators use only 32 bits of a seed.
        digest = hashlib.blake2b(struct.pack("QQ", seed, offset), digest_size=8).digest()
        self.framework.seed(int.from_bytes(digest, "little"))
        budget.renew(self.request.is_swept)
        self.results, self.packed = [], []
        for slot in self.request.outputs:
            self.framework.own_dtype(slot.dtype)
        self.keywords = self.make_keywords()
        self.views = [self.framework.view(slot) for slot in self.slots]
        self.layouts = [self.framework.layout(view) for view in self.views]
        self.addresses = [self.framework.address(view) for view in self.views]

    def make_keywords(self) -> dict[str, object]:
        request, framework = self.request, self.framework
        takes_all = request.role == "make_inputs" and self.function.takes_any_keyword

        def takes(name: str) -> bool:
            return takes_all or name in self.function.names

        keywords = {}
        if takes("dtype"):
            keywords["dtype"] = framework.own_dtype(request.dtype)
        if takes("device"):
            keywords["device"] = framework.own_device()
        for name in filter(takes, request.attrs):
            keywords[name] = request.attr(name, framework.own_dtype)
        return keywords

    def run(self) -> None:
        is_reference = self.request.role == "reference"
        with self.framework.as_reference() if is_reference else contextlib.nullcontext():
            self.results = (self.replay or self.compute)(self.views)
        self.framework.finish()

    def capture(self) -> None:
        self.prepare(0, 0)
        self.replay = self.framework.capture(self.compute, self.views, self.slots)

    def compute(self, views: list[Tensor]) -> list[Tensor]:
        request = self.request
        inputs, given = views[: len(request.inputs)], views[len(request.inputs) :]
        if request.role in ("reference", "verify"):  # A judge may scribble on its inputs.
            inputs = [self.framework.clone(tensor) for tensor in inputs]
        if request.role == "verify":
            return self.verify(inputs)
        if request.forward_outputs:
            return self.gradients(inputs)
        named = {slot.name: view for slot, view in zip(self.given, given, strict=True)}
        return self.forward(inputs, named, request.outputs)

    def verify(self, tensors: list[Tensor]) -> list[Tensor]:
        verdict = self.function(tensors, self.keywords)
        if verdict is None:
            return []
        if results.adapter_for(verdict, self.framework) and all(
            size == 1 for size in verdict.shape
        ):
            verdict = verdict.item()
        if not isinstance(verdict, bool):
            kind = type(verdict).__name__
            raise Fault(
                "load", f"`{self.function.name}` must raise, or return one bool, and not `{kind}`"
            )
        if not verdict:
            raise Misfit("returned False")
        return []

    def forward(
        self, inputs: list[Tensor], named: dict[str, Tensor], outputs: list[Slot]
    ) -> list[Tensor]:
        returned = results.as_list(self.function(*self.arguments(inputs, self.keywords | named)))
        # For each output, the tensor that the function was to write, or None.
        written = [
            named.get(slot.name) if slot.in_place_of is None else inputs[slot.in_place_of]
            for slot in outputs
        ]
        found = self.merge(written, returned) if outputs else returned
        results.check_tensors(found, self.framework)
        return found

    def arguments(
        self, inputs: list[Tensor], keywords: dict[str, object]
    ) -> tuple[list[Tensor], dict[str, object]]:
        """An optional input goes to its parameter, if there is one, and is None if it is absent."""
        name, place = self.request.optional_input, self.request.required_inputs
        parameter = self.function.parameter_for(name, place, keywords) if name else "*"
        if parameter == "*":
            return inputs, keywords
        optional = {parameter: inputs[place] if place < len(inputs) else None} if parameter else {}
        return inputs[:place], keywords | optional

    def merge(self, written: list[Tensor], returned: list[Tensor]) -> list[Tensor]:
        """A function returns all of its outputs, or just those that it was not given."""
        if len(returned) == len(written):
            pairs = zip(written, returned, strict=True)
            return [new if self.is_replaceable(old) else old for old, new in pairs]
        if sum(tensor is None for tensor in written) in (0, len(returned)):
            return [returned.pop(0) if tensor is None else tensor for tensor in written]
        names = ", ".join(
            slot.name for slot in self.request.forward_outputs or self.request.outputs
        )
        count = {0: "nothing", 1: "1 result"}.get(len(returned), f"{len(returned)} results")
        raise Misfit(f"returned {count}, and the outputs are ({names})")

    def is_replaceable(self, written: Tensor) -> bool:
        """A reference need not work in place, and a static program cannot."""
        return (
            written is None
            or self.request.role == "reference"
            or self.framework.is_symbolic(written)
        )

    def gradients(self, inputs: list[Tensor]) -> list[Tensor]:
        request, framework = self.request, self.framework
        outputs = request.forward_outputs
        count = len(inputs) - sum(is_inexact(slot.dtype) for slot in outputs)
        names = [f"grad_{slot.name}" for slot in request.inputs[:count]]
        changed = {slot.in_place_of for slot in outputs}

        def forward(leaves: list[Tensor]) -> list[Tensor]:
            # Autograd lets nobody change a leaf.
            copies = [framework.clone(x) if i in changed else x for i, x in enumerate(leaves)]
            named = {
                slot.name: framework.empty(slot)
                if slot.in_place_of is None
                else copies[slot.in_place_of]
                for slot in filter(self.is_parameter, outputs)
                # Autograd seldom follows a write into `out`.
                if slot.name in self.function.required
            }
            found = self.forward(copies, named, outputs)
            return [x for x, slot in zip(found, outputs, strict=True) if is_inexact(slot.dtype)]

        wanted = [names.index(slot.name) for slot in request.outputs]
        return framework.gradients(forward, inputs[:count], wanted, inputs[count:])

    def collect(self) -> list[dict[str, Any]]:
        request = self.request
        changed = {slot.in_place_of for slot in request.outputs}
        for slot in request.inputs:
            i = slot.position
            if i not in changed and self.framework.layout(self.views[i]) != self.layouts[i]:
                what = f"the shape, strides or storage of its input `{slot.name}`"
                raise Fault("state", f"the kernel changed {what}")
        slots: list[Slot | None] = [*request.outputs] or [None] * len(self.results)
        return [self.describe(x, slot) for x, slot in zip(self.results, slots, strict=True)]

    def describe(self, result: Tensor, slot: Slot | None) -> dict[str, Any]:
        if slot and self.is_in_slot(result, slot):
            return results.describe_in_place(slot)
        packed = results.pack(
            result, self.framework, slot if self.request.role == "reference" else None
        )
        self.packed.append(packed)
        if slot and not slot.is_packed and self.framework.device == "cuda":
            raise Skip("the result is not in its strided output, and cannot be put there on a GPU")
        return results.describe(packed, slot)

    def is_in_slot(self, result: Tensor, slot: Slot) -> bool:
        i = self.slots.index(slot) if slot in self.given else slot.in_place_of
        return (
            i is not None
            and self.framework.is_tensor(result)
            and self.framework.address(result) == self.addresses[i]
            and self.framework.layout(result) == self.layouts[i]
        )
