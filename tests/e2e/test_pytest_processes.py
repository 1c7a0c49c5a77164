"""Splitting pytest's tests over processes, and running one again, must not change a verdict."""

import textwrap

from pytest_runs import assert_all_passed, verdicts

# Enough tests for a file to get a process of its own.
MANY = "\nimport pytest\n@pytest.mark.parametrize('i', range(200))\ndef test_many(i): pass\n"


def test_processes_that_run_at_once_do_not_share_files(project):
    for name in "ab":
        text = f"""
            import pathlib, time
            def test_saves():
                model = pathlib.Path(__file__).with_name("model.pt")
                for _ in range(60):
                    model.write_text({name!r})
                    time.sleep(0.05)
                    assert model.read_text() == {name!r}
            """
        project.write(f"test_{name}.py", textwrap.dedent(text) + MANY)
    assert_all_passed(project.run(), 402)


def test_a_second_run_does_not_see_the_files_of_the_first(project):
    project.write("golden.txt", "right")
    project.write("conftest.py", "open('built.txt', 'w').write('right')")
    outcome = project.one_file(
        """
        import os, pathlib
        golden, built = pathlib.Path("golden.txt"), pathlib.Path("built.txt")
        lines = open("golden.txt", "rb", buffering=0)

        def test_writes_its_own_baseline():
            if not os.path.exists("out/baseline"):
                os.makedirs("out/baseline")
                assert False
        def test_reads_on(): lines.read()
        def test_finds_nothing_left(): assert lines.read() == b"right"
        def test_spoils(): golden.write_text("wrong")
        def test_spoiled(): assert golden.read_text() == "right"
        def test_removes(): built.unlink()
        def test_removed(): assert built.read_text() == "right"
        """
    )
    assert verdicts(outcome)["test_writes_its_own_baseline"] == "assertion"
    for victim, source in [
        ("test_finds_nothing_left", "test_reads_on"),
        ("test_spoiled", "test_spoils"),
        ("test_removed", "test_removes"),
    ]:
        assert [n.split("::")[1] for n in outcome.cases[victim]["poisoned_by"]] == [source]


def test_processes_that_collect_for_themselves_agree_on_a_set(project):
    outcome = project.one_file(
        """
        import threading, time, pytest
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()

        @pytest.mark.parametrize("pair", list(enumerate(set("abcdefgh"))), ids=str)
        def test_it(pair): pass
        """
    )
    assert_all_passed(outcome, 8)


def test_a_dependency_on_another_file_keeps_the_tests_in_one_process(project):
    # As pytest-dependency does.
    project.write("pytest.ini", "[pytest]\nmarkers = dependency")
    project.write("shared.py", "passed = []")
    project.write("test_a.py", "import shared\ndef test_a(): shared.passed.append(1)" + MANY)
    later = """
        import pytest, shared
        @pytest.mark.dependency(depends=["test_a.py::test_a"], scope="session")
        def test_b():
            if not shared.passed: pytest.skip("it depends on test_a")
            assert False
        """
    project.write("test_b.py", textwrap.dedent(later) + MANY)
    assert verdicts(project.run())["test_b.py::test_b"] == "assertion"


def test_starting_over_hides_the_first_run_of_conftest(project):
    project.write(
        "conftest.py",
        """
        import fcntl, os, subprocess
        os.mkdir("scratch")
        lock = open("lock", "w")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        server = subprocess.Popen(["sleep", "60"], stdin=lock)
        os.environ["BEFORE_TORCH"] = "1"
        """,
    )
    project.write("lock", "")
    assert_all_passed(project.one_file("import torch\ndef test_it(): pass", python="full"), 1)


def test_a_shared_teardown_has_its_own_time(project):
    text = """
        import time, pytest
        @pytest.fixture(scope="module")
        def slow():
            yield
            time.sleep(2)
        def test_it(slow): time.sleep(2)
        """
    assert_all_passed(project.one_file(text, "--timeout", "3.9s"), 1)
