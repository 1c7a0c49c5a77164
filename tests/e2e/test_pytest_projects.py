"""Which files travel to pytest, and what its own settings and arguments do."""

import json
import random
import subprocess
from pathlib import Path

import numpy
import pytest
from harness import FRAMEWORKS, run_assay
from pytest_runs import assert_all_passed, verdicts

LISTS_FILES = """
    import json, os
    def test_lists(pytestconfig):
        root = pytestconfig.rootpath
        found = [os.path.relpath(f"{at}/{name}", root)
                 for at, _, names in os.walk(root) for name in names]
        print(json.dumps([name for name in found if "__pycache__" not in name]))
    """


def files_on_host(outcome):
    [case] = outcome.results
    return set(json.loads(case["output"]))


@pytest.mark.parametrize("seed", range(6))
def test_what_git_ignores_stays_behind(project, seed):
    chance = random.Random(seed)
    names = ["a", "b.log", "c d", "#e", "!f", "build"]
    globs = [*names, "*.log", "*", "?", "[a-c]*", "**", r"\#e", r"\!f", "c\\ d  "]
    folders = [Path(), *map(Path, ["src", "src/a_", "build_", "src/a_/deep"])]
    globs += ["src", "a_", "deep"]
    for folder in folders:
        for name in names:
            project.write(folder / name, "x")
        lines = [
            chance.choice(["", "", "!", "/", "!/"])
            + "/".join(chance.choices(globs, k=chance.choice([1, 1, 2, 3])))
            + chance.choice(["", "", "/"])
            for _ in range(5)
        ]
        start, end = chance.choice([("", "\n"), ("\ufeff", "\r\n")])
        (project.folder / folder / ".gitignore").write_bytes((start + end.join(lines)).encode())
    project.write("test_it.py", LISTS_FILES)
    git = {"cwd": project.folder, "check": True, "capture_output": True, "text": True}
    subprocess.run(["git", "init"], **git)
    listed = subprocess.run(["git", "ls-files", "-zo", "--exclude-standard"], **git).stdout
    assert files_on_host(project.run("test_it.py")) == {*listed.split("\0"), "test_it.py"} - {""}


def test_the_project_is_found_from_a_folder_inside_or_outside(project, tmp_path_factory):
    project.write("pyproject.toml", "[tool.pytest.ini_options]")
    project.write(".gitignore", "*.so")
    project.write("tests/unit/test_it.py", LISTS_FILES)
    for name in ("lib/fast.so", "venv/pyvenv.cfg", "venv/huge", ".git/config", ".settings"):
        project.write(name, "")
    wanted = {"pyproject.toml", ".gitignore", ".settings", "tests/unit/test_it.py"}
    inside = project.run("unit/test_it.py::test_lists", cwd=project.folder / "tests")
    outside = project.run(project.folder / "tests", cwd=tmp_path_factory.mktemp("elsewhere"))
    for outcome in (inside, outside):
        assert files_on_host(outcome) == wanted
        assert list(outcome.cases) == ["tests/unit/test_it.py::test_lists"]
    assert files_on_host(project.run("--data", "lib")) == wanted | {"lib/fast.so"}


def test_a_home_folder_does_not_travel(project):
    for name in (".git/config", ".ssh/key", "notes.txt", "helper.py", "work/other.py"):
        project.write(name, "")
    project.write("test_it.py", LISTS_FILES)
    outcome = project.run("test_it.py", env={"HOME": str(project.folder)})
    assert files_on_host(outcome) == {"helper.py", "test_it.py"}


def test_an_installed_packages_tests_are_the_hosts_own(project):
    outcome = project.run(Path(numpy.__file__).parent / "fft" / "tests" / "test_helper.py")
    assert outcome.status == 0 and len(outcome.results) > 5


def test_tests_may_read_write_and_run_their_files_without_changing_the_upload(project):
    project.write("tool.sh", "#!/bin/sh\necho $GREETING")
    (project.folder / "tool.sh").chmod(0o755)
    (project.folder / "weights.bin").write_bytes(b"w" * (5 << 20))
    project.write("data.txt", "old")
    project.write("src/mine.py", "")
    text = """
        import pathlib, subprocess, mine
        def test_it():
            assert subprocess.check_output("./tool.sh") == b"a b\\n"
            assert len(pathlib.Path("weights.bin").read_bytes()) == 5 << 20
            data = pathlib.Path(__file__).resolve().with_name("data.txt")
            assert data.read_text() == "old"
            data.write_text("new")
        """
    for _ in range(2):
        assert_all_passed(project.one_file(text, "--env=GREETING=a b", "--env=PYTHONPATH=src"), 1)


def test_a_jobs_files_leave_the_sandbox_with_it(project):
    text = """
        import glob
        def test_it(tmp_path): print(tmp_path, *glob.glob("/tmp/assay-*"))
        """
    used = [project.one_file(text).results[0]["output"].split() for _ in range(3)]
    assert used[0][0].startswith(tuple(used[0][1:]))
    assert not any(used[0][0].startswith(folder + "/") for folder in used[2][1:])


@pytest.mark.parametrize("python", ["plain", "full"])
def test_settings_markers_and_arguments_keep_their_meaning(project, python):
    project.write(
        "pytest.ini",
        """
        [pytest]
        testpaths = checks
        python_files = check_*.py
        markers = slow
        filterwarnings = error
        addopts = --strict-markers --doctest-modules
        """,
    )
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--size')")
    project.write("test_elsewhere.py", "def test_never(): pass")
    project.write(
        "checks/check_it.py",
        '''
        """>>> 1 + 1
        3
        """
        import warnings, pytest
        @pytest.mark.slow
        def test_slow(): pass
        def test_unwanted(): pass
        def test_option(pytestconfig): assert pytestconfig.getoption("size") == "3"
        def test_warns(): warnings.warn("careful")
        ''',
    )
    outcome = project.run(args=["-m", "not slow", "-k", "not unwanted", "--size=3"], python=python)
    assert {name.split("::")[1]: word for name, word in verdicts(outcome).items()} == {
        "check_it": "assertion",
        "test_option": "passed",
        "test_warns": "assertion",
    }


def test_xdist_stands_back_and_maxfail_counts(project):
    text = """
        import pytest
        @pytest.mark.parametrize("i", range(6))
        def test_it(i, worker_id): assert worker_id == "master" and i % 2 == 0
        """
    outcome = project.one_file(text, args=["-n", "2", "--maxfail=2"])
    assert [verdicts(outcome)[f"test_it[{i}]"] for i in range(6)] == [
        *["passed", "assertion"] * 2,
        *["skipped"] * 2,
    ]
    assert "-n is ignored" in outcome.notes
    assert project.run("--fail-fast").report["counts"]["skipped"] == "4"
    assert project.run(args=["--setup-only"]).status == 5


def test_order_isolation_and_odd_names(project):
    text = """
        import os, pytest
        @pytest.mark.parametrize("name", [*"abcdefgh", "*?[]", "\\n", "x" * 5000, "x" * 5001])
        def test_it(name): print(os.getpid())
        """
    in_order = project.one_file(text)
    assert_all_passed(in_order, 12)
    assert len({case["output"] for case in in_order.results}) == 1
    assert len({case["output"] for case in project.run("--isolate").results}) == 12
    names = [case["name"] for case in in_order.results]
    shuffled = [[case["name"] for case in project.run("--shuffle").results] for _ in range(2)]
    assert shuffled[0] == shuffled[1] != names and sorted(shuffled[0]) == sorted(names)
    assert project.run("--list").stdout.splitlines() == names


@pytest.mark.parametrize(
    ("conftest", "flags", "args", "complaint"),
    [
        ("", ["absent.py"], [], "absent.py: there is no such file"),
        ("", ["test_it.py::test_absent"], [], "not found: test_it.py::test_absent"),
        ("", [], ["--no-such-flag"], "unrecognized arguments: --no-such-flag"),
        ("", [], ["--collect-only"], "assay run --list"),
        ("", ["--leaks=hide"], [], "not warn, fail or keep"),
        ("import absent", [], [], "No module named 'absent'"),
        ("import os; os.abort()", [], [], "SIGABRT (Aborted), at conftest.py:1"),
    ],
)
def test_what_keeps_pytest_from_starting_is_said(project, conftest, flags, args, complaint):
    project.write("conftest.py", conftest)
    outcome = project.one_file("def test_it(): pass", *flags, args=args)
    assert outcome.status == 2 and complaint in outcome.stderr, outcome.stderr


def test_an_environment_without_pytest_is_named(project, tmp_path_factory):
    bare = tmp_path_factory.mktemp("bare")
    subprocess.run([FRAMEWORKS, "-m", "venv", "--without-pip", bare], check=True)
    outcome = project.one_file("def test_it(): pass", python=bare, server=None)
    assert outcome.status == 2 and "has no pytest" in outcome.stderr


def test_a_bare_file_with_a_private_daemon_runs_the_sessions_last_hooks(project):
    ended = project.folder / "ended"
    project.write("conftest.py", f"def pytest_unconfigure(): open('{ended}', 'a').write('x')")
    project.write("test_it.py", "def test_a(): pass\ndef test_b(): assert False")
    flags = ["--device", "cpu", "--python", FRAMEWORKS, "--", "-k", "test_a"]
    outcome = run_assay("run", "test_it.py", *flags, cwd=project.folder)
    assert outcome.stdout.endswith("1 passed, 0 failed, 0 skipped\n"), outcome.stderr
    assert ended.read_text() == "x"


def test_in_a_suite(project):
    project.write(".gitignore", "*.bin")
    project.write("golden.bin", "1")
    project.write(
        "tests/test_it.py",
        """
        import os
        def test_a(): assert open("golden.bin").read() == os.environ["WANTED"]
        def test_b(): assert False
        """,
    )
    keys = {"paths": "tests", "args": ["-k", "test_a"], "env": {"WANTED": 1}, "files": "golden.bin"}
    known = {"pytest": "tests/test_it.py::test_b", "xfail": {"reason": "known"}}
    outcome = project.suite({"pytest": keys}, known)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert {case["name"] for case in outcome.results} == {
        "suite/t0/tests/test_it.py::test_a",
        "suite/t1/tests/test_it.py::test_b",
    }
    assert "does not apply to a 'pytest' test" in project.suite(known | {"op": "add"}).stderr
