"""What one kernel leaves in its runner is its own warning, and never another's failure."""

import json

import pytest
from harness import Daemon, run_assay

LIBRARY = r"""
#define _GNU_SOURCE
#include <assay/kernel.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static AssayStatus Relu(const AssayCall* call) {
  const float* x = call->inputs[0].data;
  float* out = call->outputs[0].data;
  for (int64_t i = 0; i < assay_numel(call->inputs); ++i) out[i] = x[i] < 0 ? 0 : x[i];
  return ASSAY_OK;
}
static void* Touch(size_t mebibytes) {
  volatile char* memory = malloc(mebibytes << 20);
  for (size_t i = 0; i < mebibytes << 20; i += 4096) memory[i] = 1;
  return (void*)memory;
}
static void* Spin(void* unused) { for (;;) __asm__ volatile(""); }
static pthread_t thread;
static void* table;
#define ENTRY(name, ...) \
  ASSAY_EXPORT AssayStatus name(const AssayCall* call) { __VA_ARGS__; return Relu(call); }

ENTRY(leaks, Touch(20))
ENTRY(keeps_a_table, if (!table) table = Touch(400))
ENTRY(needs_memory, void* memory = Touch(200); usleep(80000); free(memory))
ENTRY(needs_too_much, void* memory = Touch(600); usleep(80000); free(memory))
ENTRY(ignores_sigchld, signal(SIGCHLD, SIG_IGN))
ENTRY(reaps_children, struct sigaction action = {.sa_flags = SA_NOCLDWAIT};
      sigaction(SIGCHLD, &action, NULL))
ENTRY(calls_system, if (system("true") != 0) return ASSAY_FAILED)
ENTRY(spins, if (!thread) pthread_create(&thread, NULL, Spin, NULL))
ENTRY(forks, if (fork() == 0) pause())
ENTRY(sets_alarm, alarm(100))
ENTRY(sets_cpu_timer, setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {100}}, NULL))
ENTRY(makes_timer, timer_t timer; timer_create(CLOCK_MONOTONIC, NULL, &timer))
ENTRY(limits_files, setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}))
ENTRY(moves, if (chdir("/usr") != 0) return ASSAY_FAILED)
ENTRY(masks, umask(0777))
ENTRY(sets_variable, setenv("OMP_NUM_THREADS", "7", 1))
ENTRY(lowers_limit, struct rlimit limit = {1 << 20, 1 << 20}; setrlimit(RLIMIT_FSIZE, &limit))
ENTRY(leaks_files, for (int i = 0; i < 100; ++i) open("/dev/null", O_RDONLY))
ENTRY(uses_openmp, _Pragma("omp parallel num_threads(2)") __asm__ volatile(""))
"""


@pytest.fixture(scope="module")
def run_entries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leftovers")
    (folder / "k.c").write_text(LIBRARY)
    with Daemon(folder, "--workers=1", "--max-process-memory-bytes=512MiB") as daemon:

        def run(entry, cases=1):
            test = {"name": entry, "op": "relu", "modes": "eager"}
            test["kernel"] = {"source": "k.c", "entry": entry, "flags": ["-fopenmp"]}
            test["inputs"] = {"x": {"shape": [64]}}
            (folder / "suite.yaml").write_text(json.dumps({"tests": [test]}))
            flags = ["--repeat", cases]
            return run_assay(
                "run", "suite.yaml", *flags, server=daemon.address, cwd=folder, report=True
            )

        yield run


def warnings_of(outcome):
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    return {warning for result in outcome.results for warning in result["warnings"]}


@pytest.mark.parametrize(
    ("culprit", "deed"),
    [
        ("leaks", "kept more than 64.0 MiB of memory from call to call"),
        ("ignores_sigchld", "changed how signals are handled"),
        ("spins", "left a thread spinning"),
        ("forks", "left a process running"),
        ("sets_alarm", "left an alarm set"),
        ("sets_cpu_timer", "left an alarm set"),
        ("makes_timer", "left a timer"),
        ("reaps_children", "changed how signals are handled"),
        ("limits_files", "changed a resource limit"),
        ("moves", "changed the working folder"),
        ("masks", "changed the umask"),
        ("sets_variable", "changed the environment"),
        ("lowers_limit", "changed a resource limit"),
        ("leaks_files", "left more than 256 files open"),
    ],
)
def test_the_culprit_is_warned_and_the_next_job_is_unharmed(run_entries, culprit, deed):
    outcome = run_entries(culprit, cases=20)
    assert warnings_of(outcome) == {f"the kernel {deed}, so its runner was replaced"}
    assert deed in outcome.stdout
    assert warnings_of(run_entries("needs_memory")) == set()
    assert warnings_of(run_entries("calls_system")) == set()


def test_a_thread_pool_that_rests_is_fine(run_entries):
    assert warnings_of(run_entries("uses_openmp", cases=20)) == set()


def test_a_table_may_stay_and_does_not_count_against_the_next_kernel(run_entries):
    assert warnings_of(run_entries("keeps_a_table", cases=5)) == set()
    assert warnings_of(run_entries("needs_memory")) == set()


def test_the_memory_limit_still_holds_in_a_used_runner(run_entries):
    assert warnings_of(run_entries("calls_system")) == set()
    outcome = run_entries("needs_too_much")
    assert outcome.failed_checks == {"crash"} and "max_process_memory_bytes" in outcome.stdout
