"""Past a limit there is a finding that names it, and just below there is none. benchmarks/scaling.py has the costs."""

import importlib.util
import json
from pathlib import Path

import pytest

from cfgcheck.text import limits

ROOT = Path(__file__).parents[2]
spec = importlib.util.spec_from_file_location("scaling_inputs", ROOT / "benchmarks/scaling_inputs.py")
inputs = importlib.util.module_from_spec(spec)
spec.loader.exec_module(inputs)

LIMIT_OF = {
    "file size": limits.FILE_BYTES,
    "nesting": limits.NESTING,
    "depth": limits.EVALUATION_DEPTH,
    "aliases": limits.ALIAS_NODES,
    "decompressed size": limits.DECOMPRESSED_BYTES,
    "wrapping": limits.WRAPPING_LAYERS,
    "text size": limits.TEXT_CHARACTERS,
    "steps": limits.EVALUATION_STEPS,
    "commands": limits.COMMANDS,
    "values": limits.VALUES,
    "expanded words": limits.EXPANDED_WORDS,
    "ordering": limits.ORDERING_STEPS,
    "schema violations": limits.FINDINGS,
    "tokens": limits.TOKENS,
    "unit tokens": limits.UNIT_TOKENS,
}


@pytest.mark.parametrize("name", inputs.PAST_A_LIMIT)
def test_past_a_limit(lint, name):
    run = lint(inputs.PAST_A_LIMIT[name]())
    assert (run.status, run.of("syntax-error")) == (1, [])
    assert f" {LIMIT_OF[name.partition(',')[0]]:,} " in run.of("limit-exceeded")[0]["message"]


DEEP = limits.NESTING - 5
JUST_BELOW = {
    "YAML": inputs.config(f"pakages: {inputs.nested(DEEP, '[', '', ']')}"),
    "shell": inputs.config(f"pakages: []\nruncmd:\n- {inputs.nested(DEEP, 'echo $(', 'a', ')')}"),
    "HCL": inputs.module(inputs.nested(DEEP, "lower(", '"#cloud-config\\npakages: []"', ")")),
    "references": inputs.module("local.a0", "locals {\n" + inputs.times(390, "a§ = local.a¶\n") + 'a390 = "#cloud-config\\npakages: []"\n}'),
}  # fmt: skip


@pytest.mark.parametrize("name", JUST_BELOW)
def test_just_below_a_limit_all_is_checked(lint, name):
    run = lint(JUST_BELOW[name])
    assert run.of("limit-exceeded") == []
    assert run.covered("unknown-key") == ["pakages"]


def test_a_blob_that_many_machines_get_counts_once(lint, monkeypatch):
    monkeypatch.setattr(limits, "DECOMPRESSED_BYTES", 1500)
    blob = inputs.packed(b"#cloud-config\npakages: []\n" + b"#" * 1000)
    machines = inputs.times(3, 'resource "aws_instance" "a§" {\n user_data_base64 = local.blob\n}\n')
    run = lint({"main.tf": f'{machines}locals {{\n blob = "{blob}"\n}}\n'})
    assert (len(run.of("unknown-key")), run.of("limit-exceeded")) == (1, [])


PARTLY_CHECKED = [
    ("FINDINGS", 5, inputs.unit(inputs.times(6, "Nise§=1\n")), "unknown-directive stopped after 5 findings"),
    ("TOKENS", 100, inputs.written("/etc/a", "a " * 101), "the machine's files have more than 100 tokens"),
    ("WORKSPACE_TOKENS", 500, inputs.fleet(3, "#!/bin/sh\n"), "this machine and the later ones"),
]


@pytest.mark.parametrize(("limit", "value", "files", "reason"), PARTLY_CHECKED, ids=[row[0] for row in PARTLY_CHECKED])
def test_what_is_checked_only_in_part_is_listed(lint, monkeypatch, limit, value, files, reason):
    assert json.loads(lint(files).out)["unchecked"] == []
    monkeypatch.setattr(limits, limit, value)
    run = lint(files)
    (entry,) = json.loads(run.out)["unchecked"]
    assert (reason in entry["reason"], run.of("limit-exceeded")) == (True, [])


def test_other_files_are_still_checked(lint):
    files = {**inputs.PAST_A_LIMIT["aliases"](), "a.yaml": "#cloud-config\npakages: []\n"}
    assert lint(files).shown == ["unknown-key", "limit-exceeded"]


def test_the_manual_states_each_limit():
    manual = (ROOT / "docs/usage.md").read_text()
    assert [name for name, value in vars(limits).items() if name.isupper() and f"| {value:,} " not in manual] == []
