"""Which cases a run has, what their data depend on, and what is refused before anything runs."""

import shlex

import pytest
from harness import ROOT, run_assay

SUITES = ROOT / "examples" / "suites"


def outcomes(*runs):
    results = [result for run in runs for result in run.results]
    by_name = {result["name"]: (result["verdict"], result["output_hash"]) for result in results}
    assert len(by_name) == len(results)
    return by_name


@pytest.fixture(scope="module")
def plain(daemon):
    outcome = run_assay("run", SUITES, "--seed", 7, server=daemon.address, report=True)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    return outcome


def test_shuffling_changes_only_the_order(assay, plain):
    shuffled = assay("run", SUITES, "--seed", 7, "--shuffle", report=True)
    assert outcomes(shuffled) == outcomes(plain)
    places = [{r["name"]: r["index"] for r in run.results} for run in (plain, shuffled)]
    assert places[0] != places[1]


def test_shards_add_up_to_the_whole(assay, plain):
    shards = [
        assay("run", SUITES, "--seed", 7, "--shard", f"{i}/3", report=True) for i in (1, 2, 3)
    ]
    assert all(shard.results for shard in shards)
    assert outcomes(*shards) == outcomes(plain)


def test_a_replay_runs_one_case_on_the_same_data(assay, plain):
    one_of_each = {(r["suite"], r["test"]): r for r in plain.with_verdict("passed")}
    for result in one_of_each.values():
        alone = assay(*shlex.split(result["replay"])[1:], report=True)
        assert outcomes(alone) == {result["name"]: (result["verdict"], result["output_hash"])}


def test_data_follow_the_seed_and_not_the_mode(assay, plain):
    name = "gather/devices_agree/float32/cpu/"
    other = assay("run", SUITES, "--seed", 8, "--filter", name + "*", report=True)
    assert outcomes(plain)[name + "eager"] == outcomes(plain)[name + "graph"]
    assert outcomes(plain)[name + "eager"] != outcomes(other)[name + "eager"]


def test_every_builtin_kernel_passes_in_every_layout(assay):
    outcome = assay("run", "--builtin", "--layouts", "all", "--shard", "1/13")
    assert outcome.status == 0, outcome.stdout


def test_a_refused_call_and_its_gradient_have_different_names(run_suite):
    outcome = run_suite("""
tests:
  - {name: t, op: gather, devices: cpu, modes: eager, grad: true, attrs: {axis: 3},
     inputs: {x: [1, 2], index: [0]}, xfail: {check: error, reason: there is no such axis}}
""")
    assert outcome.status == 0
    assert set(outcomes(outcome)) == {"suite/t/float32/cpu/eager", "suite/t/float32/cpu/eager/grad"}


def test_dims_multiply_out(assay, tmp_path):
    (tmp_path / "s.yaml").write_text("""
tests:
  - {name: t, op: relu, devices: cpu, modes: eager, dims: {M: [1, 2], N: {sweep: [30, 32]}},
     inputs: {x: {shape: [M, 2*N]}}}
""")
    listed = assay("run", "s.yaml", "--list").stdout.split()
    assert listed == [f"s/t/float32/cpu/eager/M={m},N={n}" for m in (1, 2) for n in (30, 31, 32)]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("op: sofmax", "did you mean 'softmax'?"),
        ("op: relu, inputs: {y: 1}", "relu has no such input; it takes x"),
        ("op: add, inputs: {x: [1, 2], y: [1, 2, 3]}", "add refuses"),
        ("op: relu, dtypes: int32", "relu does not take int32"),
        ("op: relu, attrs: {axis: 1}", "axis"),
        ("op: relu, inputs: {x: {shape: [4611686018427387904, 4]}}", "overflows"),
        ("op: relu, inputs: {x: {shape: [1000000, 1000000]}}", "max_case_bytes"),
        ("op: relu, inputs: {x: {shape: [N]}}", "unknown dim 'N'"),
        ("op: add, dtypes: int8, inputs: {x: 300, y: 1}", "int8 cannot hold 300"),
        ("op: relu, inputs: {x: 1}, expect: {outputs: {y: 1}}", "no such output"),
        ("op: relu, grad: true", "there is no relu_grad"),
        ("op: relu, devices: cpu, consistent: true", "needs both cpu and cuda"),
        ("op: relu, xfail: {check: vales, reason: r}", "did you mean 'values'?"),
    ],
)
def test_a_bad_test_is_refused_with_its_place(run_suite, test, message):
    outcome = run_suite(f"tests:\n  - {{name: t, {test}}}\n")
    assert outcome.status == 2
    assert "suite.yaml:2:" in outcome.stderr
    assert message in outcome.stderr


def test_too_many_cases_are_refused(assay):
    outcome = assay("run", "--op", "add", "--repeat", 1_000_000)
    assert outcome.status == 2
    assert "max_cases_per_job" in outcome.stderr
