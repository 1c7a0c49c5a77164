"""Submits a job to assayd and prints its results, with nothing but the code that protoc makes.

From the root of the repository, with a daemon running:

    pip install grpcio grpcio-tools
    mkdir -p stubs
    python -m grpc_tools.protoc -I proto --python_out=stubs --grpc_python_out=stubs \
        proto/assay/v1/*.proto
    PYTHONPATH=stubs python examples/python/client.py 127.0.0.1:7447
"""

import sys
import uuid
from collections.abc import Iterator

import grpc

from assay.v1 import job_pb2, result_pb2, service_pb2, service_pb2_grpc, suite_pb2, tensor_pb2


def shape(*sizes: int) -> tensor_pb2.Shape:
    return tensor_pb2.Shape(extents=[tensor_pb2.Extent(size=size) for size in sizes])


def gather_spec() -> job_pb2.JobSpec:
    x = tensor_pb2.Tensor(name="x", shape=shape(100, 16))
    index = tensor_pb2.Tensor(name="index", shape=shape(10), dtype=tensor_pb2.DTYPE_INT64)
    index.generator.integers.last = 99
    kernel = suite_pb2.KernelTest(
        op="gather",
        dtypes=[tensor_pb2.DTYPE_FLOAT16, tensor_pb2.DTYPE_FLOAT32],
        attrs={"axis": tensor_pb2.Attr(integer=0)},
        inputs=suite_pb2.KernelTest.Inputs(tensors=[x, index]),
    )
    test = suite_pb2.Test(name="rows", devices=["cpu"], kernel=kernel)
    return job_pb2.JobSpec(suites=[suite_pb2.Suite(name="python", tests=[test])])


def follow(stub: service_pb2_grpc.AssayStub, job_id: str) -> Iterator[result_pb2.CaseResult]:
    """Gives each result once, even if the connection breaks or the daemon restarts."""
    request = service_pb2.WatchJobRequest(job_id=job_id)
    while True:
        try:
            for message in stub.WatchJob(request, wait_for_ready=True):
                yield from message.results
                request.position = message.next_position
            return
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise


def main(address: str = "127.0.0.1:7447") -> int:
    with grpc.insecure_channel(address) as channel:
        stub = service_pb2_grpc.AssayStub(channel)
        job = stub.SubmitJob(
            service_pb2.SubmitJobRequest(spec=gather_spec(), request_id=uuid.uuid4().hex)
        )
        for result in follow(stub, job.id):
            print(result_pb2.Verdict.Name(result.verdict), result.name, result.reason)
        job = stub.GetJob(service_pb2.GetJobRequest(job_id=job.id)).job
    if job.message:
        print(job.message, file=sys.stderr)
    counts = job.counts
    print(
        f"{counts.passed} passed, {counts.failed + counts.flaky} failed, {counts.skipped} skipped"
    )
    return 0 if 0 < counts.passed == job.case_count else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
