"""What a run writes: the terminal's text, JUnit, JSON, HTML, dumps and metrics."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import safetensors
from client_kernels import MIXED, PASSING, RELU
from harness import ASSAY, client_environment, run_assay
from user_kernels import relu

NOISE = "</script><script>document.title='ran'</script><b>&amp; ]]> \\x1b[2J \\xff\\x01"

SUITE = """
suite: page
defaults: {devices: [cpu], modes: [eager]}
tests:
  - name: <img src=x onerror="document.title='ran'">
    op: relu
    kernel: {source: relu.cc, defines: [BAD_TAIL, NOISY]}
    dtypes: [float32, float64]
    inputs: {x: {shape: [4, 12]}}
  - {name: draws, op: uniform, dtypes: [float32], attrs: {shape: [4096]}}
  - {name: later, op: relu, inputs: {x: [1]}, skip: {reason: not <today>}}
"""


@pytest.fixture(scope="module")
def reported(daemon, tmp_path_factory):
    """The folder of one run that wrote every report, and the run's outcome."""
    folder = tmp_path_factory.mktemp("reports")
    (folder / "relu.cc").write_text(RELU)
    (folder / "suite.yaml").write_text(SUITE)
    flags = ["--junit=junit.xml", "--html=page.html", "--metrics-file=run.prom"]
    outcome = run_assay("run", "suite.yaml", *flags, server=daemon.address, cwd=folder, report=True)
    assert outcome.stdout.endswith("2 passed, 1 failed, 1 skipped\n"), outcome.stderr
    return folder, outcome


def test_a_sweep_of_failures_is_explained_once_and_replays(assay, daemon, tmp_path):
    (tmp_path / "relu.cc").write_text(RELU)
    flags = ["--kernel", "relu.cc", "-D", "BAD_TAIL", "--dtype", "float32,float64"]
    outcome = assay("run", "--op", "relu", *flags, "--server", daemon.address, report=True)
    assert len(outcome.with_verdict("failed")) > 40
    assert "only float32, only when the last axis is not a multiple of 8\n" in outcome.stdout
    assert re.search("index +got +expected +allowed error", outcome.stdout)
    assert "shrunk test" in outcome.stdout

    (replay,) = re.findall(r"^  replay +(.*)", outcome.stdout, re.M)
    assert f"--server {daemon.address}" in replay
    env = client_environment(PATH=f"{ASSAY.parent}:{os.environ['PATH']}")
    again = subprocess.run(
        replay, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert again.stdout.endswith("0 passed, 1 failed, 0 skipped\n")


def test_the_terminal_gets_kernel_output_as_text(reported):
    _, outcome = reported
    assert NOISE in outcome.stdout
    assert "skipped 1 case: not <today>" in outcome.stdout


def test_junit(reported):
    folder, outcome = reported
    root = ElementTree.parse(folder / "junit.xml").getroot()
    for node in (root, root.find("testsuite")):
        assert [node.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("4101")
    names = [case.get("name") for case in root.iter("testcase")]
    assert sorted(names) == sorted(result["name"] for result in outcome.results)
    (failure,) = root.iter("failure")
    assert failure.get("type") == "values"
    assert NOISE in failure.text
    assert root.find(".//skipped").get("message") == "not <today>"


def test_junit_of_a_long_shuffled_run_keeps_each_case_in_its_suite(assay, tmp_path):
    for name in ("one", "two"):
        (tmp_path / f"{name}.yaml").write_text(PASSING.replace("good", name))
    flags = ["--repeat=200", "--shuffle", "--junit=junit.xml"]
    assert assay("run", "one.yaml", "two.yaml", *flags).status == 0
    suites = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [suite.get("name") for suite in suites] == ["one", "two"]
    for suite in suites:
        names = {case.get("name") for case in suite.iter("testcase")}
        assert len(names) == 1600
        assert {name.split("/")[0] for name in names} == {suite.get("name")}


def test_json_has_its_zero_values(reported):
    report = reported[1].report
    assert report["format_version"] == 1
    assert (report["counts"]["failed"], report["counts"]["errors"]) == ("1", "0")
    assert report["jobs"][0]["environment"]["cpu"]
    assert all(result["warnings"] == [] for result in reported[1].with_verdict("skipped"))


def test_a_report_of_format_1_still_opens(tmp_path):
    old = Path(__file__).with_name("report_format_1.json")
    changed = json.loads(old.read_text())
    changed["results"][0].update(verdict="VERDICT_ERROR", a_field_of_later_versions=1)
    changed["jobs"][0]["environment"]["driver_version"] = "999.1"
    (tmp_path / "new.json").write_text(json.dumps(changed))
    outcome = run_assay("diff", old, tmp_path / "new.json")
    assert "B: 999.1" in outcome.stdout
    assert outcome.stdout.endswith("1 of 2 verdicts changed\n")


@pytest.mark.parametrize("text", ["", "[1]", "{}", '{"format_version": 2}'])
def test_a_file_that_is_no_report_is_refused(tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    outcome = run_assay("diff", "bad.json", "bad.json", cwd=tmp_path)
    assert outcome.status == 2 and "bad.json" in outcome.stderr


def test_a_full_disk_does_not_look_green(assay, tmp_path):
    (tmp_path / "suite.yaml").write_text(PASSING)
    outcome = assay("run", "suite.yaml", "--junit", "/dev/full")
    assert outcome.status == 3 and "No space left" in outcome.stderr


def test_metrics_file(reported):
    text = (reported[0] / "run.prom").read_text()
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    assert 'assay_run_cases{op="relu",device="cpu",mode="eager",verdict="failed"} 1\n' in text
    assert 'assay_run_failed_checks{check="values"} 1\n' in text
    assert "assay_run_exit_status 1\n" in text


def test_dumps_load_and_stay_inside_their_folder(run_suite, tmp_path):
    suite = MIXED.replace("suite: good", "suite: '..'").replace(
        "[float32],", "[float32, bfloat16],"
    )
    assert run_suite(suite, "--dump", "out/tensors", "--mode", "eager").status == 1
    assert os.listdir(tmp_path / "out") == ["tensors"]
    (test,) = (tmp_path / "out/tensors").glob("*/*")
    case = test / "float32/cpu/eager"
    assert np.load(case / "input.x.npy").tolist() == [1, -2, 3]
    assert np.load(case / "output.out.npy").tolist() == [1, 0, 3]
    assert np.load(case / "expected.out.npy").tolist() == [1, 0, 4]
    saved = (test / "bfloat16/cpu/eager/input.x.safetensors").read_bytes()
    ((name, tensor),) = safetensors.deserialize(saved)
    assert (name, tensor["dtype"], tensor["shape"]) == ("x", "BF16", [3])
    widened = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
    assert widened.view(np.float32).tolist() == [1, -2, 3]


def test_dump_all_with_unusual_shapes(run_suite, tmp_path):
    shapes = {"scalar": [], "empty": [0, 3], "chunks": [700, 1000]}
    tests = [
        {"name": name, "op": "relu", "inputs": {"x": {"shape": shape}}}
        for name, shape in shapes.items()
    ]
    flags = ["--dump=out", "--dump-all", "--mode=eager", "--device=cpu"]
    assert run_suite(json.dumps({"tests": tests}), *flags).status == 0
    for name, shape in shapes.items():
        case = tmp_path / "out/suite" / name / "float32/cpu/eager"
        x, out = np.load(case / "input.x.npy"), np.load(case / "output.out.npy")
        assert list(x.shape) == shape and np.array_equal(out, np.maximum(x, 0))


def rendered(folder, fragment):
    """The page as a real browser leaves it, without its scripts and styles."""
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("needs Chromium, which Ubuntu has only as a snap")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += [f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    url = (folder / "page.html").as_uri() + fragment
    done = subprocess.run([browser, *flags, url], capture_output=True, text=True, timeout=300)
    return re.sub(r"<(script|style).*?</\1>", "", done.stdout, flags=re.S)


def test_html_shows_the_grid_and_a_heat_map_and_keeps_text_as_text(reported):
    page = rendered(reported[0], "")
    assert "<title>Failed: assay report</title>" in page
    assert sorted(re.findall(r'<button class="(\w+)"', page)) == [
        "failed",
        "passed",
        "passed",
        "skipped",
    ]
    assert '<svg class="heat"' in page
    assert "&lt;img src=x" in page and "<img" not in page
    assert "&lt;b&gt;&amp;amp; ]]&gt; \\x1b[2J \\xff\\x01" in page


def test_html_filters_and_draws_a_histogram(reported):
    page = rendered(reported[0], "#filter=draws")
    assert re.findall(r'<button class="(\w+)"', page) == ["passed"]
    assert '<svg class="histogram"' in page and '<svg class="heat"' not in page


def test_html_is_not_green_for_a_sweep_that_was_mostly_refused(assay, tmp_path):
    (tmp_path / "k.c").write_text(relu("if (call->inputs[0].ndim > 0) return ASSAY_UNSUPPORTED;"))
    assay("run", "--op", "relu", "--kernel", "k.c", "--dtype", "float32", "--html", "page.html")
    page = rendered(tmp_path, "")
    assert re.findall(r'<button class="(\w+)"', page) == ["warning"]
    assert "most of this test never ran" in page


REPORT_FLAGS = ["--json", "--junit", "--html", "--metrics-file", "--summary"]


@pytest.mark.parametrize("flag", REPORT_FLAGS)
@pytest.mark.parametrize(
    "text",
    [PASSING, '{"tests": []}', '{"counts": {"a": 1}}', "// ?><testsuite", "<!doctype html><p>mine"],
)
def test_a_file_that_is_no_report_is_not_overwritten(assay, tmp_path, flag, text):
    (tmp_path / "suite.yaml").write_text(PASSING)
    (tmp_path / "mine").write_text(text)
    outcome = assay("run", flag, "mine", "suite.yaml")
    assert outcome.status == 2 and "mine: it exists, and is not a report" in outcome.stderr
    assert (tmp_path / "mine").read_text() == text


@pytest.mark.parametrize("flag", REPORT_FLAGS)
def test_an_earlier_report_is_overwritten_whole_or_cut(assay, tmp_path, flag):
    (tmp_path / "suite.yaml").write_text(PASSING)
    report = tmp_path / "report"
    assert assay("run", flag, report, "suite.yaml").status == 0
    whole = report.read_bytes()
    for kept in (0, 7, 40, 150, 400, len(whole)):
        report.write_bytes(whole[:kept])
        assert assay("run", flag, report, "suite.yaml").status == 0, kept


@pytest.mark.parametrize("words", [["run", "--op", "relu", "--list"], ["ops"], ["--help"]])
def test_lost_output_does_not_look_green(daemon, words):
    with open("/dev/full", "w") as full:
        env = client_environment(daemon.address)
        done = subprocess.run([ASSAY, *words], stdout=full, stderr=subprocess.PIPE, env=env)
    assert done.returncode == 3 and b"standard output" in done.stderr
