"""Who may call the daemon, and what each caller sees."""

import http.client
import re
import subprocess
from urllib.parse import urlsplit

import pytest
from api import Api, Code, code_of, eventually, pb, refused, small_test, spec_of, state
from ci_project import A, CiProject
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import ASSAYD, ROOT, Daemon, run_assay
from secure_daemon import SecureDaemon, certify

METHODS = [method.name for method in pb.DESCRIPTOR.services_by_name["Assay"].methods]
CASE = "suite/add/float32/cpu/eager"
ROUTES = ["/", "/job", "/history", "/data/host", "/data/job", "/data/history"]


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with SecureDaemon(tmp_path_factory.mktemp("secure")) as running:
        yield running


def outcomes(api, job_id, digest, doomed=None):
    """The status of every RPC, aimed at this job and this file."""
    code = {"device": "cpu", "sources": [{"path": "k.c", "digest": digest}]}
    spec = spec_of(small_test(kernels=[code]))
    calls = {
        "SubmitJob": lambda: api.submit(spec),
        "WatchJob": lambda: api.wait(job_id),
        "GetJob": lambda: api.call("GetJob", job_id=job_id, include_spec=True),
        "CancelJob": lambda: api.call("CancelJob", job_id=job_id),
        "ListCases": lambda: list(api.call("ListCases", spec=spec)),
        "FindMissingFiles": lambda: api.missing(digest),
        "UploadFile": lambda: api.upload(b"something else"),
        "DownloadFile": lambda: api.download(digest),
        "DeleteJob": lambda: api.call("DeleteJob", job_id=doomed or job_id),
        "GetCaseHistory": lambda: api.call("GetCaseHistory", name=CASE),
        "GetLatestRuns": lambda: api.call("GetLatestRuns", names=[CASE], owner="ann"),
    }
    return {name: code_of(calls.get(name, lambda name=name: api.call(name))) for name in METHODS}


@pytest.fixture(scope="module")
def anns(host):
    api = host.api("ann-secret")
    return api.run()[0].id, api.upload(b"/* Ann's own. */")


def test_every_rpc_serves_its_owner(host, anns):
    api = host.api("ann-secret")
    assert set(outcomes(api, *anns, doomed=api.run()[0].id).values()) == {Code.OK}


@pytest.mark.parametrize("token", [None, "wrong-secret", "ann-secre", "ann", "ann-secret x"])
def test_every_rpc_refuses_missing_and_wrong_tokens(host, anns, token):
    assert set(outcomes(host.api(token), *anns).values()) == {Code.UNAUTHENTICATED}
    assert "secre" not in host.log.read_text()


def test_a_foreign_certificate_or_plain_text_gets_nowhere(host, anns):
    for api in (host.api(certificate="stranger"), Api(host.address, "ann-secret")):
        assert set(outcomes(api, *anns).values()) <= {Code.UNAVAILABLE, Code.UNAUTHENTICATED}


@pytest.mark.parametrize("other", [{"token": "bob-secret"}, {"certificate": "cat"}])
def test_another_owner_finds_nothing(host, anns, other):
    job_id, digest = anns
    api = host.api(**other)
    refusals = {name: code for name, code in outcomes(api, *anns).items() if code != Code.OK}
    assert refusals == {
        **dict.fromkeys(["SubmitJob", "ListCases"], Code.FAILED_PRECONDITION),
        **dict.fromkeys(["WatchJob", "GetJob", "CancelJob", "DownloadFile"], Code.NOT_FOUND),
        **dict.fromkeys(["DeleteJob", "GetLatestRuns"], Code.NOT_FOUND),
    }
    assert not api.call("GetCaseHistory", name=CASE).runs
    assert not api.call("GetLatestRuns", names=[CASE]).runs[0].job_id
    assert not api.call("ListJobs", filter={"id_prefix": job_id}).jobs
    assert api.missing(digest) == [digest]
    assert job_id not in [job.id for job in api.call("ListJobs").jobs]
    assert "ann" not in api.call("GetMetrics").text


def pages(host, job_id, **credentials):
    return {route: host.get(f"{route}?id={job_id}&case={CASE}", **credentials) for route in ROUTES}


def test_no_route_is_left_out():
    source = (ROOT / "server/daemon/web/site.cc").read_text()
    assert set(re.findall(r'path [=!]= "(.*?)"', source)) == set(ROUTES)


@pytest.mark.parametrize(
    "who",
    [{"token": "ann-secret"}, {"token": "ann-secret", "as_browser": True}, {"certificate": "ops"}],
)
def test_every_route_serves_its_owner_and_an_admin(host, anns, who):
    for route, (status, text) in pages(host, anns[0], **who).items():
        assert status == 200 and (anns[0] in text) == route.startswith("/data/"), route


@pytest.mark.parametrize("as_browser", [False, True])
@pytest.mark.parametrize("token", [None, "wrong-secret", "ann-secre", "ann", "ann-secret x"])
def test_every_route_refuses_missing_and_wrong_tokens(host, anns, token, as_browser):
    answers = pages(host, anns[0], token=token, as_browser=as_browser)
    assert {status for status, _ in answers.values()} == {401}
    assert "secre" not in host.log.read_text()


def test_the_page_refuses_a_foreign_certificate_and_plain_text(host):
    with pytest.raises(OSError):
        host.get("/", certificate="stranger")
    plain = http.client.HTTPConnection(urlsplit(host.page).netloc)
    with pytest.raises((OSError, http.client.HTTPException)):
        plain.request("GET", "/")
        plain.getresponse()


@pytest.mark.parametrize(
    "other", [{"token": "bob-secret", "as_browser": True}, {"certificate": "cat"}]
)
def test_another_owner_finds_nothing_on_any_route(host, anns, other):
    assert host.get(f"/data/job?id={anns[0]}", token="ann-secret")[0] == 200
    for route, (status, text) in pages(host, anns[0], **other).items():
        assert status == (404 if route.endswith("job") else 200), route
        assert status == 404 or anns[0] not in text


def test_flaky_cases_and_last_are_each_owners_own(tmp_path, monkeypatch):
    monkeypatch.setenv("ASSAYD_TOKENS", "ann one, bob two, root three admin")
    with Daemon(tmp_path, "--no-sandbox") as daemon:
        project = CiProject(tmp_path, daemon.address)

        def as_owner(token, *args):
            return project(*args, env={"ASSAY_TOKEN": token})

        assert as_owner("one", "run", "s.yaml").status == 0
        project.storm.touch()
        assert as_owner("two", "run", "s.yaml").status == 1
        assert A not in as_owner("three", "flaky").stdout
        assert as_owner("one", "run", "s.yaml").status == 1
        seen = [A in as_owner(token, "flaky").stdout for token in ("one", "two", "three")]
        assert seen == [True, False, True]
        assert "no job yet" in as_owner("three", "show", "last").stderr


def test_a_running_job_is_its_owners_and_an_admins(host):
    ann, bob = host.api("ann-secret"), host.api("bob-secret")
    job_id = ann.occupy()
    for method in ("WatchJob", "GetJob", "CancelJob"):
        with refused(Code.NOT_FOUND):
            list(bob.call(method, job_id=job_id))
    assert state(ann.job(job_id)) == "running"
    host.api("root-secret").call("CancelJob", job_id=job_id)
    assert state(ann.wait(job_id)[0]) == "cancelled"


def test_request_ids_are_each_owners_own(host):
    jobs = [host.api(token).submit(request_id="same") for token in ("ann-secret", "bob-secret")]
    assert [job.owner for job in jobs] == ["ann", "bob"]


@pytest.mark.parametrize("admin", [{"token": "root-secret"}, {"certificate": "ops"}])
def test_an_admin_sees_all(host, anns, admin):
    job_id, digest = anns
    api = host.api(**admin)
    assert api.wait(job_id)[0].owner == "ann"
    assert job_id in [job.id for job in api.call("ListJobs").jobs]
    assert api.download(digest) == b"/* Ann's own. */"


def test_health_needs_no_credentials(host):
    answer = health_pb2_grpc.HealthStub(host.api().channel).Check(health_pb2.HealthCheckRequest())
    assert answer.status == answer.SERVING


def test_the_client_takes_a_token_or_a_certificate(host):
    def status(*flags, **env):
        flags = ("jobs", "--tls-ca", "ca.pem", *flags)
        return run_assay(*flags, server=host.address, cwd=host.folder, env=env).status

    assert status(ASSAY_TOKEN="ann-secret") == 0
    assert status("--tls-cert", "cat.pem", "--tls-key", "cat.key") == 0
    assert status(ASSAY_TOKEN="wrong") == 3
    assert "add --tls" in run_assay("jobs", server=host.address).stderr


def test_tokens_and_certificates_reload_without_a_restart(tmp_path):
    def accepts(**credentials):
        return code_of(lambda: host.api(**credentials).call("GetHost")) == Code.OK

    with SecureDaemon(tmp_path) as host:
        (tmp_path / "new").write_text("ann new-secret\n")
        (tmp_path / "new").replace(tmp_path / "tokens")
        certify(tmp_path, "host", "other-ca")
        eventually(lambda: accepts(token="new-secret", ca="other-ca"))
        assert not accepts(token="ann-secret", ca="other-ca")
        statuses = [
            host.get("/", token, ca="other-ca")[0] for token in ("new-secret", "ann-secret")
        ]
        assert statuses == [200, 401]

        with (tmp_path / "tokens").open("a") as tokens:
            tokens.write("lonely-secret\n")
        eventually(lambda: "tokens:2: expected" in host.log.read_text())
        assert accepts(token="new-secret", ca="other-ca")
    assert "secret" not in host.log.read_text()


def test_tokens_come_from_the_environment_too(tmp_path, monkeypatch):
    monkeypatch.setenv("ASSAYD_TOKENS", "ann one, bob two")
    with Daemon(tmp_path) as daemon:
        assert Api(daemon.address, "two").call("GetHost").owner == "bob"
        with refused(Code.UNAUTHENTICATED, "needs a bearer token"):
            Api(daemon.address).call("GetHost")


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--listen 0.0.0.0:0", "--insecure"),
        ("--listen [::]:0 --token-file tokens", "--insecure"),
        ("--listen :0 --tls-cert host.pem --tls-key host.key", "--insecure"),
        ("--listen 127.0.0.1:0 --tls-cert host.pem --tls-key cat.key", "is not the key of"),
        ("--listen 127.0.0.1:0 --tls-cert tokens --tls-key host.key", "holds no certificate"),
        ("--listen 127.0.0.1:0 --client-ca ca.pem", "--tls-cert"),
    ],
)
def test_unsafe_or_broken_settings_are_refused(host, tmp_path, flags, reason):
    command = [ASSAYD, "--state-dir", tmp_path, "--metrics-listen", "off", *flags.split()]
    done = subprocess.run(command, cwd=host.folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert reason in done.stderr
