"""Have assay judge PyTorch's own operators and gradients. It is no part of `./dev test`."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"


def judge(op, flags):
    """Prints the verdicts on one operator. Returns whether none failed."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [BUILD / "bin/assay", "run", "--op", op, "--json", report, "--device", "cpu"]
        command += ["--mode", "eager", "--layouts", "contiguous", *flags]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode not in (0, 1):
            sys.exit(f"{op}: assay exited with {run.returncode}\n{run.stdout}{run.stderr}")
        results = json.loads(report.read_text())["results"]
    print(f"{op:16} {run.stdout.splitlines()[-1]}", flush=True)
    failed = defaultdict(list)
    for result in results:
        if result["verdict"] in ("VERDICT_FAILED", "VERDICT_FLAKY"):
            failed[result["name"].split("/")[2]].append(result["variant"])
    for dtype, variants in failed.items():
        print(f"    {dtype}: {len(variants)} failed, such as {'  '.join(variants[:6])}", flush=True)
    return run.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `assay run`.")
    parser.add_argument("--ops", type=lambda text: text.split(","))
    parser.add_argument("--python", default=BUILD / "frameworks/bin/python")
    args, flags = parser.parse_known_args()
    listed = subprocess.check_output([BUILD / "bin/assay", "ops"], text=True)
    ops = args.ops or [line.split()[0] for line in listed.splitlines()]
    flags += ["--kernel", HERE / "torch_ops.py", "--python", args.python]
    return 0 if all([judge(op, flags) for op in ops]) else 1


if __name__ == "__main__":
    sys.exit(main())
