"""What a container's mounts and network do to the sandbox and the client, in namespaces."""

import os
import subprocess

import pytest
from harness import ASSAY, ASSAYD, client_environment
from user_kernels import relu, suite_for


def in_namespaces(script, folder, **env):
    """With a network of its own, which has only a loopback interface."""
    prelude = """
        ip link set lo up
        serve() {
          mkfifo ready
          "$ASSAYD" --state-dir state --metrics-listen off --ready-fd 3 "$@" 3>ready 2>log &
          trap "kill $!" EXIT
          cat ready >/dev/null
        }
    """
    env = client_environment(ASSAY=str(ASSAY), ASSAYD=str(ASSAYD), **env)
    env["PATH"] = os.environ["PATH"] + ":/usr/sbin:/sbin"
    command = ["unshare", "--map-root-user", "--mount", "--net", "bash", "-ec", prelude + script]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("whole_proc", [False, True])
def test_the_sandbox_needs_one_proc_that_nothing_covers(tmp_path, whole_proc):
    (tmp_path / "kernel.c").write_text(relu())
    (tmp_path / "suite.yaml").write_text(suite_for("kernel.c"))
    # The first line is what the Compose file and the chart add, and the second NVIDIA's runtime.
    done = in_namespaces(
        f"""
        {"mkdir proc; mount --rbind /proc proc" if whole_proc else ""}
        mount -t tmpfs none /proc/driver
        serve
        "$ASSAY" run suite.yaml --server 127.0.0.1
        """,
        tmp_path,
    )
    assert (done.returncode == 0) == whole_proc, done.stdout + done.stderr
    assert ("parts of /proc are covered" in done.stderr) != whole_proc


def test_a_sandbox_that_allows_user_namespaces_says_so(tmp_path):
    script = """
        mkdir proc; mount --rbind /proc proc
        mount --rbind -o ro /proc/sys /proc/sys
        serve
        "$ASSAY" info --server 127.0.0.1
    """
    assert "can make user namespaces" in in_namespaces(script, tmp_path).stdout
    assert "can make user namespaces" in (tmp_path / "log").read_text()


@pytest.mark.parametrize(("no_proxy", "direct"), [("other.test, .pool.test", True), ("", False)])
def test_no_proxy_covers_a_name_with_several_addresses(tmp_path, no_proxy, direct):
    (tmp_path / "hosts").write_text("192.0.2.1 gpus.pool.test\n192.0.2.2 gpus.pool.test\n")
    script = """
        ip address add 192.0.2.1 dev lo
        ip address add 192.0.2.2 dev lo
        mount --bind hosts /etc/hosts
        serve --listen 0.0.0.0:7447 --insecure
        "$ASSAY" info --server gpus.pool.test --connect-timeout 2s
    """
    # Nothing listens where the proxy should be.
    proxy = {"grpc_proxy": "http://127.0.0.1:9", "no_grpc_proxy": no_proxy, "RESOLV_MULTI": "on"}
    done = in_namespaces(script, tmp_path, **proxy)
    assert (done.returncode == 0) == direct, done.stdout + done.stderr
    assert done.stdout.count("Devices") == (2 if direct else 0)
