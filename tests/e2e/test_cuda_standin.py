"""The daemon's whole CUDA path, with the stand-in runtime of tests/runner/standin/ for a GPU."""

import pytest
from harness import ROOT
from standin import KERNELS, needs_standin, relu, standin_host, verdicts

pytestmark = needs_standin


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with standin_host(tmp_path_factory.mktemp("standin")) as running:
        yield running


def test_the_example_suites_pass_on_cuda(host):
    flags = ["--device", "cuda", "--dtype", "bfloat16,int64,complex64"]
    outcome = host.assay("run", ROOT / "examples" / "suites", *flags, report=True)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert {result["mode"] for result in outcome.results} == {"MODE_EAGER", "MODE_GRAPH"}
    assert "cuda:0" in {result.get("ran_on") for result in outcome.with_verdict("passed")}


@pytest.mark.parametrize("op", ["gather", "sum"])
def test_a_sweep_passes_in_every_layout(host, op):
    flags = ["--device", "cuda", "--dtype", "float16", "--layouts", "all", "--shard", "1/3"]
    outcome = host.assay("run", "--op", op, *flags, report=True)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert outcome.with_verdict("passed") == outcome.results


def test_devices_are_compared_by_value_and_by_distribution(host):
    both = {"consistent": True, "devices": ["cpu", "cuda"]}
    draws = {"name": "draws", "op": "uniform", "dtypes": "float32", "attrs": {"shape": [20000]}}
    outcome = host.run(relu(**both), draws | both)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    compared = [result for result in outcome.results if result["device"] == "cpu+cuda"]
    assert {result["test"] for result in compared} == {"builtin", "draws"}
    for result in compared:
        assert "consistency" in [check["name"] for check in result["checks"]]


def test_a_selector_can_pick_the_comparison_alone(host):
    skip = {"devices": "cpu+cuda", "reason": "r"}
    test = relu(consistent=True, devices=["cpu", "cuda"], modes="eager", skip=skip)
    assert [r["device"] for r in host.run(test).with_verdict("skipped")] == ["cpu+cuda"]


def test_devices_that_disagree_fail_consistency(host):
    test = relu("biased", consistent=True, devices=["cpu", "cuda"], modes="eager")
    cpu = {"library": str(KERNELS / "libcpu_kernels.so"), "device": "cpu", "entry": "relu"}
    found = verdicts(host.run(test | {"kernel": {"cpu": cpu, "cuda": test["kernel"]}}))
    assert found == {
        "biased/cpu/eager": "passed",
        "biased/cuda/eager": "values",
        "biased/cpu+cuda/eager": "consistency",
    }


@pytest.mark.parametrize("entry", ["default_stream", "synchronize", "own_stream"])
def test_a_kernel_that_cannot_be_captured_fails_in_graph_mode_alone(host, entry):
    found = verdicts(host.run(relu(entry)))
    assert found == {f"{entry}/cuda/eager": "passed", f"{entry}/cuda/graph": "capture"}


def test_cuda_errors_fail_their_own_case_and_leave_the_gpu_in_service(host):
    fives = {"inputs": {"x": {"shape": [64], "constant": 5}}}
    tests = [
        relu("illegal_address", **fives),
        relu("tall_grid"),
        relu("begin_capture"),
        relu("relu"),
    ]
    outcome = host.run(*tests, flags=["--mode", "eager"])
    assert verdicts(outcome) == {
        "illegal_address/cuda/eager": "crash",
        "tall_grid/cuda/eager": "crash",
        "begin_capture/cuda/eager": "state",
        "relu/cuda/eager": "passed",
    }
    assert "cudaErrorIllegalAddress" in outcome.stdout
    assert host.run(relu()).status == 0
    assert host.is_healthy("cuda:0")


def test_bench_times_a_kernel_on_the_gpu(host):
    outcome = host.run(relu(modes="graph"), command="bench")
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    benchmark = outcome.results[0]["benchmark"]
    assert benchmark["times"]["median_seconds"] > 0
    assert benchmark["copy_bytes_per_second"] > 0


def test_a_broken_gpu_is_taken_out_of_service_until_it_recovers(tmp_path):
    with standin_host(tmp_path, gpus=2) as host:
        assert host.run(relu(devices="cuda:0")).status == 0

        host.break_gpu(0)
        outcome = host.run(relu(devices="cuda:0"))
        assert set(verdicts(outcome).values()) == {"error"}
        assert outcome.status == 3
        assert host.becomes("cuda:0", healthy=False)
        outcome = host.run(relu())
        assert [r["ran_on"] for r in outcome.with_verdict("passed")] == ["cuda:1"] * 2

        host.break_gpu(-1)
        assert host.becomes("cuda:0", healthy=True)
        assert host.run(relu(devices="cuda:0")).status == 0
