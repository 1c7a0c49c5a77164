"""The linter's own checks: which folder may include which, and which sources it reads."""

import importlib
import re
import shutil
import subprocess
import sys

import pytest
from harness import ROOT


def check_includes(root):
    command = [sys.executable, ROOT / "tools/check_includes.py", root]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def tree(tmp_path):
    for folder in (
        "base",
        "client",
        "docs",
        "kernels",
        "proto",
        "python",
        "report",
        "runner",
        "server",
        "tensor",
    ):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


def test_the_tree_keeps_to_its_arrows(tree):
    done = check_includes(tree)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "include"),
    [
        ("base/text.cc", '"tensor/dtype.h"'),
        ("server/ops/softmax.cc", '"assay/v1/job.pb.h"'),
        ("server/host/host.cc", '"../kernel_tests/verdict.h"'),
        ("server/kernel_tests/verdict.cc", '"server/host/host.h"'),
        ("kernels/builtin/softmax.cc", '"base/text.h"'),
        ("server/program_tests/batch_run.cc", '"gtest/follow.h"'),
        ("client/main.cc", '"tests/support/status_matchers.h"'),
        ("client/main.cc", "<server/workload/batch.h>"),
    ],
)
def test_a_planted_include_is_found(tree, file, include):
    (tree / file).write_text(f"#include {include}\n" + (tree / file).read_text())
    done = check_includes(tree)
    assert done.returncode == 1
    assert done.stdout.startswith(f"{file}:1: ") and include[1:-1] in done.stdout


def test_a_new_folder_needs_a_row(tree):
    (tree / "server/misc").mkdir()
    (tree / "server/misc/util.h").touch()
    assert "server/misc/util.h: its folder is not in the table" in check_includes(tree).stdout


def test_clang_tidy_is_given_the_sources_of_the_unity_build(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    units = importlib.import_module("lint").find_units([ROOT])
    sources = {
        source for top in ("client", "report", "server") for source in (ROOT / top).rglob("*.cc")
    }
    assert sources <= {source for unit in units for source in unit.sources}


def test_the_files_that_the_architecture_names_exist():
    paths = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / "docs/architecture.md").read_text())
    known = [
        str(path) + "/" * path.is_dir()
        for top in ROOT.iterdir()
        if top.name not in ("build", ".git")
        for path in [top, *top.rglob("*")]
    ]
    assert len(paths) > 30
    assert [path for path in paths if not any(name.endswith("/" + path) for name in known)] == []
