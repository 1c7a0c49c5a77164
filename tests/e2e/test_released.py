"""What each release in tests/released/ offered and stored must still work."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
from collections import defaultdict
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2, duration_pb2, timestamp_pb2
from harness import BUILD, ROOT, Daemon, run_assay

RELEASES = sorted((ROOT / "tests/released").iterdir())
# The stored jobs are old, and would expire as the daemon starts.
KEEP_ALL = [f"--keep-{what}-seconds={100 * 365 * 86400}" for what in ("jobs", "files")]


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def stored(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(release / "stored.tar.gz") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def upgraded(stored):
    with Daemon(stored, *KEEP_ALL) as daemon:
        yield lambda *args, **options: run_assay(*args, server=daemon.address, **options)


def has_all_of(new, old):
    """A later version may add fields."""
    if isinstance(old, dict):
        return all(key in new and has_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(has_all_of, new, old))
    return new == old


@pytest.mark.parametrize(("name", "status"), [("passed", 0), ("failed", 1)])
def test_a_stored_job_opens_whole_and_runs_again(stored, upgraded, name, status):
    path = stored / f"{name}.json"
    old = json.loads(path.read_text())
    [job] = old["jobs"]
    outcome = upgraded("wait", job["id"], report=True)
    assert outcome.status == status, outcome.stderr
    del job["server"]
    assert has_all_of(outcome.report, old)

    same = upgraded("diff", path, job["id"])
    assert same.status == 0 and f"of {len(old['results'])} " in same.stdout
    for result in old["results"]:
        history = json.loads(upgraded("history", result["name"], "--json").stdout)
        runs = {run["job_id"]: run["verdict"] for run in history["runs"]}
        assert runs[job["id"]] == result["verdict"]
    assert upgraded("rerun", job["id"]).status == status


def test_every_flag_is_still_there(release):
    flags = defaultdict(set)
    for line in (release / "flags.txt").read_text().splitlines():
        *command, flag = line.split()
        flags[tuple(command)].add(flag)
    for (program, *words), old in flags.items():
        usage = subprocess.check_output([BUILD / "bin" / program, *words, "--help"], text=True)
        assert old - set(re.findall(r"--?\w[\w-]*", usage)) == set(), [program, *words]


def test_every_metric_is_still_there(release, upgraded):
    upgraded("run", "--op", "relu", "--device", "cpu", "--dtype", "float32", "--filter", "*/1")
    served = re.findall(r"^# TYPE (\w+)", upgraded("metrics", "--prometheus").stdout, re.MULTILINE)
    assert set((release / "metrics.txt").read_text().split()) - set(served) == set()


@pytest.fixture
def buf_breaking(release, tmp_path):
    # The release's descriptors lack those that they import. Sets of descriptors join end to end.
    imports = descriptor_pb2.FileDescriptorSet()
    for module in (duration_pb2, timestamp_pb2):
        module.DESCRIPTOR.CopyToProto(imports.file.add())
    image = tmp_path / "released.binpb"
    image.write_bytes(imports.SerializeToString() + (release / "api.binpb").read_bytes())

    def against_release(protos):
        buf = Path(sys.executable).with_name("buf")
        command = [buf, "breaking", "--against", image, "--limit-to-input-files"]
        return subprocess.run(command, cwd=protos, capture_output=True, text=True)

    return against_release


def test_the_api_has_no_breaking_change(buf_breaking):
    done = buf_breaking(ROOT / "proto")
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_a_breaking_change_would_be_found(buf_breaking, tmp_path):
    job = shutil.copytree(ROOT / "proto", tmp_path / "proto") / "assay/v1/job.proto"
    job.write_text(job.read_text().replace("bool fail_fast =", "bool stop_early ="))
    assert "fail_fast" in buf_breaking(tmp_path / "proto").stdout
