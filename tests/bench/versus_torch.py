"""Time assay and a warm PyTorch process in turn, on the same checks.

assay's time is the whole client command against a warm daemon over TCP, on the CPU in eager mode,
with fresh inputs for each case and every default check.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch_peer as peer

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import ROOT, Daemon, run_assay  # noqa: E402


@dataclass
class Workload:
    test: dict
    peer: Callable[[], None]
    cases: int = 1
    # In the tensors of one case; given for the large workloads.
    tensor_bytes: int = 0


def gather(cases, shape, indices):
    inputs = {"x": {"shape": shape}, "index": {"shape": [indices], "integers": [0, shape[0]]}}
    test = {"op": "gather", "inputs": inputs}
    return Workload(test, lambda: peer.gather(cases, shape, indices), cases)


def uniform(cases, count):
    test = {
        "op": "uniform",
        "dtypes": "bfloat16",
        "attrs": {"shape": [count], "min": -5, "max": 10},
    }
    return Workload(test, lambda: peer.uniform(cases, count), cases)


def softmax(*shape):
    test = {"op": "softmax", "inputs": {"x": {"shape": shape}}}
    return Workload(test, lambda: peer.softmax(shape), tensor_bytes=8 * shape[0] * shape[1])


def add(count):
    test = {"op": "add", "inputs": {"x": {"shape": [count]}, "y": {"shape": [count]}}}
    return Workload(test, lambda: peer.add(count), tensor_bytes=12 * count)


WORKLOADS = {
    "gather-small": gather(5000, [10, 20], 3),
    "gather": gather(200, [1000, 128], 100),
    "uniform": uniform(20, 784_000),
    "softmax-tenth": softmax(410, 4096),
    "softmax": softmax(4096, 4096),
    "add-tenth": add(2**26 // 10),
    "add": add(2**26),
}
# On a GPU host the kernel takes no time, so these leave it out on both sides.
JUDGED = {
    "matmul": {"a": [2048, 2048], "b": [2048, 2048]},
    "attention": dict.fromkeys("qkv", [1, 8, 2048, 128]),
    "layer_norm": {"x": [4096, 8192], "weight": [8192], "bias": [8192]},
    "gelu": {"x": [2**25]},
}
TINY = {"op": "relu", "inputs": {"x": [1, -2]}}


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def in_turn(rounds, *actions):
    """The median time of each action, after one round to warm up."""
    times = [[seconds(action) for action in actions] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def command(folder, tests, *flags, server=None, passed=1, failed=0):
    suite = Path(tempfile.mkdtemp(dir=folder)) / "bench.json"
    named = [{"name": f"t{i}", **test} for i, test in enumerate(tests)]
    suite.write_text(json.dumps({"defaults": {"devices": "cpu", "modes": "eager"}, "tests": named}))

    def run():
        outcome = run_assay("run", suite, "--seed", "random", *flags, server=server)
        summary = f"\n{passed} passed, {failed} failed, 0 skipped\n"
        assert outcome.stdout.endswith(summary), outcome.stdout + outcome.stderr

    return run


def proportional_bytes(pid):
    """Of a process and all below it."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    own = sum(int(line.split()[1]) * 1024 for line in rollup.splitlines() if line[:4] == "Pss:")
    return own + sum(map(proportional_bytes, " ".join(lists).split()))


def peak_bytes(pid, action):
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(action)
        while not running.done():
            peak = max(peak, proportional_bytes(pid))
            time.sleep(0.02)
        running.result()
    return peak


def show(name, ours, theirs, note=""):
    print(
        f"{name:14}{ours * 1e3:11.3f}{theirs * 1e3:11.3f}{theirs / ours:8.1f}x  {note}", flush=True
    )


def measure(name, workload, rounds):
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
        flags = ("--repeat", workload.cases)
        run = command(folder, [workload.test], *flags, server=daemon.address, passed=workload.cases)
        if not workload.tensor_bytes:
            ours, theirs = in_turn(rounds, run, workload.peer)
            return show(name, ours / workload.cases, theirs / workload.cases)
        source, target = (np.ones(workload.tensor_bytes, np.uint8) for _ in range(2))
        tiny = command(folder, [TINY], server=daemon.address)
        ours, theirs, least, copy = in_turn(
            rounds, run, workload.peer, tiny, lambda: np.copyto(target, source)
        )
        peak = peak_bytes(daemon.process.pid, run)
        beyond = f"{(ours - least) * 1e3:.0f} beyond a tiny case's {least * 1e3:.0f}"
        show(name, ours, theirs, f"{beyond}; one copy {copy * 1e3:.1f}; peak {peak / 1e6:.0f} MB")


def measure_judging(op, rounds):
    shapes = JUDGED[op]
    flags = ["--op", op, "--device", "cpu", "--mode", "eager", "--layouts", "contiguous"]
    flags += [f"--shape={shape}" for shape in shapes.values()]
    flags += ["--attr", "causal=true"] if op == "attention" else []
    times = []
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
        for _ in range(rounds + 1):
            run = run_assay("run", *flags, "--seed", "random", server=daemon.address, report=True)
            [timings] = [result["timings"] for result in run.with_verdict("passed")]
            ours = timings["stage_seconds"] + timings["judge_seconds"]
            theirs = peer.judging_seconds(peer.OPERATORS[op], shapes.values())
            times.append((ours, theirs, timings["kernel_seconds"]))
    ours, theirs, kernel = map(statistics.median, zip(*times[1:], strict=True))
    show(op, ours, theirs, f"without the built-in kernel's {kernel * 1e3:.0f}")


def import_torch():
    subprocess.run([sys.executable, "-c", "import torch"], check=True)


def measure_cold_start(rounds):
    with tempfile.TemporaryDirectory() as folder:
        show("cold-start", *in_turn(rounds, command(folder, [TINY]), import_torch))


def measure_crash(rounds):
    """One worker alternates between a crashing case, with its second run, and a passing one."""
    pairs = 20
    source = str(ROOT / "tests" / "e2e" / "kernels" / "doubling.c")
    own = {"inputs": {"x": [1]}, "outputs": {"out": {}}, "expect": {"outputs": {"out": [2]}}}
    tests = [{"kernel": {"source": source, "entry": entry}, **own} for entry in ("aborts", "right")]
    with tempfile.TemporaryDirectory() as folder, Daemon(folder, "--workers", 1) as daemon:
        run = command(folder, tests * pairs, server=daemon.address, passed=pairs, failed=pairs)
        ours, theirs = in_turn(rounds, run, import_torch)
        show("crash", ours / pairs, theirs)


def python_daemon(folder, *flags):
    return Daemon(folder, "--python", f"torch={sys.executable}", *flags)


def measure_python_sweep(rounds):
    """The small cases of the softmax sweep, with PyTorch's own as the kernel."""
    flags = ["--op", "softmax", "--kernel", ROOT / "tests/torch/torch_ops.py", "--device", "cpu"]
    flags += ["--dtype", "float32,float64"]
    with tempfile.TemporaryDirectory() as folder, python_daemon(folder) as daemon:
        results = run_assay("run", *flags, server=daemon.address, report=True).results
        sizes = {r["variant"]: np.prod([*map(int, r["inputs"][0]["shape"])]) for r in results}
        small = [r for r in results if sizes[r["variant"]] <= 4096]
        for shape in {r["variant"].split(",")[0] for r in small}:
            flags += ["--filter", f"*/{shape},*"]
        cases = len(run_assay("run", *flags, "--list", server=daemon.address).stdout.split())
        ours, theirs = in_turn(
            rounds,
            lambda: run_assay("run", *flags, server=daemon.address),
            lambda: [peer.softmax((16, 64)) for _ in range(cases)],
        )
        show("python-sweep", ours / cases, theirs / cases, f"{cases} cases")


def measure_python_crash(rounds):
    """As `measure_crash`, with PyTorch kernels."""
    pairs = 10
    source = str(ROOT / "tests" / "e2e" / "kernels" / "python" / "conduct.py")
    own = {"inputs": {"x": [1]}, "outputs": {"out": {}}, "expect": {"outputs": {"out": [1]}}}
    tests = [{"kernel": f"{source}:{entry}", **own} for entry in ("segfaults", "right")]
    with tempfile.TemporaryDirectory() as folder, python_daemon(folder, "--workers", 1) as daemon:
        run = command(folder, tests * pairs, server=daemon.address, passed=pairs, failed=pairs)
        ours, theirs = in_turn(rounds, run, import_torch)
        show("python-crash", ours / pairs, theirs)


def measure_pytest(rounds):
    """Trivial tests in a file that imports PyTorch, against plain pytest with its caches warm."""
    for count in (2_000, 20_000):
        with tempfile.TemporaryDirectory() as folder, python_daemon(folder) as daemon:
            project = Path(folder) / "project"
            project.mkdir()
            tests = [f"def test_{i}():\n    assert {i} >= 0\n" for i in range(count)]
            (project / "test_many.py").write_text("\n".join(["import torch\n", *tests]))

            def through_assay(project=project, count=count, server=daemon.address):
                outcome = run_assay(
                    "run", "--pytest", "--device", "cpu", server=server, cwd=project
                )
                assert outcome.stdout.endswith(f"\n{count} passed, 0 failed, 0 skipped\n"), outcome

            plain = [sys.executable, "-m", "pytest", "-q"]
            directly = partial(subprocess.run, plain, cwd=project, capture_output=True, check=True)
            show(f"pytest-{count}", *in_turn(rounds, through_assay, directly), "for all tests")


def main():
    others = {op: partial(measure_judging, op) for op in JUDGED}
    others |= {"cold-start": measure_cold_start, "crash": measure_crash}
    others |= {"python-sweep": measure_python_sweep, "python-crash": measure_python_crash}
    others |= {"pytest": measure_pytest}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join([*WORKLOADS, *others]))
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    if unknown := set(args.names) - {*WORKLOADS, *others}:
        parser.error(f"no such workload: {', '.join(unknown)}")
    print(f"PyTorch {peer.torch.__version__}; medians of {args.rounds}, in ms for each case")
    print(f"{'':14}{'assay':>11}{'peer':>11}{'ratio':>9}")
    for name in args.names or [*WORKLOADS, *others]:
        if name in others:
            others[name](args.rounds)
        else:
            measure(name, WORKLOADS[name], args.rounds)


if __name__ == "__main__":
    main()
