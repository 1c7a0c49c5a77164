"""The JSON Schema for editors agrees with the repository's suites and with the client."""

import json
import re

import jsonschema
import pytest
import yaml
from harness import ROOT

SCHEMA = json.loads((ROOT / "docs" / "suite.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
SUITES = sorted(
    path
    for folder in ("examples", "tests", "deploy")
    for path in (ROOT / folder).rglob("*.y*ml")
    if re.search(r"^tests:", path.read_text(), re.M) and "rule_files:" not in path.read_text()
)


def test_the_schema_is_one():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert SUITES


@pytest.mark.parametrize("path", SUITES, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_suite_is_valid(path):
    VALIDATOR.validate(yaml.safe_load(path.read_text()))


def test_the_manuals_example_is_valid_and_passes(run_suite):
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "suites.md").read_text(), re.S)[1]
    VALIDATOR.validate(yaml.safe_load(text))
    assert run_suite(text, "--dtype", "float32", "--mode", "eager").status == 0


@pytest.mark.parametrize(
    ("keys", "valid"),
    [
        ("dtypes: [fp16, torch.bfloat16, Float32], modes: dygraph, devices: gpu", True),
        ("tolerance: {rtol: 1e-5}, timeout: 30, skip: [{reason: r, modes: static}]", True),
        ("dims: {N: {sweep: [1, 2]}}, inputs: {x: {shape: 2*N, magnitudes: [1, 1e3]}}", True),
        ("dims: {N: 4}, inputs: {x: {shape: [N+1, (N-1)*N/2], integers: [0, N]}}", True),
        ("dims: {N: 4}, inputs: {x: {shape: [N+]}}", False),
        ("attrs: {axis: {each: []}}", False),
        ("dtype: float32", False),
        ("dtypes: float31", False),
        ("modes: []", False),
        ("tolerance: ignore", False),
        ("tolerance: {atol: 1, compute: tf32}", False),
        ("skip: {modes: eager}", False),
        ("inputs: {x: {shape: [-1]}}", False),
        ("inputs: {x: {shape: [1], uniform: [0]}}", False),
        ("inputs: {x: [one]}", False),
    ],
)
def test_the_schema_and_the_client_agree(assay, tmp_path, keys, valid):
    text = f"tests: [{{name: t, op: relu, {keys}}}]"
    (tmp_path / "s.yaml").write_text(text)
    assert VALIDATOR.is_valid(yaml.safe_load(text)) == valid
    assert assay("run", "s.yaml", "--list").status == (0 if valid else 2)
