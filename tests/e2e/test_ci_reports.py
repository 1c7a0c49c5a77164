"""The reports that CI shows: a summary in Markdown, JUnit of a bounded size, and metrics."""

import re
from xml.etree import ElementTree

from api import Api
from markdown_it import MarkdownIt
from user_kernels import relu

HOSTILE = "``` <img src=x> [a](b) @team | *c* #1"


def test_the_summary_puts_new_failures_first_and_keeps_text_as_text(ci):
    suite = ci.folder / "s.yaml"
    suite.write_text(suite.read_text().replace("name: b", f"name: '{HOSTILE}'"))
    ci.run("--summary=summary.md", branch="main", broken="a")
    ci.run("--summary=summary.md", "--known-failures=branch=main", branch=HOSTILE, broken="ab")
    page = MarkdownIt().render((ci.folder / "summary.md").read_text())
    assert "<h3>assay: failed</h3>" in page and "Known failures: 1 of 2." in page
    assert page.index("(new)") < page.index("(already on main, known)")
    escaped = HOSTILE.replace("<", "&lt;").replace(">", "&gt;")
    assert f"for <code>{escaped}</code>" in page and f"<code>s/{escaped}: " in page
    assert not re.search("@|img|#1", re.sub("<code>.*?</code>", "", page))


def test_the_summary_of_many_causes_is_short(run_suite, tmp_path):
    wrong = "op: relu, devices: cpu, inputs: {x: [1]}, expect: {outputs: {out: [2]}}"
    tests = ", ".join(f"{{name: {'n' * 200}{i}, {wrong}}}" for i in range(100))
    assert run_suite(f"tests: [{tests}]", "--summary=summary.md").status == 1
    text = (tmp_path / "summary.md").read_text()
    assert len(text) < 20_000 and "And 90 more causes" in text


def test_junit_trims_repeated_failures_to_fit_gitlab(assay, tmp_path):
    noisy = 'for (int i = 0; i < 500; ++i) printf("%099d\\n", i); fflush(stdout); return ASSAY_OK;'
    (tmp_path / "k.c").write_text("#include <stdio.h>\n" + relu(noisy))
    (tmp_path / "loud.yaml").write_text(
        "tests: [{name: t, op: relu, kernel: k.c, inputs: {x: [1]}}]"
    )
    rare = "tests: [{name: t, op: relu, inputs: {x: [1]}, expect: {outputs: {out: [2]}}}]"
    (tmp_path / "rare.yaml").write_text(rare)
    flags = ["--repeat=1600", "--device=cpu", "--mode=eager", "--junit=junit.xml"]
    assert assay("run", "loud.yaml", "rare.yaml", *flags).status == 1
    assert 25e6 < (tmp_path / "junit.xml").stat().st_size < 30e6
    loud, rare = (
        list(suite.iter("failure")) for suite in ElementTree.parse(tmp_path / "junit.xml").getroot()
    )
    assert len(loud) == len(rare) == 1600
    assert "replay" in loud[0].text and "replay" in rare[0].text
    assert (loud[-1].text, loud[-1].get("type")) == (None, "unwritten")


def test_the_metrics_file_has_the_daemons_labels(ci):
    (ci.folder / "own.yaml").write_text(
        "tests: [{name: t, kernel: a.c, inputs: {x: [1]}, outputs: {out: {}},"
        " expect: {outputs: {out: [1]}}}]"
    )
    assert ci("run", "own.yaml", "s.yaml", "--metrics-file=run.prom").status == 0
    served = Api(ci.server).call("GetMetrics").text

    def series(name, text):
        found = re.findall(rf"^{name}{{(.*)}} [1-9]", text, re.MULTILINE)
        return {frozenset(labels.split(",")) for labels in found}

    written = series("assay_run_cases", (ci.folder / "run.prom").read_text())
    assert written == series("assay_cases_total", served)
    assert any('op="custom"' in labels for labels in written)


def test_histograms_keep_the_released_buckets_and_serve_for_quantiles(daemon):
    served = Api(daemon.address).call("GetMetrics").text
    for name, released in {
        "case_duration": "0.0001 0.001 0.01 0.1 1 10 60 600",
        "queue_wait": "0.001 0.01 0.1 1 5 15 60 300 900 3600",
    }.items():
        bounds = set(re.findall(rf'assay_{name}_seconds_bucket{{.*le="([^+].*?)"', served))
        assert bounds >= set(released.split())
        rising = sorted(map(float, bounds))
        assert max(b / a for a, b in zip(rising, rising[1:], strict=False)) < 1.7
