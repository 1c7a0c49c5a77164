"""What the daemon remembers of a case."""

import signal
import sys

from api import Api, Code, failing_test, refused, small_test, spec_of
from ci_project import A, B, CiProject, by_name, job_of
from harness import Daemon


def commits(history):
    marks = ["passed_before", "first_failure", "passed_after"]
    return [history[mark]["labels"]["commit"] if mark in history else None for mark in marks]


def test_history_names_the_commit_that_broke_a_case(ci):
    ci.run(branch="main", commit="c0", broken="a")
    ci.run(branch="main", commit="c1")
    ci.run(branch="main", commit="c2", broken="a")
    ci.run(branch="fix", commit="f1")
    ci.run(branch="main", commit="c3", broken="a")
    history = ci.ask("history", A)
    assert [run["verdict"][8] for run in history["runs"]] == list("FPFPF")
    assert commits(history) == ["c1", "c2", None]
    assert commits(ci.ask("history", A, "--limit=1")) == ["c1", "c2", None]
    assert len(ci.ask("history", A, "--label=branch=fix")["runs"]) == 1
    assert "first failed   main at c2, in job" in ci("history", A).stdout

    broken = ci.ask("jobs")["jobs"][0]["id"]
    ci.run(branch="topic", commit="t1", broken="a")
    assert commits(ci.ask("history", A)) == ["c1", "c2", None]
    ci("delete", "last")
    ci.run(branch="main", commit="c4")
    assert ci("rerun", broken).status == 1
    assert commits(ci.ask("history", A)) == ["c1", "c2", "c4"]
    assert "never failed" in ci("history", B).stdout
    unknown = ci("history", "s/a")
    assert unknown.status == 2 and "whole names" in unknown.stderr


def test_a_failure_says_whether_main_has_it(ci):
    assert "on_main" not in by_name(ci.run(branch="topic", broken="a"))[A]
    ci.run(branch="main", commit="c1", broken="a")
    ci.run(branch="main", dirty="true", broken="b")
    mine = ci.run("--junit=junit.xml", branch="topic", broken="ab")
    ci.run(branch="main", commit="c2", broken="b")
    for text in (
        mine.stdout,
        ci("show", job_of(mine)).stdout,
        (ci.folder / "junit.xml").read_text(),
    ):
        assert "already fails on main at c1" in text and "new: it passed on main at c1" in text
    assert mine.stdout.index("1 case (new)") < mine.stdout.index("1 case (already on main)")
    assert by_name(mine)[B]["on_main"]["verdict"] == "VERDICT_PASSED"

    assert "on_main" not in by_name(ci.run(repository="other", broken="b"))[B]
    ci.run("--filter", A, branch="trunk")
    assert "has not run this case" in ci.run(main_branch="trunk", broken="b").stdout


def flaky(ci):
    return {c["name"]: (int(c["passes"]), int(c["failures"])) for c in ci.ask("flaky")["cases"]}


def test_flaky_is_for_the_same_code_and_inputs(ci):
    ci.run()
    ci.run(broken="ab")
    ci.run(commit="another")
    ci.storm.touch()
    assert ci.run("--seed=1").status == 1
    assert flaky(ci) == {} and "No case has" in ci("flaky").stdout

    stormy = ci.run("--filter", A, "--shuffle")
    assert flaky(ci) == {A: (2, 1)}
    assert job_of(stormy) in ci("flaky").stdout
    ci.storm.unlink()
    calm = ci.run("--seed=1", broken="a")
    assert flaky(ci) == {A: (2, 1), B: (1, 1)}

    ci.daemon.stop(signal.SIGKILL)
    ci.daemon.start()
    assert ci("delete", job_of(calm)).status == 0
    assert flaky(ci) == {A: (2, 1)}
    assert ci("delete", job_of(stormy)).status == 0
    assert flaky(ci) == {}
    assert job_of(stormy) not in ci("history", A).stdout


def test_the_last_failure_outlives_a_deleted_one(ci):
    ci.run()
    ci.storm.touch()
    first, second = job_of(ci.run()), job_of(ci.run())
    ci("delete", second)
    assert {case["last_failure"]["job_id"] for case in ci.ask("flaky")["cases"]} == {first}


def test_a_report_in_a_pytest_project_is_no_change_of_its_code(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    with Daemon(tmp_path, "--no-sandbox", f"--python=own={sys.executable}") as host:
        project = CiProject(folder, host.address)
        storm = tmp_path / "storm"
        (folder / "test_it.py").write_text(
            f"import os\ndef test_it(): assert not os.path.exists({str(storm)!r})"
        )
        for status in (0, 1):
            assert project("run", "--pytest", "--device=cpu", "--junit=out.xml").status == status
            storm.touch()
        assert flaky(project) == {"pytest/project/test_it.py::test_it": (1, 1)}


def test_pages_and_a_job_of_several_transactions(ci):
    api = Api(ci.server)
    big = api.submit(spec_of(small_test(), repeat=51_000)).id
    small = [api.run(spec_of(small_test(), failing_test()))[0].id for _ in range(2)]
    names = [result.name for result in api.wait(big)[1]]
    for start in range(0, len(names), 1000):
        runs = api.call("GetLatestRuns", names=names[start : start + 1000]).runs
        assert all(run.job_id for run in runs)

    name = "suite/add/float32/cpu/eager"
    first = api.call("GetCaseHistory", name=name, page_size=2)
    second = api.call("GetCaseHistory", name=name, page_token=first.next_page_token)
    assert [run.job_id for run in [*first.runs, *second.runs]] == [*small[::-1], big]
    assert not second.next_page_token
    api.call("DeleteJob", job_id=big)
    with refused(Code.NOT_FOUND):
        api.call("DeleteJob", job_id=big)
    assert not api.call("GetLatestRuns", names=[name + "/repeat=2"]).runs[0].job_id
