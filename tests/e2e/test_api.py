"""The daemon's API, as any gRPC client sees it."""

import os
import subprocess
import sys

import grpc
import pytest
from api import Api, Code, digest_of, failing_test, refused, small_test, spec_of, state, verdict
from google.protobuf.descriptor_pool import DescriptorPool
from google.rpc import error_details_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from grpc_status import rpc_status
from harness import ROOT, Daemon


@pytest.fixture
def api(daemon):
    return Api(daemon.address)


def test_a_job_is_watched_from_any_position(api):
    job, results = api.run(spec_of(small_test(), failing_test(), repeat=5))
    assert (state(job), job.case_count) == ("finished", 10)
    assert (job.counts.passed, job.counts.failed) == (5, 5)
    assert job.environment.assay_version and job.environment.cpu
    times = [stamp.ToNanoseconds() for stamp in (job.create_time, job.start_time, job.end_time)]
    assert times == sorted(times)
    assert sorted(result.index for result in results) == list(range(10))
    for position in (0, 3, 10):
        assert api.wait(job.id, position) == (job, results[position:])
    with refused(Code.OUT_OF_RANGE, "position"):
        api.wait(job.id, 11)


def test_many_results_fit_a_default_client_and_the_final_state_comes_last(api):
    job, _ = api.run(spec_of(repeat=20_000))
    messages = list(api.call("WatchJob", job_id=job.id))
    assert sum(message.ByteSize() for message in messages) > 4 * 2**20
    assert [state(m.job) for m in messages if m.HasField("job")] == ["running", "finished"]
    assert (state(messages[-1].job), messages[-1].next_position) == ("finished", 20_000)


def test_submitting_is_idempotent(api):
    request_id = os.urandom(8).hex()
    first = api.submit(spec_of(seed=1), request_id)
    assert api.submit(spec_of(seed=1), request_id).id == first.id
    assert api.submit(spec_of(seed=1)).id != api.submit(spec_of(seed=1)).id
    with refused(Code.ALREADY_EXISTS, "request_id"):
        api.submit(spec_of(seed=2), request_id)
    assert api.call("GetJob", job_id=first.id, include_spec=True).spec.options.seed == 1


def test_jobs_are_listed_newest_first_in_pages(api):
    ids = [api.submit().id for _ in range(4)]
    first = api.call("ListJobs", page_size=3)
    second = api.call("ListJobs", page_size=1, page_token=first.next_page_token)
    assert [job.id for job in [*first.jobs, *second.jobs]] == ids[::-1]


def test_listed_cases_are_those_that_run(api):
    spec = spec_of(small_test("a"), small_test("b"), repeat=3, shuffle=True)
    names = [name for message in api.call("ListCases", spec=spec) for name in message.names]
    assert names == [r.name for r in sorted(api.run(spec)[1], key=lambda result: result.index)]


def test_fail_fast_skips_the_rest_with_the_cause(api):
    job, results = api.run(spec_of(failing_test(), repeat=5000, fail_fast=True))
    assert (state(job), len(results)) == ("finished", 5000)
    assert {verdict(result) for result in results} == {"failed", "fail_fast"}


def test_cancelling_stops_a_running_kernel_and_leaves_an_ended_job_alone(api):
    job_id = api.occupy()
    api.call("CancelJob", job_id=job_id)
    job, results = api.wait(job_id)
    assert (state(job), [verdict(result) for result in results]) == ("cancelled", ["cancelled"])
    finished, _ = api.run()
    assert api.call("CancelJob", job_id=finished.id) == finished


def test_files_are_stored_whole_or_not_at_all(api):
    data = os.urandom(5 * 2**20 + 1)
    digest = digest_of(data)
    with refused(Code.INVALID_ARGUMENT, "size"):
        api.upload(data[:-1], digest=digest, size=len(data))
    with refused(Code.INVALID_ARGUMENT, "digest"):
        api.upload(data[::-1], digest=digest)
    assert api.missing(digest) == [digest]
    assert api.download(api.upload(data)) == data
    assert api.missing(digest) == []
    assert api.download(api.upload(b"")) == b""


def test_a_job_needs_its_files(api):
    code = {"device": "cpu", "sources": [{"path": "k.c", "digest": "0" * 64}]}
    with refused(Code.FAILED_PRECONDITION, "uploaded"):
        api.submit(spec_of(small_test(kernels=[code])))


@pytest.mark.parametrize(
    ("method", "fields", "named"),
    [
        ("SubmitJob", {}, "spec"),
        ("SubmitJob", {"spec": spec_of(), "request_id": "x" * 129}, "request_id"),
        ("SubmitJob", {"spec": spec_of(small_test(op="no_such_op"))}, "op"),
        ("SubmitJob", {"spec": spec_of(small_test(op="é" * 100_000))}, "op"),
        ("SubmitJob", {"spec": spec_of(small_test(dtypes=[99]))}, "dtypes"),
        ("SubmitJob", {"spec": spec_of(small_test(devices=["tpu"]))}, "devices"),
        ("SubmitJob", {"spec": spec_of(small_test(size=-1))}, "shape"),
        ("SubmitJob", {"spec": spec_of(small_test(), small_test())}, "name"),
        ("SubmitJob", {"spec": spec_of(repeat=-1)}, "repeat"),
        ("SubmitJob", {"spec": spec_of(shard={"index": 3, "count": 2})}, "shard"),
        ("ListCases", {}, "spec"),
        ("WatchJob", {}, "job_id"),
        ("WatchJob", {"job_id": "a", "position": -1}, "position"),
        ("GetJob", {}, "job_id"),
        ("CancelJob", {}, "job_id"),
        ("ListJobs", {"page_size": -1}, "page_size"),
        ("ListJobs", {"page_token": "1; DROP TABLE jobs"}, "page_token"),
        ("FindMissingFiles", {"digests": ["0" * 64, "A" * 64]}, "digests[1]"),
        ("DownloadFile", {"digest": "../jobs.db"}, "digest"),
    ],
)
def test_a_malformed_request_is_refused_by_field(api, method, fields, named):
    with refused(Code.INVALID_ARGUMENT, named):
        list(api.call(method, **fields))


def test_a_malformed_upload_is_refused_by_field(api):
    with refused(Code.INVALID_ARGUMENT, "digest"):
        api.upload(b"x", digest="../escaped")
    with refused(Code.INVALID_ARGUMENT, "size"):
        api.upload(b"x", size=-1)
    with refused(Code.INVALID_ARGUMENT, "digest"):
        api.send("UploadFile", iter([]))


def test_bytes_that_are_no_message_leave_the_daemon_up(api):
    with refused(Code.INTERNAL):  # gRPC's own answer, before any handler runs.
        api.channel.unary_unary("/assay.v1.Assay/SubmitJob")(b"\xff" * 64)
    assert api.run()[0].counts.passed == 1


def test_health_covers_the_service_and_each_device(api):
    health = health_pb2_grpc.HealthStub(api.channel)
    devices = {device.name: device.healthy for device in api.call("GetHost").devices}
    assert devices["cpu"]
    for name, healthy in ({"": True, "assay.v1.Assay": True} | devices).items():
        answer = health.Check(health_pb2.HealthCheckRequest(service=name))
        assert answer.status == (answer.SERVING if healthy else answer.NOT_SERVING)


def test_reflection_describes_every_service_that_it_lists(api):
    database = ProtoReflectionDescriptorDatabase(api.channel)
    services = set(database.get_services())
    assert {"assay.v1.Assay", "grpc.health.v1.Health"} <= services
    for name in services:
        assert DescriptorPool(database).FindServiceByName(name).methods


def test_the_example_python_client(daemon, tmp_path):
    protos = sorted((ROOT / "proto/assay/v1").glob("*.proto"))
    outputs = [f"--python_out={tmp_path}", f"--grpc_python_out={tmp_path}"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}"]
    subprocess.run([*protoc, *outputs, *protos], check=True)
    done = subprocess.run(
        [sys.executable, ROOT / "examples/python/client.py", daemon.address],
        env={"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "VERDICT_PASSED python/rows/float32/cpu/eager" in done.stdout
    assert done.stdout.endswith("4 passed, 0 failed, 0 skipped\n")


def details_of(call, kind):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    [packed] = rpc_status.from_call(caught.value).details
    detail = kind()
    assert packed.Unpack(detail)
    return detail


@pytest.mark.parametrize(
    ("method", "fields", "field"),
    [
        ("GetJob", {}, "job_id"),
        ("ListJobs", {"filter": {"states": [99]}}, "filter.states"),
        ("ListFlakyCases", {"page_token": "x"}, "page_token"),
        ("GetLatestRuns", {"end_time": {"seconds": 2**62}}, "end_time"),
        ("SubmitJob", {"spec": spec_of(repeat=-1)}, "options.repeat"),
        ("SubmitJob", {"spec": spec_of(small_test(op="é" * 3000))}, "suites[0].tests[0]"),
    ],
)
def test_a_bad_request_names_its_field_in_the_details(daemon, method, fields, field):
    api = Api(daemon.address)
    detail = details_of(lambda: api.call(method, **fields), error_details_pb2.BadRequest)
    [violation] = detail.field_violations
    assert violation.field == field and violation.description


def test_a_refusal_for_now_says_when_to_retry(tmp_path):
    with Daemon(tmp_path, "--max-jobs-per-owner=1") as daemon:
        api = Api(daemon.address)
        job_id = api.occupy()
        assert details_of(api.submit, error_details_pb2.RetryInfo).retry_delay.seconds > 0
        api.call("CancelJob", job_id=job_id)
