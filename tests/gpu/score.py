"""Runs assay on each kernel of a corpus. A fault must fail, and a correct kernel must pass.

usage: score.py CORPUS [FLAG-OF-ASSAY...]
"""

import csv
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def is_judged_rightly(corpus, row, flags):
    command = ["assay", "run", "--op", row["op"], "--kernel", corpus / row["file"], "--fail-fast"]
    if row["define"] != "-":
        command += ["-D", row["define"]]
    if row["flags"] != "-":
        command += row["flags"].split()
    done = subprocess.run([*command, *flags], capture_output=True, text=True)
    right = done.returncode == {"pass": 0, "fail": 1}[row["expect"]]
    title = f"{row['file']} {row['define']} {row['flags']}"
    print(f"{'ok   ' if right else 'WRONG'} {title}: should {row['expect']}", flush=True)
    if not right:
        print(f"{row['note']}\n{done.stdout[-3000:]}{done.stderr[-3000:]}", flush=True)
    return right


def main(corpus, *flags):
    with Path(corpus, "manifest.tsv").open(newline="") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    # Most of the time goes to nvcc.
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8)) as pool:
        rights = list(pool.map(lambda row: is_judged_rightly(Path(corpus), row, flags), rows))
    faults, correct = (
        [right for row, right in zip(rows, rights, strict=True) if row["expect"] == kind]
        for kind in ("fail", "pass")
    )
    print(f"caught {sum(faults)} of {len(faults)}; passed {sum(correct)} of {len(correct)}")
    return int(not all(rights))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
