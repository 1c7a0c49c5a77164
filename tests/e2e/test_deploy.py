"""The packages, the installed tree and the files in deploy/ that need no cluster."""

import os
import subprocess

from harness import ASSAYD, ROOT, client_environment

DEPLOY = ROOT / "deploy"


def sh(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def try_installed(prefix, folder):
    env = client_environment(
        PATH=f"{prefix / 'bin'}:{os.environ['PATH']}", XDG_CACHE_HOME=str(folder)
    )
    examples = prefix / "share" / "assay" / "examples"
    sh("assay", "run", examples / "suites" / "zero_dim.yaml", env=env, cwd=folder)
    kernel = ["--op", "softmax", "--kernel", examples / "kernels" / "softmax.cc"]
    assert "1 kernel compiled" in sh(
        "assay", "run", *kernel, "--dtype", "float32", env=env, cwd=folder
    )


def test_the_debian_packages_work_together(packages, tmp_path):
    debs = sorted(packages.glob("*.deb"))
    assert [deb.name.split("_")[0] for deb in debs] == ["assay", "assayd"]
    assert "cuda" not in sh("dpkg-deb", "--field", debs[0], "Depends")
    for deb in debs:
        sh("dpkg-deb", "--extract", deb, tmp_path)
    try_installed(tmp_path / "usr", tmp_path)


def test_the_archive_runs_from_any_folder_and_is_a_cmake_package(packages, tmp_path):
    prefix = tmp_path / "some where"
    prefix.mkdir()
    sh("tar", "-xf", next(packages.glob("*.tar.gz")), "-C", prefix, "--strip-components=1")
    for program, library in (("assay", "libyaml-cpp"), ("assayd", "libgrpc")):
        assert f"{prefix}/bin/../lib/assay/{library}" in sh("ldd", prefix / "bin" / program)
    try_installed(prefix, tmp_path)

    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(user C)
        find_package(assay 0.1 REQUIRED)
        add_library(kernel MODULE {ROOT}/tests/e2e/kernels/doubling.c)
        target_link_libraries(kernel PRIVATE assay::kernel)
    """)
    sh("cmake", "-GNinja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    sh("cmake", "--build", "out", cwd=tmp_path)


def test_the_systemd_unit_is_valid(tmp_path):
    text = (DEPLOY / "systemd" / "assayd.service").read_text()
    unit = tmp_path / "assayd.service"
    unit.write_text(text.replace("/usr/bin/assayd", str(ASSAYD)))
    assert "assayd.service" not in sh("systemd-analyze", "verify", unit)


def test_the_alert_rules_fire_when_they_should():
    sh("promtool", "check", "config", DEPLOY / "prometheus" / "prometheus.yml")
    sh("promtool", "test", "rules", ROOT / "tests" / "deploy" / "alerts_test.yml")
