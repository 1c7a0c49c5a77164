"""assay.toml: its defaults, and what a checkout may not do with it."""

import shlex

import pytest
from api import Api
from ci_project import A, CiProject, by_name
from harness import Daemon
from secure_daemon import SecureDaemon


def configure(project, text):
    (project.folder / "assay.toml").write_text(text)


def test_a_bare_run_does_the_job_from_any_folder_of_the_checkout(ci):
    configure(
        ci,
        f"""
        server = "{ci.server}"
        suites = ["s.yaml"]
        seed = 7
        junit = "junit.xml"
        keep_going = true
        max-slowdown = "3%"
        label = {{ team = "gemm", tier = 1 }}
        """,
    )
    deep = ci.folder / "src" / "deep"
    deep.mkdir(parents=True)
    assert "nothing to test" in ci("run", server=None, cwd=deep).stderr
    (ci.folder / ".git").mkdir()
    (ci.folder / "a.c").write_text("not C")
    outcome = ci("run", "--label=tier=2", server=None, cwd=deep, report=True)
    [job] = outcome.report["jobs"]
    assert (outcome.status, job["seed"]) == (1, "7")
    assert job["labels"] == {"team": "gemm", "tier": "2"}
    assert (ci.folder / "junit.xml").exists()
    assert job["id"] in ci("jobs", server=None).stdout


def test_flags_beat_variables_which_beat_the_file(ci, daemon):
    configure(ci, f'server = "{ci.server}"\nsuites = "s.yaml"\nseed = 7\nfilter = ["s/b/*"]')
    dead = f"unix:{ci.folder}/none"

    def run(*flags, server=None):
        return ci("run", *flags, server=server, report=True)

    job = run(server=daemon.address).report["jobs"][0]["id"]
    assert Api(daemon.address).job(job).seed == 7
    outcome = run(f"--server={ci.server}", "--seed=8", "--filter=s/a/*", server=dead)
    assert outcome.report["jobs"][0]["seed"] == "8" and list(by_name(outcome)) == [A]
    own = run("--op=relu", "--shape=1", "--filter=*", "--device=cpu")
    assert {result["suite"] for result in own.results} == {"relu"}
    assert len(run("s.yaml", "--no-defaults").results) == 2
    assert ci("jobs", "--no-config", server=None).status == 2


def test_a_replay_is_not_changed_by_the_defaults(ci):
    configure(ci, 'suites = "s.yaml"\nshard = "2/2"\nmin-passed = 5')
    ci.break_only("ab")
    [failed] = ci("run", report=True).results
    again = ci(*shlex.split(failed["replay"])[1:], report=True)
    assert list(by_name(again)) == [failed["name"]]


def test_a_file_from_windows_reads_alike(ci):
    (ci.folder / "assay.toml").write_bytes(b'\xef\xbb\xbf# caf\xc3\xa9\r\nsuites = ["s.yaml"] \r\n')
    assert ci("run").status == 0


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("suite = 1", "assay.toml:2: suite: there is no such key; did you mean 'suites'?"),
        ("seed = ", "assay.toml:2:8: "),
        ("seed = [1, 2]", "expected one value"),
        ('shuffle = "yes"', "expected true or false"),
        ('repeat = "many"', "assay.toml:2: repeat: "),
        ("[run]\nseed = 1", "there is no such key"),
        ('token-file = "secret"', "credentials do not belong"),
        ('summary = "../elsewhere.md"', "outside the project's folder"),
        ('json = "link"', "outside the project's folder"),
    ],
)
def test_a_mistake_is_named(assay, tmp_path, line, reason):
    (tmp_path / "assay.toml").write_text(f"\n{line}\n")
    (tmp_path / "link").symlink_to(tmp_path.parent / "not-there")
    outcome = assay("run", "--op=relu")
    assert outcome.status == 2 and reason in outcome.stderr


def test_a_token_goes_only_where_the_user_chose(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "tokens").write_text("ann secret")
    (tmp_path / "token").write_text("secret")
    with Daemon(tmp_path, f"--token-file={tmp_path}/tokens") as host:
        project = CiProject(tmp_path, None)
        configure(project, f'server = "{host.address}"\nsuites = "s.yaml"')
        token = {"ASSAY_TOKEN": "secret"}
        for outcome in [
            project("run", env=token),
            project("jobs", env={"ASSAY_TOKEN_FILE": "token"}),
            project("info", "--token-file=token"),
        ]:
            assert outcome.status == 2 and "assay trust" in outcome.stderr
        assert not Api(host.address, "secret").call("ListJobs").jobs

        assert project("run", env=token, server=host.address).status == 0
        assert host.address in project("trust").stdout
        assert project("run", env=token).status == 0
        configure(project, f'server = ["{host.address}", "unix:other"]')
        assert "assay trust" in project("jobs", env=token).stderr


@pytest.mark.parametrize(("place", "mode"), [("home/token", 0o644), ("token", 0o600)])
def test_a_checkout_cannot_upload_the_users_own_files(ci, tmp_path, monkeypatch, place, mode):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    configure(ci, f'server = "{ci.server}"\nsuites = "s.yaml"')
    private = (ci.folder / "a.c").rename(tmp_path / place)
    private.chmod(mode)
    (ci.folder / "a.c").symlink_to(private)
    for command in (["run"], ["run", "--list"], ["submit"]):
        outcome = ci(*command, server=None)
        assert outcome.status == 2 and f"{private}, from outside the project" in outcome.stderr
    assert not [path for path in (ci.daemon.state_dir / "files").rglob("*") if path.is_file()]
    assert ci("run").status == 0
    ci("trust")
    assert ci("run", server=None).status == 0


def test_an_authority_is_part_of_what_is_trusted(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("ASSAYD_TOKENS", "zoe secret")
    with SecureDaemon(tmp_path) as host:
        project = CiProject(tmp_path, None)
        configure(project, f'server = "{host.address}"\ntls-ca = "ca.pem"')
        token = {"ASSAY_TOKEN": "secret"}
        assert "assay trust" in project("jobs", env=token, server=host.address).stderr
        assert "assay trust" in project("jobs", "--tls-cert=cat.pem", "--tls-key=cat.key").stderr
        assert project("jobs", "--tls-ca=ca.pem", env=token, server=host.address).status == 0
        project("trust")
        assert project("jobs", env=token).status == 0
        (tmp_path / "ca.pem").write_bytes((tmp_path / "other-ca.pem").read_bytes())
        assert "assay trust" in project("jobs", env=token).stderr
