"""Paddle's modes."""

from typing import Any

import paddle

from ..modes import Mode


def _graph_mode() -> str:
    return "dynamic" if paddle.in_dynamic_mode() else "static"


def _set_graph_mode(mode: str) -> None:
    paddle.disable_static() if mode == "dynamic" else paddle.enable_static()


def paddle_modes() -> list[Mode]:
    flags = paddle.base.core.globals()
    names = [name for name in list(flags.keys()) if flags.is_public(name)]

    def get_flags() -> dict[str, Any]:
        return {name: flags[name] for name in names}

    def set_flags(wanted: dict[str, Any]) -> None:
        paddle.set_flags({name: value for name, value in wanted.items() if flags[name] != value})

    return [
        Mode("Paddle's mode", _graph_mode, _set_graph_mode),
        Mode("the default dtype", paddle.get_default_dtype, paddle.set_default_dtype),
        Mode("the device", paddle.get_device, paddle.set_device),
        Mode("the gradient mode", paddle.is_grad_enabled, paddle.set_grad_enabled),
        Mode("Paddle's flags", get_flags, set_flags),
    ]
