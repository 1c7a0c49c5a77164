"""A daemon with the stand-in runtime of tests/runner/standin/ for its GPUs."""

import json
import os
import time
from contextlib import contextmanager

import harness
import pytest
from harness import BUILD, Daemon, run_assay

PREFIX = BUILD / "tests" / "standin"
KERNELS = BUILD / "tests" / "kernels-for-runner"

needs_standin = pytest.mark.skipif(not PREFIX.exists(), reason="this build has no CUDA")


class Host:
    """`traits` are those of the stand-in's Config."""

    def __init__(self, folder, flags, traits):
        self.folder, self.traits = folder, traits
        self.config = folder / "standin.conf"
        # A sandbox would hide the traits from the runners.
        self.daemon = Daemon(folder, *flags, *(["--no-sandbox"] if traits else []))
        self.break_gpu(-1)

    def break_gpu(self, number):
        new = self.config.with_suffix(".new")
        traits = self.traits | {"broken_gpu": number}
        new.write_text("".join(f"{name} {value}\n" for name, value in traits.items()))
        new.replace(self.config)

    def assay(self, *args, **options):
        return run_assay(*args, server=self.daemon.address, cwd=self.folder, **options)

    def run(self, *tests, command="run", flags=()):
        (self.folder / "suite.yaml").write_text(json.dumps({"tests": tests}))
        return self.assay(command, "suite.yaml", *flags, report=True)

    def info(self):
        """What `assay info` says, by the first word of each line."""
        lines = [line.split(None, 1) for line in self.assay("info").stdout.splitlines()]
        return dict(line for line in lines if len(line) == 2)

    def is_healthy(self, device):
        return self.info()[device] == "healthy"

    def becomes(self, device, healthy):
        deadline = time.monotonic() + 120
        while self.is_healthy(device) != healthy and time.monotonic() < deadline:
            time.sleep(0.2)
        return self.is_healthy(device) == healthy


@contextmanager
def standin_host(folder, *flags, visible=None, **traits):
    host = Host(folder, flags, traits)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "ASSAYD", PREFIX / "bin" / "assayd")
        patch.setenv("PATH", f"{PREFIX / 'tools/bin'}:{os.environ['PATH']}")
        patch.setenv("CUDA_STANDIN_CONFIG", str(host.config))
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if visible:
            patch.setenv("CUDA_VISIBLE_DEVICES", visible)
        host.daemon.start()
    try:
        yield host
    finally:
        assert host.daemon.stop() == 0


def relu(entry=None, **keys):
    """A test of the built-in `relu`, or of an entry of tests/runner/standin/cuda_kernels.cc."""
    test = {"name": entry or "builtin", "op": "relu", "devices": "cuda"}
    if entry:
        library = str(KERNELS / "libcuda_kernels.so")
        test["kernel"] = {"library": library, "device": "cuda", "entry": entry}
    return test | {"inputs": {"x": {"shape": [64]}}} | keys


def verdicts(outcome):
    """For each case, the check that it failed on, or else its verdict."""
    return {
        result["name"].removeprefix("suite/").replace("/float32", ""): (
            result["checks"][0]["name"]
            if result["verdict"] == "VERDICT_FAILED"
            else result["verdict"].removeprefix("VERDICT_").lower()
        )
        for result in outcome.results
    }
