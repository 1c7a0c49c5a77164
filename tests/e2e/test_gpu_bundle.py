"""The GPU bundle, as far as it can be tried without a GPU."""

import os
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT
from standin import PREFIX

pytestmark = pytest.mark.skipif(
    not (BUILD / "lib/assay/libassay_kernels_cuda.so").exists(), reason="this build has no CUDA"
)


def test_the_bundle_runs_from_another_folder_and_fails_with_no_gpu(tmp_path):
    subprocess.run([ROOT / "tools/gpu-bundle.sh", BUILD, tmp_path / "gpu.tar.gz"], check=True)
    subprocess.run(["tar", "xf", "gpu.tar.gz"], cwd=tmp_path, check=True)
    bundle = (tmp_path / "assay-gpu").rename(tmp_path / "moved here")

    libraries = subprocess.check_output(["ldd", bundle / "bin/assayd"], text=True).splitlines()
    packed = [line for line in libraries if "grpc" in line or "absl" in line or "ssl" in line]
    assert packed and all(str(bundle) in line for line in packed)

    env = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [bundle / "check", "--logs", tmp_path / "logs"], env=env, capture_output=True
    )
    rows = [line.split()[:2] for line in done.stdout.decode().splitlines()]
    assert rows == [["relocation", "passed"], ["GPU", "FAILED"], ["No", "GPU"]], done
    assert done.returncode == 3


@pytest.fixture
def check_standin(tmp_path):
    """Runs `check` in a bundle that has the stand-in's programs."""
    bundle = shutil.copytree(PREFIX, tmp_path / "bundle")
    shutil.copytree(ROOT / "examples", bundle / "examples")
    shutil.copytree(ROOT / "tests/gpu", bundle / "tests/gpu")
    shutil.copy(ROOT / "tests/gpu/check", bundle)
    (bundle / "COMMIT").write_text("abc")
    env = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}

    def check(*arguments):
        command = [bundle / "check", "--logs", tmp_path / "logs", *arguments]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return check


def test_check_runs_the_steps_that_it_is_given(check_standin):
    done = check_standin("detectors", "probes")
    rows = [line.split()[:2] for line in done.stdout.split("\n\n")[0].splitlines()]
    assert rows == [["relocation", "passed"], ["detectors", "passed"], ["probes", "skipped"]]
    assert done.returncode == 0 and "fence" in done.stdout
    assert check_standin("nonsense").returncode == 2


def test_check_fails_with_a_step(check_standin):
    # A kernel from the real nvcc finds no driver behind the stand-in.
    done = check_standin("sandbox")
    assert done.returncode == 1 and "sandbox                  FAILED" in done.stdout


def test_check_lists_what_it_had_no_time_for(check_standin):
    done = check_standin("--seconds", "0")
    assert "Left out for lack of time: check softmax detectors faults" in done.stdout


def test_the_gpu_faults_compile(assay):
    outcome = assay("run", ROOT / "tests/gpu/faults.yaml", "--allow-missing-devices", report=True)
    # With no GPU every case is skipped, which is 5. A source that does not compile gives 2.
    assert outcome.status in (0, 5), outcome.stdout + outcome.stderr
    assert len(outcome.results) == 20
