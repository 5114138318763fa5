"""What the manual lists and shows is what the product has and does."""

import json
import re
import runpy

import pytest
from sample_projects import MODULE, ROOT

from cfgcheck import api
from cfgcheck.wrappers.hcl.functions.table import FUNCTIONS
from cfgcheck.wrappers.registry import FORMATS


def section(page, heading):
    return (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def rows(text):
    """The names in backticks in each cell of each table row."""
    lines = (line for line in text.splitlines() if line.startswith("| ") and "`" in line)
    return [[re.findall(r"`([\w-]+)", cell) for cell in line.strip("|").split("|")] for line in lines]


def blocks(text, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


def test_all_that_the_api_promises_is_there():
    promised = rows(section("own-rules.md", "The public API"))
    assert {name for names, _ in promised for name in names} == set(api.__all__)
    for names, members in promised:
        owner = getattr(api, names[0])
        fields = {*getattr(owner, "__annotations__", ()), *getattr(owner, "__dataclass_fields__", ())}
        assert set(members) <= {*dir(owner), *fields}, names


def test_the_example_of_a_rules_test_is_real():
    shown = blocks((ROOT / "docs" / "own-rules.md").read_text(), "python")
    example = ROOT / "examples" / "own-rules"
    assert shown[1] == (example / "test_acme.py").read_text()
    runpy.run_path(str(example / "test_acme.py"))["test_an_image_from_elsewhere_is_reported"]()


def test_every_flag_is_listed(command):
    flags = set(re.findall(r"(?m)^  (--[\w-]+)", command({}, "lint", "--help").out))
    assert {flag for row in rows(section("usage.md", "Flags of `lint`")) for flag in row[0]} == flags


def test_every_type_and_function_is_listed():
    assert {row[0][0] for row in rows(section("formats.md", "Files"))} - {"--type"} == set(FORMATS)
    listed = {name for row in rows(section("terraform.md", "Functions")) for name in row[1]}
    assert listed == {*FUNCTIONS, "can", "try"}


@pytest.fixture
def shown():
    """The module behind the examples in docs/usage.md."""
    printed = blocks(section("usage.md", "Render"), "console")[0].split("\n", 1)[1]
    template = re.sub("«.*»", "${db}", printed[: printed.rindex("aws_instance.web")])
    main = MODULE["main.tf"].replace('name = "web"', "db = aws_db_instance.main.address")
    return {"infra/main.tf": main, "infra/web.yaml.tftpl": template}, printed


def test_the_examples_of_output_are_real(command, shown):
    files, printed = shown
    run = command(files, "render", "infra")
    assert run.out + run.err == printed
    [report] = blocks(section("usage.md", "Reports"), "json")
    assert json.loads(command(files, "lint", "--format", "json").out) == json.loads(report)
    [baseline] = blocks(section("usage.md", "Baseline"), "json")
    written = command(files, "lint", "--write-baseline", "known.json").folder / "known.json"
    assert json.loads(written.read_text())["findings"] == json.loads(baseline)["findings"]


def test_the_example_of_suppression_hides_both_findings(lint):
    [text] = blocks(section("usage.md", "Suppression"), "yaml")
    assert lint(text).shown == []
    assert lint(text.replace("cfgcheck", "other")).shown == ["unknown-key", "decimal-file-mode"]
