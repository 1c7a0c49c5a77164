"""pytest on a GPU, with a stand-in for the driver, and over several hosts."""

import contextlib
import subprocess
import sys
from collections import defaultdict

import pytest
from harness import ROOT, Daemon
from pytest_runs import PytestProject, assert_all_passed, verdicts
from standin import needs_standin, standin_host

PYTHON = ("--python", f"plain={sys.prefix}")
LAUNCHES = """
    import ctypes, os
    driver = ctypes.CDLL("./libcuda.so.1")
    {at_import}
    def test_before(): assert driver.launch(False) == 0
    def test_faulty(): assert driver.launch(True) == 0
    def test_after(): assert driver.launch(False) == 0
    """


@pytest.fixture(scope="module")
def gpu_host(tmp_path_factory):
    with standin_host(tmp_path_factory.mktemp("gpus"), *PYTHON, gpus=2) as host:
        yield host


@pytest.fixture
def on_gpu(gpu_host, tmp_path):
    source = ROOT / "tests/e2e/programs/driver.c"
    flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(["cc", source, *flags], check=True)
    return PytestProject(gpu_host.daemon, tmp_path)


@needs_standin
@pytest.mark.parametrize(
    ("at_import", "flags"), [("", []), ("driver.launch(False)", []), ("", ["--sanitize"])]
)
def test_a_cuda_error_fails_its_own_test_alone(on_gpu, at_import, flags):
    outcome = on_gpu.one_file(LAUNCHES.format(at_import=at_import), *flags, device="cuda")
    expected = {"test_before": "passed", "test_faulty": "crash", "test_after": "passed"}
    assert verdicts(outcome) == expected, outcome.stdout + outcome.stderr
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in outcome.cases["test_faulty"]["reason"]
    assert ("starts CUDA" in outcome.notes) == bool(at_import)
    assert "no test used the GPU" not in outcome.stdout


@needs_standin
def test_each_process_sees_the_gpu_that_it_was_given(on_gpu):
    text = """
        import ctypes, os, time
        SEEN = os.environ["CUDA_VISIBLE_DEVICES"]
        def test_it():
            assert ctypes.CDLL("./libcuda.so.1").launch(False) == 0
            print(SEEN, end=""), time.sleep(0.2)
        """
    outcome = on_gpu.one_file(text, "--repeat=6", device="cuda")
    gpus = outcome.report["jobs"][0]["environment"]["gpus"]
    seen = {(case["ran_on"], case["output"]) for case in outcome.results}
    assert seen == {(f"cuda:{gpu['index']}", gpu["uuid"]) for gpu in gpus}


@needs_standin
def test_a_gpu_run_that_skips_everything_is_not_green(on_gpu):
    on_gpu.write("test_a.py", "import pytest\npytest.skip('no CUDA', allow_module_level=True)")
    on_gpu.write("test_b.py", "import pytest\ndef test_b(): pytest.skip('no CUDA')")
    passes = {"op": "relu", "inputs": {"x": [1]}}
    outcome = on_gpu.suite({"pytest": ".", "devices": "cuda"}, passes)
    assert outcome.status == 5 and outcome.with_verdict("passed")
    assert "suite/t0 had a GPU, and skipped every test, because: no CUDA" in outcome.stdout
    assert on_gpu.suite({"pytest": "."}, passes).status == 0


@needs_standin
def test_a_gpu_run_that_stays_on_the_cpu_is_told(on_gpu):
    outcome = on_gpu.one_file("def test_it(): pass", device="cuda")
    assert outcome.results[0]["ran_on"] == "cpu" and "no test used the GPU" in outcome.stdout


def test_with_no_gpu_nothing_runs(project):
    outcome = project.one_file("def test_it(): pass", device="cuda")
    assert outcome.status == 3 and "--device cpu" in outcome.stdout


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        folders = [tmp_path_factory.mktemp("host") for _ in range(2)]
        yield [stack.enter_context(Daemon(folder, *PYTHON)) for folder in folders]


def files_by_host(outcome):
    files = defaultdict(set)
    for case in outcome.results:
        files[case["server"]].add(case["file"])
    return sorted(map(sorted, files.values()), key=len)


def test_hosts_share_the_files_by_their_earlier_times(daemons, project):
    project.write("pytest.ini", "[pytest]\npython_files = test_*.py check_*.py")
    names = ["check_a.py", *(f"test_{letter}.py" for letter in "bcdefg")]
    for name in names:
        sleep = f"import time; time.sleep({1.5 if name == 'test_d.py' else 0})"
        project.write(name, f"def test_1(): {sleep}\ndef test_2(): pass")
    both = ",".join(daemon.address for daemon in daemons)
    first, second = (project.run(server=both) for _ in range(2))
    for outcome in (first, second):
        assert_all_passed(outcome, 14)
        assert sorted(sum(files_by_host(outcome), [])) == names
    assert [len(files) for files in files_by_host(first)] == [3, 4]
    assert files_by_host(second)[0] == ["test_d.py"]

    # Each shard is the same, whatever hosts it has and whatever they remember.
    shards = [project.run("--shard=1/2", server=both), project.run("--shard=2/2")]
    assert sorted(name for shard in shards for name in shard.cases) == sorted(first.cases)
    lost = project.run("--connect-timeout=0.1s", server=f"{both},unix:{project.folder}/nobody")
    assert_all_passed(lost, 14)
    assert len(lost.results) == 14
