"""Tells the daemon when time goes to compiling or autotuning, and not to the case."""

import functools
from collections.abc import Callable
from typing import Any

from .native import library


class Compiling:
    """A context, which nests."""

    def __init__(self) -> None:
        self.depth = 0
        # How often it was entered.
        self.count = 0

    def __enter__(self) -> None:
        self.count += 1
        self.depth += 1
        if self.depth == 1:
            library.assay_set_compiling(True)

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            library.assay_set_compiling(False)

    def around(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapped(*args: object, **kwargs: object) -> Any:
            with self:
                return function(*args, **kwargs)

        return wrapped


compiling = Compiling()


def watch_triton() -> None:
    import triton.compiler
    from triton.runtime import autotuner, build

    triton.compile = triton.compiler.compile = compiling.around(triton.compiler.compile)
    build._build = compiling.around(build._build)
    autotuner.Autotuner._bench = compiling.around(autotuner.Autotuner._bench)


def watch_torch_compile() -> None:
    """Waits for the first use, because importing Dynamo takes seconds."""
    import torch

    @functools.cache
    def watch_dynamo() -> None:
        from torch._dynamo import callback, config

        callback.on_compile_start(lambda *_: compiling.__enter__())
        callback.on_compile_end(lambda *_: compiling.__exit__())
        # Past these it would quietly run the function uncompiled, and that would be judged.
        config.cache_size_limit = config.accumulated_cache_size_limit = 1 << 20

    compile_function = torch.compile

    @functools.wraps(compile_function)
    def watched(*args: object, **kwargs: object) -> Any:
        with compiling:
            watch_dynamo()
            return compile_function(*args, **kwargs)

    torch.compile = watched
