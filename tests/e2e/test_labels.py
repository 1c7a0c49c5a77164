"""Labels on jobs, and the ways to find a job."""

import subprocess

import pytest
from api import Api, Code, refused, spec_of
from ci_project import job_of
from user_kernels import relu

SHA = "0123456789abcdef0123456789abcdef01234567"
GITHUB = {
    "GITHUB_ACTIONS": "true",
    "GITHUB_SHA": SHA,
    "GITHUB_REF_NAME": "main",
    "GITHUB_SERVER_URL": "https://forge.example",
    "GITHUB_REPOSITORY": "team/kernels",
    "GITHUB_RUN_ID": "7",
}
GITLAB = {
    "GITLAB_CI": "true",
    "CI_COMMIT_SHA": SHA,
    "CI_COMMIT_REF_NAME": "main",
    "CI_PROJECT_PATH": "team/kernels",
    "CI_JOB_URL": "https://forge.example/team/kernels/actions/runs/7",
}
USUAL = {
    "commit": SHA,
    "branch": "main",
    "repository": "team/kernels",
    "link": GITLAB["CI_JOB_URL"],
}


@pytest.fixture
def labels_of(assay):
    def run(*flags, **env):
        outcome = assay(
            "run", "--op=relu", "--shape=1", "--device=cpu", *flags, env=env, report=True
        )
        return outcome.report["jobs"][0]["labels"]

    return run


@pytest.mark.parametrize(
    ("env", "changes"),
    [
        (GITHUB, {}),
        (GITLAB, {}),
        (
            GITHUB | {"GITHUB_HEAD_REF": "fix", "GITHUB_BASE_REF": "dev"},
            {"branch": "fix", "main_branch": "dev"},
        ),
        (
            GITHUB | {"GITHUB_HEAD_REF": "main", "GITHUB_BASE_REF": "main"},
            {"branch": "main (pull request)", "main_branch": "main"},
        ),
        (
            GITLAB | {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"},
            {"branch": "main (pull request)", "main_branch": "main"},
        ),
        (GITLAB | {"CI_DEFAULT_BRANCH": "trunk"}, {"main_branch": "trunk"}),
        (GITHUB | {"GITHUB_REF_NAME": "\x1b" + "é" * 600}, {"branch": "\\x1b" + "é" * 508 + "..."}),
    ],
)
def test_ci_gives_the_labels(labels_of, env, changes):
    assert labels_of(**env) == USUAL | changes


def test_flags_add_replace_and_remove(labels_of):
    flags = ["--label=branch=mine", "--label=link=", "--label=gpus=a,b=c"]
    assert labels_of(*flags, **GITHUB) == {
        "commit": SHA,
        "branch": "mine",
        "repository": "team/kernels",
        "gpus": "a,b=c",
    }


def test_git_gives_them_elsewhere(labels_of, tmp_path):
    def git(*words):
        command = ["git", "-c", "user.name=x", "-c", "user.email=x@example.invalid", *words]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    assert labels_of() == {}
    git("init", "-q", "-b", "topic")
    (tmp_path / "file").write_text("1")
    git("add", "file")
    git("commit", "-qm", "first")
    (tmp_path / "untracked").touch()
    clean = {"branch": "topic", "commit": git("rev-parse", "HEAD")}
    assert labels_of() == clean
    (tmp_path / "file").write_text("22")
    assert labels_of() == clean | {"dirty": "true"}
    git("checkout", "-qf", "--detach")
    assert labels_of() == {"commit": clean["commit"]}

    git("checkout", "-qb", "main")
    git("remote", "add", "origin", "unset")
    for url in (
        "git@forge.example:team/kernels.git",
        "https://me:secret@forge.example/team/kernels",
    ):
        git("remote", "set-url", "origin", url)
        assert labels_of()["repository"] == "team/kernels"
    kernel = ["--kernel", "it's.c"]
    (tmp_path / "it's.c").write_text(relu())
    assert "dirty" in labels_of(*kernel)
    git("add", "it's.c")
    git("commit", "-qm", "second")
    assert "dirty" not in labels_of(*kernel)
    git("branch", "-qu", "topic")
    assert "dirty" in labels_of(*kernel)


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        ({"k" * 65: "v"}, "1 to 64 bytes"),
        ({"k": "v" * 1025}, "1 to 1024 bytes"),
        ({"k": "two\nlines"}, "no control character"),
        ({f"k{i}": "v" for i in range(33)}, "the limit is 32"),
    ],
)
def test_labels_are_bounded(assay, daemon, labels, reason):
    outcome = assay("run", "--op=relu", *(f"--label={k}={v}" for k, v in labels.items()))
    assert outcome.status == 2 and reason in outcome.stderr
    with refused(Code.INVALID_ARGUMENT, reason):
        Api(daemon.address).submit(spec_of() | {"labels": labels})


def test_jobs_are_filtered_by_label_and_state(ci):
    odd = "' OR 1 -- %_"
    first, second = (
        job_of(ci.run(branch="main", commit=SHA, note=note)) for note in (odd, "plain")
    )
    api = Api(ci.server)
    running = api.occupy()

    def ids(*flags):
        return [job["id"] for job in ci.ask("jobs", *flags)["jobs"]]

    assert ids() == [running, second, first]
    assert ids("--label=branch=main") == ids("--state=finished,rejected") == [second, first]
    assert ids("--label=branch=main", f"--label=note={odd}") == [first]
    assert ids(f"--label=commit={SHA[:10]}") == [second, first]
    assert ids("--state=running") == [running]
    assert ids("--state=queued") == ids("--label=note=%") == []
    assert ids("--state=finished", "--limit=1") == [second]
    assert f"main at {SHA[:10]}, note={odd}" in ci("jobs").stdout
    assert ci("jobs", "--state=done").status == ci("jobs", "--label=branch=").status == 2
    assert "plain" not in api.call("GetMetrics").text
    assert ci("delete", "last").status == 2
    assert running in ci("cancel", "last").stdout


def test_a_prefix_must_be_unique(ci):
    assert "no job yet" in ci("show", "last").stderr
    api = Api(ci.server)
    ids = sorted(api.run()[0].id for _ in range(17))
    one = next(a for a, b in zip(ids, ids[1:], strict=False) if a[0] == b[0])
    outcome = ci("delete", one[0])
    assert outcome.status == 2 and "several jobs" in outcome.stderr
    assert ci("delete", one[:12]).stdout == f"deleted job {one}\n"
    assert "there is no job" in ci("show", one[:12]).stderr
