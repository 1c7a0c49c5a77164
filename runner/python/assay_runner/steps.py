"""The steps in which the C++ half calls Python. Each takes JSON, and may answer with JSON.

`load` comes once. A request is then a `bind`, a `prepare`, `call` and `collect` for each launch,
with a `capture` after the first in graph mode, and an `end`.
"""

import contextlib
import faulthandler
import json
import os
import signal
import sys
import traceback
from typing import Any, NoReturn

from . import errors, native
from .call import Call
from .compiling import compiling
from .errors import Fault, Misfit
from .frameworks.base import Framework
from .loading import Source, find_entry
from .modes import ENVIRONMENT, ModeGuard, process_modes
from .request import Request
from .signature import Function

Answer = dict[str, Any] | None
# These run the user's code, or the framework's on the user's tensors.
STEPS_OF_A_CASE = ("prepare", "call", "capture", "collect")


class Steps:
    def __init__(self, framework: Framework, environment: str, source: Source) -> None:
        self.framework = framework
        self.environment = environment
        self.source = source
        self.functions: dict[tuple[str, ...], Function] = {}
        self.current: Call | None = None
        self.guard: ModeGuard | None = None
        self.raised = False
        self.is_spoiled = False
        self.setup = self.count_setup()

    @property
    def bound(self) -> Call:
        assert self.current is not None
        return self.current

    @staticmethod
    def count_setup() -> tuple[int, int]:
        return len(sys.modules), compiling.count

    def load(self, stream: int) -> None:
        self.framework.start(stream)
        self.module = self.source.load(self.environment)
        self.framework.settle()
        # What the import set is how its author wants the kernel to run.
        self.modes = [*self.framework.modes(), *process_modes()]

    def bind(self, **described: Any) -> Answer:
        request = Request(described)
        names = tuple(
            [request.entry] if request.entry else filter(None, [request.op, request.role])
        )
        if names not in self.functions:
            self.functions[names] = Function(*find_entry(self.module, [*names]), self.source.file)
        function = self.functions[names]
        self.current = Call(function, request, self.framework)
        if request.form is None:
            return None
        keywords, omits = function.check(request.form, request.optional_input)
        inputs = function.input_names(keywords)
        return {
            "keywords": keywords,
            "inputs": inputs,
            "notes": self.framework.notes,
            "omits": omits,
        }

    def prepare(self, seed: int, offset: int) -> None:
        self.bound.prepare(seed, offset)
        self.guard = ModeGuard(self.modes).__enter__()

    def call(self) -> None:
        # The guard is entered and left in the steps around this one, which are not timed.
        try:
            self.bound.run()
        except BaseException:
            self.check_modes()
            raise

    def collect(self) -> Answer:
        self.check_modes()
        return {"results": self.bound.collect()}

    def capture(self) -> None:
        self.guard = ModeGuard(self.modes).__enter__()
        try:
            self.bound.capture()
        except Exception as error:
            # What a broken capture leaves in the framework is not the kernel's doing.
            self.is_spoiled = self.framework.device == "cuda"
            with contextlib.suppress(Fault):
                self.check_modes()
            if errors.status_of(error) == errors.UNSUPPORTED:
                raise
            what = errors.describe(error, self.source.root)
            raise Fault("capture", f"the kernel cannot be captured as a graph: {what}") from None
        self.check_modes()

    def check_modes(self) -> None:
        guard, self.guard = self.guard, None
        if guard is None:
            return
        guard.__exit__()
        # Libraries set variables as they are imported, and compilers as they run.
        if self.count_setup() != self.setup:
            guard.leaks.pop(ENVIRONMENT, None)
        if guard.leaks:
            raise Fault("state", f"the kernel changed {', '.join(guard.leaks.values())}")

    def end(self) -> Answer:
        # A request that the C++ half ended may have left the guard open.
        with contextlib.suppress(Fault):
            self.check_modes()
        answer = {
            "raised": self.raised,
            "retire": self.is_spoiled,
            "set_itself_up": self.count_setup() != self.setup,
        }
        self.current, self.raised, self.setup = None, False, self.count_setup()
        return answer if any(answer.values()) else None

    def explain(self, error: BaseException) -> Answer:
        root = self.source.root
        if isinstance(error, Misfit):
            message = str(error)
            if not message.startswith("`"):
                message = f"`{self.bound.function.name}` {message}"
            self.raised = True
            return {"status": errors.FAILED, "message": message}
        if self.bound.request.role == "verify" and isinstance(error, NameError | ImportError):
            # These say nothing of the outputs.
            return {"fault": "load", "message": errors.describe(error, root)}
        status = errors.status_of(error)
        if isinstance(error, AssertionError) and self.bound.request.role == "verify":
            status = errors.FAILED
        if status == errors.UNSUPPORTED:
            return {"status": status, "message": errors.reason_to_skip(error, root)}
        self.raised = True
        what = errors.describe(error, root)
        return {"status": status, "message": f"`{self.bound.function.name}` raised {what}"}

    def answer(self, step: str, question: dict[str, Any]) -> Answer:
        try:
            answer: Answer = getattr(self, step)(**question)
            return answer
        except Fault as fault:
            return {"fault": fault.kind, "message": str(fault)}
        except BaseException as error:
            if step in STEPS_OF_A_CASE:
                return self.explain(error)
            return {"fault": "runner", "message": traceback.format_exc()}


def serve(framework: Framework, environment: str, settings: dict[str, Any]) -> NoReturn:
    steps = Steps(framework, environment, Source(**settings))

    def on_step(step: bytes, question: bytes) -> None:
        answer = steps.answer(step.decode(), json.loads(question))
        if answer is not None:
            text = json.dumps(answer, ensure_ascii=False)
            native.library.assay_answer(text.encode(errors="replace"))

    traceback_signal = signal.SIGRTMIN + 1
    faulthandler.register(traceback_signal, all_threads=False)
    native.library.assay_serve(
        framework.device == "cuda", traceback_signal, native.Callback(on_step)
    )
    os._exit(1)
