"""GoogleTest programs, run through the daemon."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from api import eventually
from gtest_programs import TROUBLED, compiled
from harness import ASSAY, ROOT, Daemon, client_environment, run_assay

GOOGLETEST = Path("/usr/src/googletest/googletest")


@pytest.fixture(scope="module")
def troubled():
    return compiled("troubled", TROUBLED)


@pytest.fixture
def run_troubled(run_suite, troubled):
    """Runs the tests that a GoogleTest filter picks."""

    def run(tests, *flags, files=(), xfail=False, **env):
        program = {"program": str(troubled), "args": [f"--gtest_filter={tests}"], "env": env}
        test = {"name": "t", "devices": "cpu", "gtest": program | {"files": list(files)}}
        test |= {"xfail": {"reason": "known"}} if xfail else {}
        return run_suite(json.dumps({"tests": [test]}), *flags)

    return run


def by_name(outcome):
    return {result["name"].split("/", 2)[2]: result for result in outcome.results}


def verdicts(outcome):
    return {name: r["verdict"][len("VERDICT_") :].lower() for name, r in by_name(outcome).items()}


def test_googletests_samples_get_the_verdicts_of_a_direct_run(assay, tmp_path):
    samples = GOOGLETEST / "samples"
    helpers = [samples / f"sample{n}.cc" for n in (1, 2, 4)]
    # The last two have a `main` of their own.
    groups = {"samples": range(1, 9), "sample9": [9], "sample10": [10]}

    def build(name):
        return compiled(name, *helpers, *(samples / f"sample{n}_unittest.cc" for n in groups[name]))

    with ThreadPoolExecutor() as pool:
        programs = dict(zip(groups, pool.map(build, groups), strict=True))
    runs = [(name, []) for name in groups]
    runs += [("sample9", ["--terse_output"]), ("sample10", ["--check_for_leaks"])]
    seen = set()
    for name, args in runs:
        report = tmp_path / "direct.json"
        command = [programs[name], *args, f"--gtest_output=json:{report}"]
        subprocess.run(command, capture_output=True)
        direct = {
            f"{suite['name']}.{test['name']}": "failed" if "failures" in test else "passed"
            for suite in json.loads(report.read_text())["testsuites"]
            for test in suite["testsuite"]
        }
        (tmp_path / "suite.yaml").write_text(
            json.dumps(
                {"tests": [{"name": "t", "gtest": {"program": str(programs[name]), "args": args}}]}
            )
        )
        assert verdicts(assay("run", "suite.yaml", "--device", "cpu", report=True)) == direct
        seen |= set(direct.values())
    assert seen == {"passed", "failed"}


def test_each_kind_of_trouble_gets_its_verdict(run_troubled):
    outcome = run_troubled("Mixed.*", "--timeout", "1s")
    results = by_name(outcome)
    failures = {
        name: r["checks"][0]["name"] for name, r in results.items() if "FAIL" in r["verdict"]
    }
    assert failures == {
        "Mixed.Fails": "assertion",
        "Mixed.Crashes": "crash",
        "Mixed.Hangs": "timeout",
        "Mixed.Exits": "crash",
        "Mixed.NeedsTheMode": "state",
    }
    assert outcome.stdout.splitlines()[-1] == "6 passed, 5 failed, 2 skipped"
    assert outcome.status == 1
    assert "SIGSEGV" in results["Mixed.Crashes"]["reason"]
    assert "status 0" in results["Mixed.Exits"]["reason"]
    assert results["Mixed.Skips"]["reason"] == "not today"
    assert "poisoned by Mixed.LeaksAMode:" in results["Mixed.NeedsTheMode"]["reason"]
    assert "Mixed.LeaksAMode" in results["Mixed.NeedsTheMode"]["replay"]

    [assertion] = results["Mixed.Fails"]["checks"][0]["assertions"]
    assert assertion["file"] == str(TROUBLED)
    assert "1 + 1" in TROUBLED.read_text().splitlines()[assertion["line"] - 1]
    assert assertion["message"].endswith(r"bad \xff sum")


def test_isolate_keeps_a_leak_from_the_next_test(run_troubled):
    assert run_troubled("Mixed.*Mode", "--isolate").status == 0


@pytest.mark.parametrize(
    ("trouble", "zone", "status"),
    [("no_gpu", "UTC", 5), ("no_gpu", "PST8", 5), ("environment", "UTC", 1)],
)
def test_a_test_that_never_started_does_not_pass(run_troubled, trouble, zone, status):
    outcome = run_troubled("Mixed.Passes*", TROUBLE=f"silence,{trouble}", TZ=zone)
    assert (outcome.status, outcome.with_verdict("passed")) == (status, [])


def test_a_program_with_its_own_printer_still_gets_every_verdict(run_troubled):
    outcome = run_troubled("Mixed.Passes*:Mixed.Crashes:Mixed.Skips:Some/*", TROUBLE="silence")
    others = {name: verdict for name, verdict in verdicts(outcome).items() if verdict != "passed"}
    assert len(outcome.results) == 9
    assert others == {
        "Mixed.Crashes": "failed",
        "Mixed.Skips": "skipped",
        "Some/Sizes.ArePositive/1": "failed",
    }


@pytest.mark.parametrize(
    ("trouble", "failed"),
    [
        ("none", set()),
        ("set_up", {"Fixture.One", "Fixture.Two"}),
        ("set_up_crash", {"Fixture.One", "Fixture.Two"}),
        ("tear_down", {"Fixture.Two"}),
        ("status", {"Some/Sizes.ArePositive/0"}),
    ],
)
def test_a_failure_outside_any_test_fails_the_run(run_troubled, trouble, failed):
    outcome = run_troubled("Plain.*:Fixture.*:Some/*/0", TROUBLE=trouble)
    assert len(outcome.results) == 5
    assert {name for name, verdict in verdicts(outcome).items() if verdict != "passed"} == failed
    assert all("outside any test" in by_name(outcome)[name]["reason"] for name in failed)
    assert outcome.status == (1 if failed else 0)


def test_a_failed_global_set_up_fails_every_test(run_troubled):
    outcome = run_troubled("Plain.*:Fixture.*", TROUBLE="environment")
    assert list(verdicts(outcome).values()) == ["failed"] * 4


def test_an_expected_failure_does_not_excuse_one_outside_any_test(run_troubled):
    assert run_troubled("Mixed.Fails", xfail=True).status == 0
    for test in ("Mixed.Fails", "Plain.One"):
        outcome = run_troubled(test, xfail=True, TROUBLE="last_words")
        [result] = outcome.with_verdict("failed")
        [news] = result["warnings"] or [result["reason"]]
        assert "outside any test" in news and news.endswith("the end")


def test_a_test_may_send_standard_output_elsewhere(run_troubled):
    outcome = run_troubled("Plain.One:Muted.*")
    assert verdicts(outcome) == {
        "Plain.One": "passed",
        "Muted.Closes": "passed",
        "Muted.Fails": "failed",
    }
    assert "unheard" in by_name(outcome)["Muted.Fails"]["reason"]


def test_cancelling_keeps_a_failure_that_was_not_yet_explained(assay, troubled):
    tests = "--gtest_filter=Mixed.Fails:Mixed.PassesSecond:Mixed.Hangs"
    job = assay("submit", "--gtest", troubled, "--device", "cpu", "--", tests).stdout.strip()
    eventually(lambda: "1 passed" in assay("show", job).stdout)
    assay("cancel", job)
    assert verdicts(assay("wait", job, report=True)) == {
        "Mixed.Fails": "failed",
        "Mixed.PassesSecond": "passed",
        "Mixed.Hangs": "skipped",
    }


def test_slow_tests_give_way_to_another_owner_and_then_go_on(troubled, tmp_path):
    mark, tokens = tmp_path / "mark", tmp_path / "tokens"
    tokens.write_text("".join(f"{owner} {owner * 12}\n" for owner in ("ann", "bob")))
    tokens.chmod(0o600)
    program = ["--gtest", troubled, "--device", "cpu"]
    slow = [*program, "--env", f"MARK={mark}", "--", "--gtest_filter=Mixed.*Mode:Many/*"]
    with Daemon(tmp_path, "--workers", 1, "--no-sandbox", "--token-file", tokens) as daemon:

        def assay(owner, *args, **options):
            env = {"ASSAY_TOKEN": owner * 12}
            return run_assay(*args, server=daemon.address, env=env, **options)

        def passed():
            found = re.search(r"(\d+) passed", assay("ann", "show", job).stdout)
            return int(found[1]) if found else 0

        job = assay("ann", "submit", *slow).stdout.strip()
        eventually(lambda: passed() > 1)
        assert assay("bob", "run", *program, "--filter", "*/Plain.One").status == 0
        assert passed() < 201
        mark.touch()
        outcome = assay("ann", "wait", job, report=True)
    assert outcome.stdout.splitlines()[-1] == "201 passed, 1 failed, 0 skipped"
    assert "poisoned by Mixed.LeaksAMode:" in by_name(outcome)["Mixed.NeedsTheMode"]["reason"]
    assert "surplus" not in daemon.log.read_text()


def test_fail_fast_stops_between_tests(run_troubled):
    outcome = run_troubled("Mixed.Fails:Mixed.Hangs", "--fail-fast")
    assert verdicts(outcome) == {"Mixed.Fails": "failed", "Mixed.Hangs": "skipped"}


def test_a_test_that_then_passes_alone_is_flaky(troubled, tmp_path):
    # A private daemon has no sandbox, so the mark lasts from one process to the next.
    outcome = run_assay(
        *("run", "--gtest", troubled, "--device", "cpu", "--filter", "*.FailsOnce"),
        env={"MARK": str(tmp_path / "mark")},
        report=True,
    )
    assert verdicts(outcome) == {"Host.FailsOnce": "flaky"}


def test_data_and_variables_reach_the_program(run_troubled, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/word.txt").write_text("assay")
    assert run_troubled("Host.ReadsItsData", files=["data/word.txt"], WORD="assay").status == 0
    assert run_troubled("Host.ReadsItsData", files=["data/word.txt"], WORD="other").status == 1


def test_repeat_shuffle_and_shards_cover_each_case_once(run_troubled):
    flags = ["--repeat", "2", "--shuffle", "--filter", "*.One"]
    shards = [verdicts(run_troubled("*", *flags, "--shard", f"{i}/2")) for i in (1, 2)]
    assert sorted([*shards[0], *shards[1]]) == [
        "Fixture.One",
        "Fixture.One/repeat=2",
        "Plain.One",
        "Plain.One/repeat=2",
    ]
    assert [list(shard.values()) for shard in shards] == [["passed"] * 2] * 2


def test_rerun_takes_only_the_failed_tests(assay, run_troubled):
    [job] = run_troubled("Some/*").report["jobs"]
    again = assay("rerun", job["id"], "--failed", report=True)
    assert verdicts(again) == {"Some/Sizes.ArePositive/1": "failed"}


def test_rerun_keeps_the_test_that_poisoned_a_failed_one(assay, run_troubled):
    [job] = run_troubled("Mixed.*Mode:Plain.One").report["jobs"]
    again = assay("rerun", job["id"], "--failed", report=True)
    assert verdicts(again) == {"Mixed.LeaksAMode": "passed", "Mixed.NeedsTheMode": "failed"}


def test_a_program_needs_a_gpu_unless_told_otherwise(assay, troubled):
    outcome = assay("run", "--gtest", troubled, "--filter", "*/Plain.One", report=True)
    has_gpu = outcome.report["jobs"][0]["environment"].get("gpus")
    assert outcome.status == (0 if has_gpu else 3)


def test_a_program_that_cannot_start_gets_the_cause(assay, troubled, tmp_path):
    def refusal(change):
        program = tmp_path / "changed"
        program.write_bytes(change(troubled.read_bytes()))
        program.chmod(0o755)
        outcome = assay("run", "--gtest", program, "--device", "cpu")
        assert outcome.status == 2
        return outcome.stdout + outcome.stderr

    assert "POWER" in refusal(lambda elf: elf[:18] + b"\x15\x00" + elf[20:])
    assert "libq.so.6" in refusal(lambda elf: elf.replace(b"libm.so.6", b"libq.so.6"))
    assert "newer glibc" in refusal(lambda elf: re.sub(rb"GLIBC_2\.34", b"GLIBC_2.99", elf))
    assert "GoogleTest program" in refusal(lambda _: Path(shutil.which("true")).read_bytes())


def test_assay_add_test_sends_a_ctest_test_to_the_server(daemon, troubled, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(user NONE)
        enable_testing()
        include({ROOT}/cmake/AssayAddTest.cmake)
        add_executable(troubled IMPORTED)
        set_target_properties(troubled PROPERTIES IMPORTED_LOCATION {troubled})
        assay_add_test(troubled NAME good DEVICE cpu ARGS --gtest_filter=Plain.*)
        assay_add_test(troubled NAME bad DEVICE cpu FLAGS --filter */Mixed.Fails)
    """)
    configure = ["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DASSAY_PROGRAM={ASSAY}"]
    subprocess.run(configure, check=True, capture_output=True)

    def ctest(name):
        command = ["ctest", "--test-dir", tmp_path / "build", "-V", "-R", name]
        env = client_environment(daemon.address)
        return subprocess.run(command, env=env, capture_output=True, text=True)

    good, bad = ctest("good"), ctest("bad")
    assert (good.returncode, "2 passed, 0 failed" in good.stdout) == (0, True)
    assert (bad.returncode != 0, "0 passed, 1 failed" in bad.stdout) == (True, True)
