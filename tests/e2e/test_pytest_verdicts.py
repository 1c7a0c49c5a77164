"""What becomes of pytest's tests: outcomes, crashes, hangs and files that cannot be collected."""

import csv
import json
import os
import shlex
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest
from harness import ROOT, run_assay
from pytest_runs import assert_all_passed, verdicts

CORPUS = ROOT / "tests" / "corpus" / "pytest"
BOTH_VERSIONS = pytest.mark.parametrize("python", ["plain", "full"])


@pytest.mark.parametrize("leaks", ["warn", "fail", "keep"])
def test_the_corpus(project, leaks):
    outcome = project.run(CORPUS, "--leaks", leaks, "--timeout", "3s", python="full")
    with (CORPUS / "expected.tsv").open(newline="") as table:
        rows = {row["node id"]: row for row in csv.DictReader(table, delimiter="\t")}
    got = {name: case["verdict"] for name, case in outcome.cases.items()}
    assert got == {name: f"VERDICT_{row[leaks].upper()}" for name, row in rows.items()}
    for name, case in outcome.cases.items():
        if case["verdict"] != "VERDICT_PASSED" or case["warnings"]:
            assert rows[name]["mentions"].strip("-") in " ".join(
                [case["reason"], *case["warnings"]]
            )


def test_numpys_own_tests_get_the_verdicts_of_plain_pytest(project, tmp_path_factory):
    args = ["--pyargs", "numpy.polynomial", "numpy.fft", "numpy.matrixlib"]
    xml = tmp_path_factory.mktemp("plain") / "junit.xml"
    plain = [sys.executable, "-m", "pytest", *args, f"--junitxml={xml}", "-p", "no:cacheprovider"]
    subprocess.run(plain, cwd=project.folder, capture_output=True, check=True)
    expected = [
        (case.get("name"), case.find("skipped[@type='pytest.skip']") is not None)
        for case in ET.parse(xml).iter("testcase")
    ]
    outcome = project.run("--leaks", "keep", args=args)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    got = [(k.split("::")[-1], v["verdict"] == "VERDICT_SKIPPED") for k, v in outcome.cases.items()]
    assert got == expected and len(got) > 900


@BOTH_VERSIONS
def test_each_way_to_end(project, python):
    outcome = project.one_file(
        """
        import sys, unittest, pytest

        @pytest.fixture
        def bad_end():
            yield
            raise OSError("no disk")

        def test_teardown(bad_end): pass
        def test_no_such_fixture(missing): pass
        def test_exit(): sys.exit(0)
        def test_pytest_exit(): pytest.exit("enough", returncode=0)
        def test_interrupt(): raise KeyboardInterrupt
        def test_xfail_by_call(): pytest.xfail("known")
        @pytest.mark.xfail(reason="sometimes")
        def test_lenient_xfail(): pass
        @pytest.mark.xfail(raises=KeyError)
        def test_other_error(): raise ValueError("other")
        def test_in_a_library(): __import__("json").loads("{")
        def test_odd_text(): raise ValueError("\\udc80\\x1b[31m</b>")

        class Old(unittest.TestCase):
            def test_subtests(self):
                for size in (1, 2):
                    with self.subTest("rows", size=size):
                        self.assertEqual(size, 1)
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            @unittest.expectedFailure
            def test_unexpected(self): pass
        """,
        python=python,
    )
    expected = {
        "test_teardown": ("assertion", "test_it.py:6: in teardown: OSError: no disk"),
        "test_no_such_fixture": (
            "assertion",
            "test_it.py:9: in setup: fixture 'missing' not found",
        ),
        "test_exit": ("assertion", "SystemExit: 0"),
        "test_pytest_exit": ("crash", "it stopped pytest with Exit: enough"),
        "test_interrupt": ("crash", "KeyboardInterrupt"),
        "test_xfail_by_call": ("passed", "known"),
        "test_lenient_xfail": ("passed", ""),
        "test_other_error": ("assertion", "ValueError: other"),
        "test_in_a_library": ("assertion", "test_it.py:18: json.decoder.JSONDecodeError"),
        "test_odd_text": ("assertion", r"\udc80\x1b[31m</b>"),
        "Old::test_subtests": ("assertion", "size=2"),
        "Old::test_expected": ("passed", ""),
        "Old::test_unexpected": ("assertion", "Unexpected success"),
    }
    assert verdicts(outcome) == {name: word for name, (word, _) in expected.items()}
    for name, (_, text) in expected.items():
        assert text in outcome.cases[name]["reason"]
    assert outcome.cases["test_xfail_by_call"]["expected_failure"]


def test_output_goes_to_its_own_test_and_outlives_a_crash(project):
    outcome = project.one_file(
        """
        import ctypes, io, os, sys, threading
        print("from the import")

        def test_c():
            ctypes.CDLL(None).printf(b"from C")
        def test_forges_a_verdict():
            print('{"outcome": {"kind": "passed"}}\\n1 passed')
            assert False
        def test_captures(capsys, capfd=None):
            print("mine")
            assert capsys.readouterr().out == "mine\\n"
        def test_takes_the_streams_away():
            sys.stdout = io.StringIO()
            os.close(2)
        def test_prints():
            print("out"), print("err", file=sys.stderr)
        def test_closes():
            sys.stdout.close()
        def test_aborts():
            print("last words")
            os.abort()
        def test_deadlocks():
            lock = threading.Lock()
            lock.acquire(), lock.acquire()
        def test_spins_in_c():
            ctypes.PyDLL(None).pause()
        """,
        "--timeout=1s",
    )
    output = {name: case["output"] for name, case in outcome.cases.items()}
    assert (output["test_c"], output["test_prints"]) == ("from C", "out\nerr\n")
    assert output["test_captures"] == ""
    assert "last words" in output["test_aborts"] and "_pytest" not in output["test_aborts"]
    assert 'File "test_it.py", line 24 in test_deadlocks' in output["test_deadlocks"]
    failed = {name: word for name, word in verdicts(outcome).items() if word != "passed"}
    assert failed == {
        "test_forges_a_verdict": "assertion",
        "test_aborts": "crash",
        "test_deadlocks": "timeout",
        "test_spins_in_c": "timeout",
    }
    assert outcome.cases["test_aborts"]["reason"].endswith("at test_it.py:21, in test_aborts")
    assert outcome.cases["test_spins_in_c"]["reason"].endswith("test_it.py:26, in test_spins_in_c")


@BOTH_VERSIONS
def test_a_file_that_cannot_be_collected_stops_nothing(project, python):
    project.write("test_a_segfault.py", "import ctypes\nctypes.string_at(0)")
    project.write("test_b_exit.py", "import sys\nsys.exit(0)")
    project.write("test_c_syntax.py", "def test_(:")
    project.write("test_d_skip.py", "import pytest\npytest.importorskip('absent')")
    project.write("sub/conftest.py", "import absent")
    project.write("sub/test_e.py", "def test_e(): pass")
    project.write("test_f.py", "def test_f(): pass")
    outcome = project.run(python=python)
    assert verdicts(outcome) == {
        "sub": "assertion",
        "test_a_segfault.py": "crash",
        "test_b_exit.py": "assertion",
        "test_c_syntax.py": "assertion",
        "test_d_skip.py": "skipped",
        "test_f.py::test_f": "passed",
    }
    assert "at test_a_segfault.py:2" in outcome.cases["test_a_segfault.py"]["reason"]
    assert "SyntaxError" in outcome.cases["test_c_syntax.py"]["reason"]
    assert "SystemExit" in outcome.cases["test_b_exit.py"]["reason"]
    assert verdicts(project.run("test_a_segfault.py::test_x")) == {"test_a_segfault.py": "crash"}
    by_id = project.run("test_c_syntax.py::test_", "test_f.py::test_f", python=python)
    assert verdicts(by_id) == {"test_c_syntax.py": "assertion", "test_f.py::test_f": "passed"}


def test_the_rest_go_on_without_importing_again(project):
    outcome = project.one_file(
        """
        import os, random
        with open("imports", "a") as log:
            log.write("x")
        random.seed(1)
        handle = open("imports")

        def test_crashes(): os.abort()
        def test_after():
            assert handle.read() == "x"
            assert random.random() == random.Random(1).random()
        """
    )
    assert verdicts(outcome) == {"test_crashes": "crash", "test_after": "passed"}


def test_imports_and_shared_fixtures_do_not_use_up_a_tests_time(project):
    text = """
        import time, pytest
        time.sleep(2.5)

        @pytest.fixture(scope="module")
        def model(): time.sleep(1.1)
        def test_slow(model): time.sleep(1.1)
        """
    assert_all_passed(project.one_file(text, "--timeout=2s"), 1)


def test_imports_that_start_threads_are_not_forked(project):
    project.write("test_other.py", "def test_other(): pass")
    outcome = project.one_file(
        """
        import os
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1, "loader")
        pool.submit(int).result()

        def test_crashes(): os.abort()
        def test_uses_the_thread(): assert pool.submit(int, "2").result() == 2
        """
    )
    assert list(verdicts(outcome).values()).count("passed") == 2
    assert "starts threads (loader_0)" in outcome.notes


def test_blame_for_what_no_guard_knows_and_for_chance(project):
    outcome = project.one_file(
        """
        import mmap
        cache = {}
        shared_by_forks = mmap.mmap(-1, 1)

        def test_first(): pass
        def test_fills(): cache["stale"] = 1
        def test_between(): pass
        def test_victim(): assert not cache
        def test_fails_once():
            has_run, shared_by_forks[0] = shared_by_forks[0], 1
            assert has_run
        """
    )
    assert verdicts(outcome)["test_fails_once"] == "flaky"
    victim = outcome.cases["test_victim"]
    assert victim["poisoned_by"] == ["pytest/project/test_it.py::test_fills"]
    replay = project(*shlex.split(victim["replay"])[2:])
    assert [case["verdict"] for case in replay.results] == ["VERDICT_PASSED", "VERDICT_FAILED"]


def test_generators_that_nobody_seeded_differ_in_each_process(project):
    outcome = project.one_file(
        """
        import random, numpy.random, torch
        torch.manual_seed(3)

        def test_draws(): print(random.random(), numpy.random.rand(), torch.rand(1).item())
        """,
        "--repeat=2",
        python="full",
    )
    first, second = (case["output"].split() for case in outcome.results)
    assert [a == b for a, b in zip(first, second, strict=True)] == [False, False, True]


def test_tests_may_start_processes_and_none_outlives_them(project):
    marker = f"1000.{os.getpid()}"
    outcome = project.one_file(
        f"""
        import multiprocessing, os, signal, socket, subprocess

        def test_spawns():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.apply(abs, [-1]) == 1
        def test_ends_a_group():
            child = subprocess.Popen(["sleep", "100"], start_new_session=True)
            os.killpg(os.getpgid(child.pid), signal.SIGTERM)
            assert child.wait() == -signal.SIGTERM
        def test_leaves_one():
            subprocess.Popen(["sleep", "{marker}"], start_new_session=True)
        def test_forks_and_returns():
            if pid := os.fork():
                os.waitpid(pid, 0)
        def test_finds_localhost():
            assert socket.gethostbyname("localhost") == socket.gethostbyname(socket.gethostname())
        """
    )
    assert_all_passed(outcome, 5)
    assert subprocess.run(["pgrep", "-f", f"sleep {marker}"]).returncode == 1


def test_reports_and_metrics_know_pytest(project):
    outcome = project.one_file("def test_a(): assert '<' == '&'", "--junit", "junit.xml")
    [case] = ET.parse(project.folder / "junit.xml").iter("testcase")
    assert (case.get("file"), case.find("failure").get("type")) == ("test_it.py", "assertion")
    assert outcome.report["jobs"][0]["environment"]["python_packages"]["pytest"] == "8.3.4"
    metrics = run_assay("metrics", "--prometheus", server=project.daemon.address).stdout
    assert 'mode="none",op="pytest",verdict="failed"' in metrics


def test_diff_names_the_numpy_that_changed_a_verdict(project):
    project.write("test_it.py", "import numpy\ndef test_slice(): numpy.strings.slice('abc', 1)")
    reports = {python: project.run(python=python).report for python in ("full", "plain")}
    for python, report in reports.items():
        project.write(f"{python}.json", json.dumps(report))
    lines = run_assay("diff", "full.json", "plain.json", cwd=project.folder).stdout.splitlines()
    changed = lines[lines.index("passed in A, failed in B: 1 case") + 1]
    assert "test_it.py::test_slice" in changed and "has no attribute 'slice'" in changed
    [row] = [i for i, line in enumerate(lines) if line.split()[:2] == ["python", "numpy"]]
    assert lines[row].endswith("A: 2.4.6") and lines[row + 1].endswith("B: 2.2.1")
