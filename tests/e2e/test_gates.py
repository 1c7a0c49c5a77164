"""What turns a run's exit status green or red: known failures, empty shards, broken kernels."""

from xml.etree import ElementTree

import pytest
from ci_project import A, B, by_name, job_of
from harness import Daemon
from user_kernels import relu


@pytest.mark.parametrize("kind", ["job", "report", "label"])
def test_only_known_failures_are_excused(ci, kind):
    main = ci.run(branch="main", broken="a")
    ci("wait", "last", "--json=main.json")
    known = {"job": job_of(main)[:8], "report": "main.json", "label": "branch=main"}[kind]
    flags = ["--known-failures", known]

    same = ci.run(*flags, "--junit=junit.xml", "--metrics-file=run.prom", broken="a")
    assert same.status == 0 and by_name(same)[A]["known_failure"]
    assert same.stdout.endswith("Known failures: 1 of 1.\n1 passed, 1 failed, 0 skipped\n")
    assert ElementTree.parse(ci.folder / "junit.xml").getroot().get("failures") == "1"
    assert "assay_run_exit_status 0" in (ci.folder / "run.prom").read_text()
    assert ci("wait", job_of(same), *flags).status == 0

    worse = ci.run(*flags, broken="ab")
    assert worse.status == 1 and not by_name(worse)[B]["known_failure"]
    assert ci.run(*flags, "--filter", A, broken="a").status == 0
    assert ci.run(*flags, "--min-passed=2", broken="a").status == 5


def test_a_label_means_the_latest_verdict_on_any_host(ci, tmp_path_factory):
    flags = ["--known-failures=branch=main"]
    nothing = ci.run(*flags, broken="a")
    assert nothing.status == 1 and "no earlier job" in nothing.stderr
    ci.run(branch="main", broken="ab")
    with Daemon(tmp_path_factory.mktemp("other")) as other:
        both = f"--server={ci.server},{other.address}"
        assert ci.run(*flags, both, broken="ab").status == 0
        ci.run(f"--server={other.address}", branch="main", broken="a")
        assert ci.run(*flags, both, broken="ab").status == 1
        assert ci.run(*flags, both, broken="a").status == 0


def test_a_commit_is_not_excused_by_its_own_first_attempt(ci):
    flags = ["--known-failures=branch=main"]
    ci.run(branch="main", commit="good")
    for _ in range(2):
        assert ci.run(*flags, branch="main", commit="bad", broken="a").status == 1
    assert ci.run(*flags, branch="main", commit="bad", dirty="true", broken="a").status == 0
    assert ci.run(*flags, branch="main", commit="next", broken="a").status == 0


def test_an_old_pipeline_that_runs_again_is_not_the_head(ci):
    for commit, broken in [("old", "a"), ("fix", ""), ("old", "a")]:
        ci.run(branch="main", commit=commit, broken=broken)
    assert ci.ask("history", A)["passed_after"]["labels"]["commit"] == "fix"
    assert ci.run("--known-failures=branch=main", branch="topic", broken="a").status == 1


def test_the_legs_of_a_matrix_are_told_apart(ci):
    fast = job_of(ci.run(branch="main", matrix="fast", broken="a"))
    plain = job_of(ci.run(branch="main", matrix="plain", broken="b"))
    main = "--known-failures=branch=main"
    assert ci.run(main, matrix="fast", broken="a").status == 0
    assert ci.run(main, matrix="fast", broken="b").status == 1
    assert ci.run(main, "--known-failures=matrix=fast", broken="b").status == 1
    assert ci.run(f"--known-failures={fast}", f"--known-failures={plain}", broken="ab").status == 0
    assert ci.run(main, f"--known-failures={fast}").status == 2


@pytest.mark.parametrize("kind", ["label", "job"])
def test_crashes_hide_no_new_failure(ci, kind):
    def run(fault, *flags):
        (ci.folder / "k.c").write_text(relu(fault, ["stdlib.h"]))
        target = ["--op=relu", "--kernel=k.c", "--shape=8", "--device=cpu", "--mode=eager"]
        return ci("run", *target, "--repeat=40", *flags, report=True)

    def status(before, after):
        main = run(before, "--label=branch=main")
        outcome = run(after, "--known-failures", "branch=main" if kind == "label" else job_of(main))
        ci("wait", job_of(main), "--json=a.json"), ci("wait", job_of(outcome), "--json=b.json")
        for pair in [("a.json", "b.json"), (job_of(main), job_of(outcome))]:
            assert ci("diff", *pair, "--exit-code").status == outcome.status
        return outcome.status

    wrong, crash = "return ASSAY_OK;", "abort();"
    assert status(crash, crash) == 0
    assert status(wrong, crash) == 1
    assert status(crash, wrong) == 1


def test_other_statuses_stand(ci):
    ci.run(branch="main", broken="a")
    (ci.folder / "more.yaml").write_text(
        "tests: [{name: t, op: relu, devices: cuda:7, inputs: {x: [1]}}]"
    )
    assert ci.run("more.yaml", "--known-failures=branch=main", broken="a").status == 3
    assert ci.run("--known-failures=absent.json").status == 2

    many = ["--repeat=300", "--filter=s/a/*"]
    known = job_of(ci.run(*many, broken="a"))
    cut_short = ci.run(*many, "--known-failures", known, "--fail-fast", broken="a")
    assert cut_short.status == 1 and "left cases unrun" in cut_short.stdout


def test_diff_gates_likewise(ci):
    clean, one, two = (job_of(ci.run(broken=tests)) for tests in ("", "a", "ab"))
    empty = job_of(ci.run("--filter=none"))
    only_a = job_of(ci.run("--filter", A))
    for before, after, status in [
        (one, one, 0),
        (two, one, 0),
        (one, two, 1),
        (only_a, two, 1),
        (one, clean, 0),
        (one, empty, 5),
    ]:
        assert ci("diff", before, after, "--exit-code").status == status
        assert ci("diff", before, after).status == 0
    assert ci("diff", one, empty, "--exit-code", "--allow-empty").status == 0


def test_an_empty_shard_may_be_green_but_skips_are_not(ci):
    assert ci.run("--shard=3/3").status == 5
    empty = ci.run("--shard=3/3", "--allow-empty", "--min-passed=1")
    assert empty.status == 0 and "No case matches" in empty.stdout
    (ci.folder / "a.c").write_text(relu("return ASSAY_UNSUPPORTED;"))
    assert ci("run", "s.yaml", "--filter", A, "--allow-empty").status == 5


WARNINGS = "".join(f'#warning "number {i} of many"\n' for i in range(80))


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (relu("no_such_name;"), "no_such_name"),
        (WARNINGS + relu("no_such_name;"), "no_such_name"),
        ("int other;", "does not export"),
        (relu("nowhere();", head="void nowhere(void);"), "nowhere"),
    ],
    ids=["error", "after_warnings", "no_entry", "link"],
)
def test_keep_going_fails_only_the_kernel_that_does_not_compile(ci, code, said):
    (ci.folder / "a.c").write_text(code)
    (ci.folder / "s.yaml").write_text(
        (ci.folder / "s.yaml").read_text().replace("name: a,", "name: a, xfail: {reason: wrong},")
    )
    assert ci("run", "s.yaml").status == 2
    outcome = ci("run", "s.yaml", "--keep-going", "--junit=junit.xml", report=True)
    assert (outcome.status, outcome.failed_checks) == (1, {"compile"})
    assert by_name(outcome)[B]["verdict"] == "VERDICT_PASSED"
    [failure] = ElementTree.parse(ci.folder / "junit.xml").iter("failure")
    assert (
        failure.get("type") == "compile" and said in failure.get("message") and said in failure.text
    )


def test_keep_going_covers_python_and_references(run_python):
    run_python.write("bad.py", "import numpy\ndef relu(x:\n")
    run_python.write("good.py", "import numpy\ndef relu(x): return numpy.maximum(x, 0)\n")
    run_python.write("bad.c", "not C")
    run_python.write(
        "s.yaml",
        """
        defaults: {devices: cpu, modes: eager, inputs: {x: [1, -2]}}
        tests:
          - {name: good, op: relu, kernel: good.py}
          - {name: bad, op: relu, kernel: bad.py}
          - {name: judge, kernel: "good.py:relu", reference: bad.c, outputs: {out: {shape: [2]}}}
        """,
    )
    outcome = run_python("s.yaml", "--keep-going")
    assert outcome.failed_checks == {"compile"}, outcome.stderr
    assert {result["test"] for result in outcome.with_verdict("failed")} == {"bad", "judge"}
    assert len(outcome.with_verdict("passed")) == 1
