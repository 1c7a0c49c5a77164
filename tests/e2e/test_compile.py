"""Compiling users' kernels: the cache, diagnostics, flags and sanitizers."""

import shutil
import subprocess

import pytest
from harness import BUILD, Daemon, run_assay
from user_kernels import relu, suite_for

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no CUDA Toolkit")


@pytest.fixture
def write(tmp_path):
    def write_file(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)

    return write_file


def builds(outcome):
    [job] = outcome.report["jobs"]
    return job["kernels_compiled"], job["kernels_cached"]


def rejection(outcome):
    assert outcome.status == 2, outcome.stdout + outcome.stderr
    return outcome.stdout + outcome.stderr


def test_only_a_change_recompiles(run_suite, write):
    write("kernel.cc", relu("if (BROKEN) return ASSAY_OK;", head='#include "parts/switch.h"'))
    write("parts/switch.h", "#define BROKEN 0\n")
    first, second = run_suite(suite_for("kernel.cc")), run_suite(suite_for("kernel.cc"))
    assert (first.status, builds(first)) == (0, (1, 0))
    assert (second.status, builds(second)) == (0, (0, 1))
    assert builds(run_suite(suite_for({"source": "kernel.cc", "flags": "-O1"}))) == (1, 0)

    write("parts/switch.h", "#define BROKEN 1\n")
    edited = run_suite(suite_for("kernel.cc"))
    assert (edited.status, builds(edited)) == (1, (1, 0))


def test_diagnostics_have_the_users_paths_and_lines(run_suite, write):
    write("src/my kernel.cc", relu(head='#include "../include/broken.h"'))
    write("include/broken.h", "\n\nint broken = missing;\n")
    text = rejection(run_suite(suite_for("src/my kernel.cc")))
    assert "from src/my kernel.cc:2" in text
    assert "include/broken.h:3:14: error" in text
    assert "assay-sources" not in text


def test_warnings_come_back_from_the_cache_too(run_suite, write):
    write("kernel.cc", relu(head="#warning mind the gap"))
    for _ in range(2):
        assert "kernel.cc:2:2: warning" in run_suite(suite_for("kernel.cc")).notes


def test_c_and_cpp_sources_link_with_defines_and_flags(run_suite, write):
    head = 'extern "C" int twice(int);\nstatic_assert(sizeof(TEXT) == sizeof("a, $b"));'
    write("kernel.cc", relu("if (twice(N) != 6) return ASSAY_FAILED;", head=head))
    write("twice.c", "#include <factor.h>\nint twice(int new) { return FACTOR * new; }\n")
    write("include/factor.h", "#define FACTOR 2\n")
    kernel = {
        "source": ["kernel.cc", "twice.c"],
        "include_dirs": "include",
        "defines": ["N=3", 'TEXT="a, $b"'],
        # Linked in, -ffast-math would change the floating-point state as the library loads.
        "flags": ["-O3", "-march=native", "-ffast-math", "-fopenmp"],
    }
    assert run_suite(suite_for(kernel)).status == 0


def test_what_cannot_be_loaded_rejects_the_job(run_suite, write):
    write("undefined.cc", relu("helper();", head="void helper();"))
    text = rejection(run_suite(suite_for("undefined.cc")))
    assert "undefined.cc:6: undefined reference to `helper()'" in text
    write("mangled.cc", relu().replace("ASSAY_EXPORT", ""))
    assert "C++ linkage" in rejection(run_suite(suite_for("mangled.cc")))
    write("kernel.cc", relu())
    assert "`other`" in rejection(run_suite(suite_for({"source": "kernel.cc", "entry": "other"})))
    assert "`assay_kernel_grad`" in rejection(
        run_suite(suite_for("kernel.cc", op="silu", grad=True))
    )
    text = rejection(run_suite(suite_for({"source": "kernel.cc", "flags": "-fplugin=x.so"})))
    assert '"-fplugin=x.so" is not allowed' in text


def test_a_prebuilt_library_runs(run_suite, write, tmp_path):
    write("kernel.c", relu())
    build = ["cc", "-shared", "-fPIC", f"-I{BUILD}/include", "kernel.c", "-o", "kernel.so"]
    subprocess.run(build, cwd=tmp_path, check=True)
    suite = suite_for({"library": "kernel.so", "device": "cpu"})
    outcome = run_suite(suite, "--sanitize")
    assert (outcome.status, builds(outcome)) == (0, (0, 0))
    assert "kernel.so is prebuilt" in outcome.notes
    (tmp_path / "kernel.so").write_bytes((tmp_path / "kernel.so").read_bytes()[:500])
    assert "truncated" in rejection(run_suite(suite))


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ("char* volatile heap = malloc(8); volatile char past = heap[8];", "heap-buffer-overflow"),
        ("volatile int most = 2147483647; most = most + 1;", "signed integer overflow"),
    ],
)
def test_sanitize_finds_what_values_do_not(run_suite, write, fault, finding):
    write("kernel.c", relu(fault, ["stdlib.h"]))
    assert run_suite(suite_for("kernel.c")).status == 0
    outcome = run_suite(suite_for("kernel.c"), "--sanitize")
    assert outcome.failed_checks == {"sanitizer"}
    assert finding in outcome.results[0]["reason"]
    assert "kernel.c:7" in outcome.results[0]["output"]


def test_sanitize_passes_a_sound_kernel(run_suite, write):
    write("kernel.c", relu())
    assert run_suite(suite_for("kernel.c"), "--sanitize").status == 0


def test_a_compiler_that_runs_away_is_stopped(write, tmp_path):
    write("kernel.c", relu(head='#define ENDLESS "/dev/ptmx"\n#include ENDLESS'))
    write("suite.yaml", suite_for("kernel.c"))
    with Daemon(tmp_path, "--max-compile-seconds", 1) as daemon:
        outcome = run_assay("run", "suite.yaml", server=daemon.address, cwd=tmp_path)
    assert "max_compile_seconds" in rejection(outcome)


@needs_nvcc
def test_cuda_errors_show_with_or_without_a_gpu(run_suite, write):
    write("kernel.cu", relu(head="__global__ void Fill(float* out) { *out = missing; }"))
    assert "kernel.cu(2): error" in rejection(run_suite(suite_for("kernel.cu")))


@needs_nvcc
def test_a_cuda_kernel_links_cublas_and_gets_assay_cuda_error(run_suite, write, daemon):
    calls = "cublasHandle_t h; cublasCreate(&h); Nothing<<<1, 1>>>(); return ASSAY_UNSUPPORTED;"
    write("kernel.cu", relu(calls, ["cublas_v2.h"], "__global__ void Nothing() {}"))
    kernel = {
        "source": "kernel.cu",
        "libraries": "cublas",
        "flags": ["-O3", "--use_fast_math", "-w"],
    }
    outcome = run_suite(suite_for(kernel))
    assert (builds(outcome), len(outcome.with_verdict("skipped"))) == ((1, 0), 1)
    newest = max(daemon.state_dir.rglob("kernel.so"), key=lambda path: path.stat().st_mtime)
    symbols = subprocess.run(["nm", "-D", newest], capture_output=True, text=True).stdout
    assert "W assay_cuda_error" in symbols
    assert "W assay_cuda_init" in symbols
    assert "U cublasCreate" in symbols


@needs_nvcc
@pytest.mark.parametrize("flags", [[], ["-arch=native"]])
def test_a_cuda_kernel_gets_hoppers_instructions_and_the_toolkits_headers(write, tmp_path, flags):
    fence = '__global__ void Fence() { asm volatile("wgmma.fence.sync.aligned;"); }'
    write("kernel.cu", relu(head=fence))
    write("host.cc", "#include <cuda/std/cstddef>\n")
    write("suite.yaml", suite_for({"source": ["kernel.cu", "host.cc"], "flags": flags}))
    outcome = run_assay(
        "run", "suite.yaml", cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": ""}, report=True
    )
    assert (outcome.status, outcome.notes) == (3, ""), outcome.stdout + outcome.stderr


def test_with_no_nvcc_cuda_cases_lack_their_device(write, tmp_path):
    write("kernel.cu", relu())
    write("suite.yaml", suite_for("kernel.cu"))
    nowhere = {"PATH": str(tmp_path), "CUDA_PATH": str(tmp_path), "CUDA_HOME": str(tmp_path)}
    outcome = run_assay("run", "suite.yaml", cwd=tmp_path, env=nowhere, report=True)
    assert outcome.status == 3
    assert "no nvcc" in outcome.with_verdict("skipped")[0]["reason"]
