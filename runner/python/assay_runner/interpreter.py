"""Keeps Triton's interpreter from cases that it gets wrong, or would take minutes on."""

import functools
import hashlib
import math
from collections.abc import Callable
from typing import Any

from .errors import Skip

# In loads and stores, each of which stands for about half a millisecond. Counting them, unlike
# timing them, skips the same cases on every host.
MOST_STEPS_IN_A_SWEEP = 2_000
MOST_STEPS = 40_000
ELEMENTS_PER_STEP = 1 << 14

BFLOAT16 = "Triton's interpreter computes bfloat16 wrongly"
TOO_SLOW = "Triton's interpreter is too slow for a case of this size"


def second_program(grid: tuple[int, ...]) -> tuple[int, ...]:
    """The last axis that is longer than 1 advances first."""
    fastest = max(axis for axis, size in enumerate(grid) if size > 1)
    return tuple(int(axis == fastest) for axis in range(len(grid)))


class Budget:
    """What one call may still spend."""

    def __init__(self) -> None:
        self.steps_left: float = MOST_STEPS
        self.steps_left_at_launch: float = MOST_STEPS

    def renew(self, is_swept: bool) -> None:
        self.steps_left = MOST_STEPS_IN_A_SWEEP if is_swept else MOST_STEPS

    def start_program(self, builder: Any, *index: int) -> None:
        """The first program of a launch tells what all of them will cost."""
        if not any(index):
            self.steps_left_at_launch = self.steps_left
        elif index == second_program(builder.grid_dim):
            each = max(self.steps_left_at_launch - self.steps_left, 1)
            if each * math.prod(builder.grid_dim) > self.steps_left_at_launch:
                raise Skip(TOO_SLOW)

    def access(self, _builder: Any, pointers: Any, *_: object, **__: object) -> None:
        if pointers.get_element_ty().is_bf16():
            raise Skip(BFLOAT16)
        self.steps_left -= 1 + pointers.data.size / ELEMENTS_PER_STEP
        if self.steps_left < 0:
            raise Skip(TOO_SLOW)


budget = Budget()


def _precede(owner: type, method: str, first: Callable[..., None]) -> None:
    original = getattr(owner, method)

    @functools.wraps(original)
    def both(*args: object, **kwargs: object) -> Any:
        first(*args, **kwargs)
        return original(*args, **kwargs)

    setattr(owner, method, both)


def _refuse_bfloat16(_builder: object) -> None:
    raise Skip(BFLOAT16)


def _made_up_time(tuner: Any, *_: object, config: object, **kwargs: object) -> list[int]:
    """Timings would mean nothing here. These let each key pick another configuration."""
    arguments = tuner.nargs | kwargs
    key = [arguments[name] for name in tuner.keys if isinstance(arguments.get(name), int)]
    return list(hashlib.sha256(f"{key} {config}".encode()).digest()[:3])


def watch_interpreter() -> None:
    import numpy
    from triton.runtime import autotuner, interpreter

    builder = interpreter.InterpreterBuilder
    _precede(builder, "set_grid_idx", budget.start_program)
    _precede(builder, "create_masked_load", budget.access)
    _precede(builder, "create_masked_store", budget.access)
    _precede(builder, "get_bf16_ty", _refuse_bfloat16)

    launch = interpreter.GridExecutor.__call__

    def launch_quietly(*args: object, **kwargs: object) -> None:
        # A GPU does not warn of overflows either.
        with numpy.errstate(all="ignore"):
            launch(*args, **kwargs)

    interpreter.GridExecutor.__call__ = launch_quietly
    autotuner.Autotuner._bench = _made_up_time
