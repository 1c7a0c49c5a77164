"""Every faulty kernel of tests/corpus must fail its own check and every correct one pass."""

import csv
import platform

import pytest
from harness import ROOT, Daemon

CORPUS = ROOT / "tests" / "corpus"
with (CORPUS / "manifest.tsv").open(newline="") as manifest:
    ROWS = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
if platform.machine() != "x86_64":
    ROWS = [row for row in ROWS if "x86 only" not in row["note"]]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """With one worker, the same case always fails first."""
    with Daemon(tmp_path_factory.mktemp("corpus"), "--workers", 1) as running:
        yield running


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['file']}:{row['define']}")
def test_verdict(assay, row):
    flags = ["--layouts", "all", "--timeout", "10s", "--fail-fast"]
    if row["define"] != "-":
        flags += ["-D", row["define"]]
    if row["expect"] == "pass":  # A naive kernel takes minutes on a whole sweep.
        flags += ["--shard", "1/17" if row["op"] in ("attention", "matmul") else "1/5"]
    if row["flags"] != "-":
        flags += row["flags"].split()
    outcome = assay("run", "--op", row["op"], "--kernel", CORPUS / row["file"], *flags, report=True)
    assert outcome.status == {"pass": 0, "fail": 1}[row["expect"]], outcome.stdout + outcome.stderr
    assert outcome.failed_checks == {row["check"]} - {"-"}
