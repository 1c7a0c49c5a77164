"""Hosts with eight GPUs, MIG, exclusive-process mode or an ill-matched toolkit, on the stand-in."""

import pytest
from gtest_programs import compiled
from standin import needs_standin, relu, standin_host, verdicts
from user_kernels import relu as relu_source

pytestmark = needs_standin


@pytest.mark.parametrize("command", ["run", "bench"])
def test_eight_gpus_are_all_busy_at_once(tmp_path, command):
    # Each case takes the whole budget of a GPU, and none ends until all eight have begun.
    with standin_host(tmp_path, "--device-memory-bytes", 100, gpus=8) as host:
        sizes = {"dims": {"N": list(range(64, 72))}, "inputs": {"x": {"shape": ["N"]}}}
        outcome = host.run(relu("meets_all_gpus", modes="eager", **sizes), command=command)
        assert outcome.status == 0, outcome.stdout + outcome.stderr
        assert sorted(r["ran_on"] for r in outcome.results) == [f"cuda:{n}" for n in range(8)]


def test_a_gpu_in_exclusive_process_mode_gets_one_process_at_a_time(tmp_path):
    with standin_host(tmp_path, exclusive_process=1) as host:
        # It fails unless the stand-in's lock on the GPU is free.
        program = tmp_path / "program.cc"
        program.write_text(f"""#include <gtest/gtest.h>
            TEST(Gpu, IsFree) {{ EXPECT_EQ(system("flock -n {host.config}0 true"), 0); }}""")
        sizes = {"dims": {"N": list(range(1, 9))}, "inputs": {"x": {"shape": ["N"]}}}
        outcome = host.run(relu(**sizes), relu("relu", **sizes))
        assert outcome.status == 0, outcome.stdout + outcome.stderr
        assert {result["attempts"] for result in outcome.results} == {1}
        outcome = host.run({"name": "t", "gtest": str(compiled("gpu_is_free", program))})
        assert outcome.status == 0, outcome.stdout + outcome.stderr


def test_each_mig_instance_is_a_gpu(tmp_path):
    uuids = ["MIG-" + "-".join(f"b{n}" * size for size in (4, 2, 2, 2, 6)) for n in (1, 2)]
    with standin_host(tmp_path, visible=",".join(uuids), gpus=3, mig=1) as host:
        outcome = host.run(relu(devices=["cuda:0", "cuda:1"]))
        assert outcome.status == 0, outcome.stdout + outcome.stderr
        assert [gpu["uuid"] for gpu in outcome.report["jobs"][0]["environment"]["gpus"]] == uuids


def test_a_driver_that_cannot_load_the_code_is_the_hosts_fault(tmp_path):
    with standin_host(tmp_path, load_error=222) as host:
        outcome = host.run(relu("checks_its_launch", modes="eager"))
        assert (outcome.status, list(verdicts(outcome).values())) == (3, ["error"])


def run_source(host, source, **keys):
    (host.folder / "kernel.cu").write_text(source)
    return host.run(relu(modes="eager", kernel={"source": "kernel.cu"} | keys))


def test_a_card_newer_than_nvcc_gets_ptx(tmp_path):
    with standin_host(tmp_path, capability=990) as host:
        outcome = run_source(host, relu_source(head="__global__ void Nothing() {}"))
        assert outcome.report["jobs"][0]["kernels_compiled"] == 1
        assert "does not know its sm_990 GPU" in outcome.notes


def test_a_card_older_than_nvcc_is_the_hosts_fault(tmp_path):
    with standin_host(tmp_path, capability=30) as host:
        outcome = run_source(host, relu_source())
        assert outcome.status == 3
        assert "no longer compiles for its sm_30 GPU" in outcome.results[0]["reason"]
