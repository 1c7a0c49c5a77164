"""relu in PyTorch, behaving well and badly."""

import ctypes
import os
import subprocess
import sys
import time

import numpy as np
import torch


def right(x):
    return x.relu()


def into_out(out, x):
    torch.clamp(x, min=0, out=out)


def as_a_strided_view(x):
    return torch.stack([x.relu(), x], -1)[..., 0]


def as_numpy(x):
    return (x.relu().numpy(),)


def under_its_own_guards(x):
    with torch.no_grad(), torch.autocast("cpu"), np.errstate(all="raise"):
        return x.relu()


def segfaults(x):
    ctypes.string_at(0)


def exits(x):
    os._exit(7)


def calls_exit(x):
    sys.exit(0)


def hangs(x):
    time.sleep(1000)


def _helper():
    return {}["missing"]


def raises(x):
    return _helper()


def refuses(x):
    raise ValueError("not today")


def asserts(x):
    assert x.ndim == 5


def is_not_implemented(x):
    raise NotImplementedError("only on Sundays")


def returns_nothing(x):
    x.relu()


def returns_two(x):
    return x.relu(), x


def returns_a_list_of_numbers(x):
    return [x.relu().tolist()]


def returns_float64(x):
    return x.relu().double()


def returns_a_column(x):
    return x.relu()[:, None]


def returns_a_meta_tensor(x):
    return x.relu().to("meta")


def leaves_one_unwritten(x):
    out = torch.empty_like(x)
    out[1:] = x[1:].relu()
    return out


def reads_uninitialized_memory(x):
    return x.relu() + 0 * torch.empty_like(x)


def writes_just_past_a_temporary(x):
    scratch = torch.empty(3)
    ctypes.memset(scratch.data_ptr() + 12, 0, 4)
    return x.relu()


def writes_far_past_its_output(x):
    out = x.relu()
    ctypes.memset(out.data_ptr() + 8192, 0, 4)
    return out


def changes_its_input(x):
    return x.relu_()


def reshapes_its_input(x):
    out = x.relu()
    x.unsqueeze_(0)
    return out


def leaves_a_process(x):
    subprocess.Popen(["sleep", "987654"], start_new_session=True)
    return x.relu()


def _leaking(change):
    def kernel(x):
        out = x.relu()
        change()
        return out

    return kernel


leaks_dtype = _leaking(lambda: torch.set_default_dtype(torch.float64))
leaks_device = _leaking(lambda: torch.set_default_device("meta"))
leaks_grad_mode = _leaking(lambda: torch.set_grad_enabled(False))
leaks_autocast = _leaking(lambda: torch.autocast("cpu").__enter__())
leaks_precision = _leaking(lambda: torch.set_float32_matmul_precision("medium"))
leaks_tf32 = _leaking(lambda: setattr(torch.backends.cuda.matmul, "allow_tf32", True))
leaks_cudnn_tf32 = _leaking(lambda: setattr(torch.backends.cudnn, "allow_tf32", False))
leaks_determinism = _leaking(lambda: torch.use_deterministic_algorithms(True))
leaks_flushing = _leaking(lambda: torch.set_flush_denormal(True))
leaks_errstate = _leaking(lambda: np.seterr(all="raise"))
leaks_variable = _leaking(lambda: os.environ.update(LEAKED="1"))
leaks_folder = _leaking(lambda: os.chdir("/usr"))
