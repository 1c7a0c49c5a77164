"""PyTorch's modes."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

from ..modes import Mode

DEFAULT_STREAM = "the default stream"
SET_FOR_EACH_BACKEND = "set for each backend"


def _attribute(name: str, owner: object, attribute: str) -> Mode:
    return Mode(name, partial(getattr, owner, attribute), partial(setattr, owner, attribute))


def _set_default_device(device: Any) -> None:
    # Naming the CPU would leave a slow hook on every call.
    torch.set_default_device(None if device.type == "cpu" else device)


def _determinism() -> str:
    if not torch.are_deterministic_algorithms_enabled():
        return "off"
    return "warn" if torch.is_deterministic_algorithms_warn_only_enabled() else "on"


def _set_determinism(state: str) -> None:
    torch.use_deterministic_algorithms(state != "off", warn_only=state == "warn")


def _older_setting(mode: Mode) -> Mode:
    """From 2.9 on, it refuses to be read while a newer setting disagrees with it."""

    def get() -> object:
        try:
            return mode.get()
        except RuntimeError:
            return SET_FOR_EACH_BACKEND

    return Mode(mode.name, get, lambda value: value is SET_FOR_EACH_BACKEND or mode.set(value))


@dataclass(frozen=True)
class _Precision:
    """Saving and restoring an older setting turns "none" into "ieee", which computes the same."""

    in_effect: str
    setting: str = field(compare=False)

    def __str__(self) -> str:
        return self.in_effect


def _newer_setting(name: str, owner: Any) -> Mode:
    def get() -> _Precision:
        setting = owner.fp32_precision
        return _Precision("ieee" if setting == "none" else setting, setting)

    return Mode(
        f"the float32 precision of {name}",
        get,
        lambda precision: setattr(owner, "fp32_precision", precision.setting),
    )


def _precision_modes() -> list[Mode]:
    backends = torch.backends
    older = [
        Mode(
            "the float32 matmul precision",
            torch.get_float32_matmul_precision,
            torch.set_float32_matmul_precision,
        ),
        _attribute("cuDNN's TF32", backends.cudnn, "allow_tf32"),
    ]
    if not hasattr(backends, "fp32_precision"):
        return older
    owners = {
        "every backend": backends,
        "CUDA's matmul": backends.cuda.matmul,
        "cuDNN's convolutions": backends.cudnn.conv,
        "cuDNN's RNNs": backends.cudnn.rnn,
        "oneDNN's matmul": backends.mkldnn.matmul,
        "oneDNN's convolutions": backends.mkldnn.conv,
        "oneDNN's RNNs": backends.mkldnn.rnn,
    }
    return [*map(_older_setting, older), *map(_newer_setting, owners, owners.values())]


def _autocast_depth() -> int:
    torch.autocast_increment_nesting()
    return int(torch.autocast_decrement_nesting())


def _set_autocast_depth(depth: int) -> None:
    """Autocast keeps its copies of weights, however stale, until the depth is back at 0."""
    while (now := _autocast_depth()) != depth:
        (torch.autocast_decrement_nesting if now > depth else torch.autocast_increment_nesting)()
    torch.clear_autocast_cache()


def _autocast_modes(device: str) -> list[Mode]:
    return [
        Mode(
            f"autocast on {device}",
            partial(torch.is_autocast_enabled, device),
            partial(torch.set_autocast_enabled, device),
        ),
        Mode(
            f"autocast's dtype on {device}",
            partial(torch.get_autocast_dtype, device),
            partial(torch.set_autocast_dtype, device),
        ),
    ]


def _current_device() -> int:
    """Asking PyTorch would start CUDA."""
    return int(torch.cuda.current_device()) if torch.cuda.is_initialized() else 0


def _current_stream() -> Any:
    if not torch.cuda.is_initialized():
        return DEFAULT_STREAM
    stream = torch.cuda.current_stream()
    return stream if stream.cuda_stream else DEFAULT_STREAM


def _set_stream(stream: Any) -> None:
    torch.cuda.set_stream(torch.cuda.default_stream() if stream is DEFAULT_STREAM else stream)


def torch_modes(with_cuda: bool) -> list[Mode]:
    modes = [
        Mode("the default dtype", torch.get_default_dtype, torch.set_default_dtype),
        Mode("the default device", torch.get_default_device, _set_default_device),
        Mode("the gradient mode", torch.is_grad_enabled, torch.set_grad_enabled),
        # Only the object that entered it can leave it.
        Mode("inference mode", torch.is_inference_mode_enabled, lambda _: None),
        Mode("determinism", _determinism, _set_determinism),
        _attribute("cuDNN's determinism", torch.backends.cudnn, "deterministic"),
        *_autocast_modes("cpu"),
        *_autocast_modes("cuda"),
        Mode("autocast's depth", _autocast_depth, _set_autocast_depth),
        *_precision_modes(),
    ]
    if with_cuda:
        modes += [
            Mode("the current device", _current_device, torch.cuda.set_device),
            Mode("the current stream", _current_stream, _set_stream),
        ]
    return modes
