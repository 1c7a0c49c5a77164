"""The README's commands, and the links between the docs."""

import re
import subprocess

from harness import BUILD, FRAMEWORKS, ROOT, client_environment


def test_the_commands_give_the_report_that_is_shown(tmp_path):
    text = (ROOT / "README.md").read_text()
    _, dev, example, report = re.findall(r"^```\w+\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").symlink_to(BUILD)

    def run(script):
        return subprocess.run(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=client_environment(),
            capture_output=True,
            text=True,
        )

    # What `./dev demo` does once it has built. `./dev test` is what runs this test.
    demo = "build/bin/assay run examples/suites"
    assert re.findall(r"^\./dev (\w+)", dev, re.MULTILINE) == ["demo", "test"]
    assert demo in (ROOT / "dev").read_text()
    assert run(demo).returncode == 0

    done = run(example)
    assert done.returncode == 1, done.stderr
    assert "--compute" not in done.stdout.split("FAIL  ")[1]
    lines = report.splitlines()
    for line in (*lines[:2], lines[-1]):
        assert line in done.stdout


def test_the_python_example_fails_as_it_says(tmp_path):
    [example] = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.S | re.M)
    (tmp_path / "test_readme.py").write_text(example)
    env = client_environment(PYTHONPATH=str(BUILD / "lib/assay/python"), TMPDIR=str(tmp_path))
    command = [FRAMEWORKS, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "FAILED check/softmax: values" in done.stdout, done.stdout


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
