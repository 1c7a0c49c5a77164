"""Measures small cases a second, and the time from a CUDA fault to the next verdict."""

import statistics
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).parent
SMALL_CASES = 5000


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run(["assay", "run", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def fault_test(name):
    return seconds(HERE / "faults.yaml", "--filter", f"faults/{name}/*/eager")


def after_a_fault():
    """The twin shares the fault's library, so it must wait for a new runner."""
    fault_test("illegal_address")
    return fault_test("illegal_address_twin")


if __name__ == "__main__":
    small = HERE / "small_cases.yaml"
    seconds(small)
    rate = SMALL_CASES / seconds(small, "--repeat", str(SMALL_CASES))
    print(f"Small gather cases a second: {rate:,.0f}", flush=True)
    recovery = statistics.median(after_a_fault() for _ in range(3))
    print(f"From a CUDA fault to the next verdict: {recovery * 1e3:,.0f} ms")
