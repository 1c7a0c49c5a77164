"""The detectors of GPU faults, and how a host tries them, on the stand-in."""

import pytest
from gtest_programs import TROUBLED, compiled
from standin import KERNELS, needs_standin, relu, standin_host, verdicts

pytestmark = needs_standin

TOOLS = ["memcheck", "racecheck", "synccheck", "initcheck"]
DETECTORS = ["fence", "shared_poison", "disturbance", *TOOLS]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with standin_host(tmp_path_factory.mktemp("detectors")) as running:
        yield running


def sized(entry, count, **keys):
    return relu(entry, inputs={"x": {"shape": [count]}}, **{"modes": "eager"} | keys)


def only_result(outcome):
    [result] = outcome.results
    return result


def test_a_host_says_that_its_detectors_work(host):
    info = host.info()
    assert {name: info[name] for name in DETECTORS} == dict.fromkeys(DETECTORS, "works")
    outcome = host.run(relu("relu", layouts=["contiguous", "offset"]), flags=["--sanitize"])
    assert (outcome.status, outcome.notes) == (0, "")
    assert all("sanitizer" in [c["name"] for c in r["checks"]] for r in outcome.results)


@pytest.mark.parametrize(
    ("entry", "mode", "says"),
    [
        ("reads_past_end", "eager", "past the end of x, which is float32 [64]"),
        ("reads_before_start", "graph", "before the start of x"),
        ("writes_past_end", "eager", "wrote 1 element past the end of out"),
        ("writes_far_past_end", "eager", "past the end of out"),
        ("reads_past_workspace", "eager", "past the end of its workspace"),
    ],
)
def test_a_stray_access_fails_bounds_and_names_its_tensor(host, entry, mode, says):
    result = only_result(host.run(relu(entry, modes=mode)))
    failed = [check["name"] for check in result["checks"] if not check.get("passed")]
    assert (result["verdict"], failed) == ("VERDICT_FAILED", ["bounds"])
    assert says in result["reason"]


def test_an_odd_length_ends_on_the_fence_in_the_offset_layout(host):
    found = verdicts(host.run(sized("reads_past_end", 33, layouts=["contiguous", "offset"])))
    assert sorted(found.values()) == ["bounds", "passed"]


def test_uninitialized_shared_memory_spoils_the_values(host):
    assert set(verdicts(host.run(relu("reads_shared_memory"))).values()) == {"values"}


def test_a_larger_case_is_launched_again_beside_a_disturbance(host):
    result = only_result(host.run(sized("races", 8192)))
    assert result["checks"][0]["name"] == "values"
    assert "as with a race" in result["reason"]
    assert host.run(sized("varies_harmlessly", 8192, modes=["eager", "graph"])).status == 0


def test_a_deterministic_kernel_must_keep_its_bits_beside_a_disturbance(host):
    assert host.run(sized("varies_when_disturbed", 8192)).status == 0
    outcome = host.run(sized("varies_when_disturbed", 8192, deterministic=True))
    assert outcome.failed_checks == {"determinism"}


def test_a_sweep_outgrows_a_capped_grid(host):
    kernel = {"library": str(KERNELS / "libcuda_kernels.so"), "device": "cuda"}
    test = {
        "name": "t",
        "op": "relu",
        "dtypes": "float32",
        "modes": "eager",
        "layouts": "contiguous",
    }
    outcome = host.run(test | {"kernel": kernel | {"entry": "capped_grid"}})
    assert [r["variant"] for r in outcome.with_verdict("failed")] == ["4200451"]
    assert outcome.failed_checks == {"unwritten"}


@pytest.mark.parametrize(
    ("entry", "says"),
    [
        ("reads_whole_vectors", "Invalid __global__ read"),
        ("races", "Race reported"),
        ("races_amid_chatter", "Race reported"),
        ("races_and_dies_under_memcheck", "Race reported"),
        ("misuses_barrier", "Barrier error"),
        ("reads_output", "Uninitialized"),
        ("reads_workspace", "Uninitialized"),
    ],
)
def test_only_the_sanitizer_sees(host, entry, says):
    assert host.run(sized(entry, 33)).status == 0
    result = only_result(host.run(sized(entry, 33), flags=["--sanitize"]))
    assert (result["verdict"], result["checks"][0]["name"]) == ("VERDICT_FAILED", "sanitizer")
    assert says in result["reason"]


def test_a_race_within_a_warp_is_a_warning(host):
    outcome = host.run(sized("races_within_a_warp", 33), flags=["--sanitize"])
    assert outcome.status == 0
    assert only_result(outcome)["warnings"] == ["compute-sanitizer: Warning: Race reported"]


def test_a_late_report_goes_to_its_own_case(tmp_path):
    with standin_host(tmp_path, sanitizer_is_prompt=0) as host:
        outcome = host.run(sized("races", 33), sized("relu", 33), flags=["--sanitize"])
        assert sorted(verdicts(outcome).values()) == ["passed", "sanitizer"]
        assert (outcome.with_verdict("failed")[0]["test"], outcome.notes) == ("races", "")


def test_initcheck_is_left_out_for_tensor_maps(host):
    library = host.folder / "tma.so"
    library.write_bytes((KERNELS / "libcuda_kernels.so").read_bytes() + b"cuTensorMapEncodeTiled")
    test = sized("reads_output", 33)
    test["kernel"]["library"] = str(library)
    outcome = host.run(test, flags=["--sanitize"])
    assert outcome.status == 0 and "tma.so uses tensor maps" in outcome.notes


def test_a_slow_tool_leaves_out_large_cases(host):
    assert host.run(sized("misuses_barrier", 1 << 20), flags=["--sanitize"]).status == 0


def test_a_case_that_the_sanitizer_lost_track_of_does_not_pass(host):
    outcome = host.run(sized("overloads_sanitizer", 33), flags=["--sanitize"])
    assert (outcome.status, only_result(outcome)["verdict"]) == (3, "VERDICT_ERROR")
    assert "Internal Sanitizer Error" in only_result(outcome)["reason"]


@pytest.mark.parametrize(
    ("tests", "trouble", "expected"),
    [
        ("Plain.One", "", "passed"),
        ("Plain.One", "last_crash", "crash"),
        ("Mixed.Crashes", "", "crash"),
        ("Sanitized.HasAFinding", "", "sanitizer"),
        ("Sanitized.IsNotTracked", "", "error"),
    ],
)
def test_a_program_under_the_sanitizer_keeps_its_own_status(host, tests, trouble, expected):
    program = {"program": str(compiled("troubled", TROUBLED)), "env": {"TROUBLE": trouble}}
    test = {"name": "t", "gtest": program | {"args": [f"--gtest_filter={tests}"]}}
    assert list(verdicts(host.run(test, flags=["--sanitize"])).values()) == [expected]


@pytest.mark.parametrize(
    ("trait", "lacking", "why"),
    [
        ("can_fence", ["fence"], "cudaErrorNotSupported"),
        ("keeps_shared_memory", ["shared_poison"], "missed a kernel with that fault"),
        ("disturbance_helps", ["disturbance"], "in 0 of 32 launches with it"),
        ("sanitizer_sees", TOOLS, "missed a kernel with that fault"),
    ],
)
def test_a_host_does_without_what_fails_its_trial(tmp_path, trait, lacking, why):
    with standin_host(tmp_path, **{trait: 0}) as host:
        outcome = host.run(sized("relu", 8192), sized("writes_past_end", 64), flags=["--sanitize"])
        assert sorted(verdicts(outcome).values()) == ["bounds", "passed"]
        info = host.info()
        assert [name for name in DETECTORS if info[name] != "works"] == lacking
        assert [name for name in DETECTORS if f"without `{name}`" in outcome.notes] == lacking
        assert why in info[lacking[0]] and why in outcome.notes
        assert host.run(relu(devices="cpu")).notes == ""


def test_a_detector_that_could_not_be_tried_is_tried_again(tmp_path):
    with standin_host(tmp_path, gpus=1) as host:
        host.break_gpu(0)
        assert "could not be tried" in host.info()["fence"]
        host.break_gpu(-1)
        assert host.becomes("cuda:0", healthy=True)
        assert host.info()["fence"] == "works"
