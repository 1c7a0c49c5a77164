"""Talks to a daemon through stubs made from the .proto files, without the `assay` client."""

import hashlib
import sys
import time
from contextlib import contextmanager

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass
from harness import ROOT

sys.path.append(str(ROOT / "proto"))
pb, _services = grpc.protos_and_services("assay/v1/service.proto")
_jobs = grpc.protos("assay/v1/job.proto")
_results = grpc.protos("assay/v1/result.proto")

Code = grpc.StatusCode
HANG = b"""
#include <assay/kernel.h>
#include <unistd.h>
ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) { for (;;) pause(); }
"""


def state(job):
    return _jobs.JobState.Name(job.state).removeprefix("JOB_STATE_").lower()


def verdict(result):
    """Such as "passed", or for a skip its cause."""
    if result.skip_cause:
        return _results.SkipCause.Name(result.skip_cause).removeprefix("SKIP_CAUSE_").lower()
    return _results.Verdict.Name(result.verdict).removeprefix("VERDICT_").lower()


def digest_of(data):
    return hashlib.sha256(data).hexdigest()


def shape(*sizes):
    return {"extents": [{"size": size} for size in sizes]}


def small_test(name="add", size=8, devices=("cpu",), **kernel_keys):
    """A test with one case, which passes."""
    inputs = {"tensors": [{"name": tensor, "shape": shape(size)} for tensor in ("x", "y")]}
    kernel = {"op": "add", "modes": ["MODE_EAGER"], "inputs": inputs} | kernel_keys
    return {"name": name, "devices": devices, "kernel": kernel}


def failing_test(name="wrong"):
    wrong = {"name": "out", "shape": shape(1), "literal": {"values": [{"real": 1e9}]}}
    return small_test(name, size=1, expected_outputs=[wrong])


def spec_of(*tests, **options):
    return {"suites": [{"name": "suite", "tests": tests or [small_test()]}], "options": options}


def eventually(condition):
    """Waits for `condition()` to give something true, and returns it."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def code_of(call):
    try:
        call()
    except grpc.RpcError as error:
        return error.code()
    return Code.OK


@contextmanager
def refused(code, text="", for_now=False):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code() == code, caught.value
    assert text in caught.value.details()
    assert (("assay-retry", "later") in caught.value.trailing_metadata()) == for_now


class Api:
    """One connection of its own, with the limits that any gRPC client has by default."""

    def __init__(self, address, token=None, tls=None):
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        if tls:
            self.channel = grpc.secure_channel(address, tls, options)
        else:
            self.channel = grpc.insecure_channel(address, options)
        self.stub = _services.AssayStub(self.channel)
        metadata = [("authorization", f"Bearer {token}")] if token else []
        self.options = {"metadata": metadata, "timeout": 3600}

    def send(self, method, request):
        return getattr(self.stub, method)(request, **self.options)

    def call(self, method, **fields):
        request = pb.DESCRIPTOR.services_by_name["Assay"].methods_by_name[method].input_type
        return self.send(method, GetMessageClass(request)(**fields))

    def submit(self, spec=None, request_id=""):
        return self.call("SubmitJob", spec=spec or spec_of(), request_id=request_id)

    def job(self, job_id):
        return self.call("GetJob", job_id=job_id).job

    def wait(self, job_id, position=0):
        """The job as it ended, and its results."""
        messages = list(self.call("WatchJob", job_id=job_id, position=position))
        return messages[-1].job, [result for message in messages for result in message.results]

    def run(self, spec=None):
        return self.wait(self.submit(spec).id)

    def upload(self, data, **header):
        header = {"digest": digest_of(data), "size": len(data)} | header
        chunks = [{"data": data[at : at + 2**20]} for at in range(0, len(data), 2**20)]
        self.send("UploadFile", (pb.UploadFileRequest(**fields) for fields in [header, *chunks]))
        return header["digest"]

    def download(self, digest):
        return b"".join(chunk.data for chunk in self.call("DownloadFile", digest=digest))

    def missing(self, *digests):
        return list(self.call("FindMissingFiles", digests=digests).digests)

    def metric(self, series):
        lines = self.call("GetMetrics").text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(series + " "))

    def endless_spec(self):
        """A job that holds one worker until it is cancelled."""
        code = {"device": "cpu", "sources": [{"path": "hang.c", "digest": self.upload(HANG)}]}
        return spec_of(small_test("hang", kernels=[code]), timeout={"seconds": 600})

    def occupy(self):
        """Starts such a job, and returns its id once it runs."""
        job_id = self.submit(self.endless_spec()).id
        job = eventually(lambda: (job := self.job(job_id)).state >= _jobs.JOB_STATE_RUNNING and job)
        assert state(job) == "running", job.message
        return job_id
