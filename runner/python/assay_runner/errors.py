"""What an exception means for a case, and the user's part of its traceback."""

import traceback
from collections.abc import Iterator

# As AssayStatus.
UNSUPPORTED, VALUE_ERROR, TYPE_ERROR, INDEX_ERROR, FAILED = range(1, 6)
REFUSALS = {ValueError: VALUE_ERROR, TypeError: TYPE_ERROR, IndexError: INDEX_ERROR}
MOST_FRAMES = 8


class Fault(Exception):
    """A finding of the runner's own. `kind` is "load", "state" or "capture"."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Misfit(Exception):
    """The function took or gave something other than it must."""


class Skip(BaseException):
    """The runner cannot judge this case. No `except Exception` of a kernel's swallows it."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """Triton, for one, wraps what a kernel raises."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__


def users_frames(error: BaseException, root: str) -> list[traceback.FrameSummary]:
    frames = [frame for each in causes(error) for frame in traceback.extract_tb(each.__traceback__)]
    return [frame for frame in frames if frame.filename.startswith(root)][-MOST_FRAMES:]


def headline(error: BaseException) -> str:
    text = str(error).strip()
    return type(error).__name__ + (f": {text[:1000]}" if text else "")


def describe(error: BaseException, root: str) -> str:
    """The innermost frame comes first."""
    frames = reversed(users_frames(error, root))
    places = [f"  {at.filename}:{at.lineno}, in {at.name}: {at.line}" for at in frames]
    return "\n".join([headline(error), *places])


def reason_to_skip(error: BaseException, root: str) -> str:
    """A bare `assert` speaks for itself."""
    frames = users_frames(error, root)
    return str(error) or (frames and frames[-1].line) or type(error).__name__


def status_of(error: BaseException) -> int:
    if isinstance(error, NotImplementedError | AssertionError | Skip):
        return UNSUPPORTED
    return next((status for kind, status in REFUSALS.items() if isinstance(error, kind)), FAILED)
