"""What a job costs grows no faster than the job."""

import json
import os
import subprocess

import pytest
from api import Api, Code, refused, small_test, spec_of
from gtest_programs import compiled
from harness import ASSAY, ROOT, Daemon, client_environment, run_assay
from user_kernels import relu


@pytest.mark.parametrize("scatter", [0, 1])
def test_a_large_program_takes_no_more_processes_than_a_middling_one(assay, scatter):
    program = compiled("many", ROOT / "tests/e2e/programs/many.cc")
    processes = {}
    for tests in (2_000, 20_000):
        flags = ["--device", "cpu", "--env", f"TESTS={tests}", "--env", f"SCATTER={scatter}"]
        outcome = assay("run", "--gtest", program, *flags, report=True)
        assert outcome.status == 0 and len(outcome.with_verdict("passed")) == tests
        processes[tests] = sum("first" in result["output"] for result in outcome.results)
    assert 0 < processes[20_000] <= max(processes[2_000], os.cpu_count() + 16)


def test_shared_headers_are_sent_once(tmp_path):
    (tmp_path / "include").mkdir()
    names = [f"include/{'long_name_' * 10}{i}.h" for i in range(1000)]
    for i, name in enumerate(names):
        (tmp_path / name).write_text(f"enum {{ k{i} = {i} }};\n")
    head = "".join(f'#include "{name}"\n' for name in names)
    tests = []
    for i in range(60):
        (tmp_path / f"own{i % 2}.h").write_text(f"enum {{ kOwn = k999 + {i % 2} }};\n")
        (tmp_path / f"k{i % 2}.c").write_text(relu(head=f'{head}#include "own{i % 2}.h"\n'))
        test = {"name": f"t{i}", "op": "relu", "kernel": f"k{i % 2}.c", "modes": "eager"}
        tests.append(test | {"inputs": {"x": {"shape": [4]}}})
    (tmp_path / "suite.yaml").write_text(json.dumps({"tests": tests}))
    with Daemon(tmp_path, "--max-request-bytes=1MiB") as daemon:
        outcome = run_assay("run", "suite.yaml", server=daemon.address, cwd=tmp_path, report=True)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert len(outcome.with_verdict("passed")) == 60 and "2 kernels compiled" in outcome.stdout


def test_a_header_set_must_exist(daemon):
    api = Api(daemon.address)
    source = {"path": "k.c", "digest": api.upload(relu().encode())}
    code = {"device": "cpu", "sources": [source], "header_sets": [0]}
    with refused(Code.INVALID_ARGUMENT, "header_sets: the job has no set 0"):
        api.submit(spec_of(small_test(kernels=[code])))


def peak_bytes_of_diff(folder, output_bytes):
    for name, verdict in (("a.json", "VERDICT_PASSED"), ("b.json", "VERDICT_FAILED")):
        with (folder / name).open("w") as report:
            report.write('{"format_version": 1, "results": [{"name": "first"}')
            for i in range(5000):
                result = {"name": f"case{i}", "verdict": verdict, "output": "x" * output_bytes}
                report.write("," + json.dumps(result))
            report.write("]}")
    # A child of this process would inherit its peak.
    command = ["/usr/bin/time", "-f", "%M", ASSAY, "diff", "a.json", "b.json"]
    done = subprocess.run(
        command, cwd=folder, env=client_environment(), capture_output=True, text=True, check=True
    )
    assert "5000 of 5,001 verdicts changed" in done.stdout
    return 1024 * int(done.stderr)


def test_diff_does_not_hold_its_reports(tmp_path):
    """Each report grows by 50 MB."""
    assert peak_bytes_of_diff(tmp_path, 10_000) - peak_bytes_of_diff(tmp_path, 0) < 10_000_000


def test_a_file_past_the_limit_is_refused_before_it_is_read(assay, tmp_path):
    program = compiled("many", ROOT / "tests/e2e/programs/many.cc")
    with (tmp_path / "huge.bin").open("wb") as sparse:
        sparse.truncate(2**43)  # Hashing it would take hours.
    outcome = assay("run", "--gtest", program, "--data", "huge.bin", timeout=300)
    assert outcome.status == 2
    assert "huge.bin: a file of 8.0 TiB is past max_file_bytes," in outcome.stderr


def test_a_large_program_runs_no_test_that_its_own_filter_leaves_out(assay):
    program = compiled("many", ROOT / "tests/e2e/programs/many.cc")
    flags = ["--device", "cpu", "--env", "TESTS=3000", "--env", "ABORT_IN=1234"]
    outcome = assay("run", "--gtest", program, *flags, "--", "--gtest_filter=-*/1234")
    assert outcome.status == 0 and "2999 passed" in outcome.stdout
