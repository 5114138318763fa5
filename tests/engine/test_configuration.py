"""Configuration files, files of variables, and suppression comments."""

import json
import tomllib

import pytest
from jsonschema import Draft202012Validator
from sample_projects import (
    CLEAN,
    MODULE,
    ROOT,
    TYPO,
    commit,
    names_in,
    own_rule,
    project,
    security_group,
    variable,
)

from cfgcheck.engine.config.model import json_schema

IGNORE = 'ignore = ["unknown-key"]\n'


@pytest.mark.parametrize(
    "files",
    [{"cfgcheck.toml": IGNORE}, {".cfgcheck.toml": "\ufeff" + IGNORE, "cfgcheck.toml": ""}, {"pyproject.toml": f"[tool.cfgcheck]\n{IGNORE}"}],
)  # fmt: skip
def test_every_name_of_the_configuration_file_is_read(lint, files):
    assert lint({"a.yaml": TYPO, **files}).shown == []
    assert lint({"a.yaml": TYPO, **files}, "--isolated").shown == ["unknown-key"]


@pytest.mark.parametrize("text", ["[broken", '[project]\ndependencies = ["cfgcheck"]\n'])
def test_a_pyproject_for_other_tools_is_skipped(lint, text):
    assert lint({"a.yaml": TYPO, "pyproject.toml": text}).shown == ["unknown-key"]


def test_where_the_file_is_looked_for(command, tmp_path):
    repository = commit(tmp_path / "repository", {"cfgcheck.toml": IGNORE, "a/b/c.yaml": TYPO, "a/b/cfgcheck.toml": ""})
    assert command({}, "lint", folder=repository / "a").status == 0
    assert command({}, "lint", "a/b/c.yaml", folder=repository).status == 0
    assert command({}, "lint", folder=repository / "a/b").status == 1
    assert command({}, "lint", "repository", folder=tmp_path).status == 0
    assert command({}, "lint", folder=commit(repository / "nested", {"a.yaml": TYPO})).status == 1


def test_a_named_file(lint):
    files = {"a.yaml": TYPO, "old/a.yaml": TYPO, "ci/lint.toml": 'exclude = ["old/"]'}
    assert list(lint(files, "--config", "ci/lint.toml").files) == ["a.yaml"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# ignor\n\nignor = []", "cfgcheck.toml:3: `ignor` is not a setting; did you mean `ignore`?"),
        ("fail_on = 'error'", "did you mean `fail-on`?"),
        ("ignore = [\n'schema',\n'unknwon-key']", ":3: no rule or topic is called `unknwon-key`; did you mean `unknown-key`?"),
        ("[severity]\nsytemd = 'info'", ":2: no rule or topic is called `sytemd`; did you mean `systemd`?"),
        ("[severity]\nsystemd = 'eror'", ":2: `severity.systemd` cannot be `eror`; did you mean `error`?"),
        ("[[overrides]]\npaths = ['a']\n[[overrides]]\npath = ['b']", ":4: `overrides.path` is not a setting; did you mean `paths`?"),
        ("[[overrides]]\npaths = ['a']\nignore = ['nothing']", ":3: no rule or topic is called `nothing`"),
        ("[[overrides]]\npaths = ['a']\ntype = 'butan'", ":3: `type` cannot be `butan`; did you mean `butane`?"),
        ("[[overrides]]\nignore = []", "`overrides.paths` is missing"),
        ("select = 'schema'", ":1: `select` must be a list"),
        ("select = [1]", "each of `select` must be a string"),
        ("shellcheck = 'yes'", "must be true or false"),
        ("[targets]\ncloud-init = 22.10", ":2: `targets.cloud-init` must be a string in quotes"),
        ("[targets]\ncloudinit = '22.4'", "did you mean `cloud-init`?"),
        ("trusted-cidrs = ['office']", "`office` is not an address block"),
        ("exclude = ['a\\']", "is not a .gitignore pattern"),
        ("var-files = ['../values.env']", ":1: `../values.env` lies outside the repository"),
        ("var-files = ['gone.env']", "gone.env: no such file"),
        ("baseline = 'gone.json'", "--write-baseline gone.json` makes one"),
        ("rules = ['own.py']", "`rules` is not a setting"),
        ("a = 1\nb = = 2", "not valid TOML: Invalid value (at line 2"),
    ],
)  # fmt: skip
def test_a_mistake_stops_the_run(command, text, message):
    run = command({"cfgcheck.toml": text}, "lint")
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err


def test_flags_override_the_file(command):
    def status(text, *flags):
        return command({"a.yaml": TYPO, "cfgcheck.toml": text}, "lint", *flags).status

    assert (status("select = ['systemd']"), status("select = ['systemd']", "--select", "schema")) == (0, 1)
    assert (status(IGNORE, "--select", "unknown-key"), status(IGNORE, "--ignore", "systemd")) == (1, 0)
    assert (status("fail-on = 'error'"), status("fail-on = 'error'", "--fail-on", "warning")) == (0, 1)
    assert command({"a.yaml": TYPO, "cfgcheck.toml": "min-severity = 'error'"}, "lint").out == ""


def test_an_excluded_file_is_left_out_however_it_is_reached(lint):
    files = {**MODULE, "web.yaml.tftpl": TYPO, "vendor/a.yaml": TYPO, "a.yaml": CLEAN}
    files["cfgcheck.toml"] = 'exclude = ["./vendor", "*.tftpl"]'
    for paths in ([], [*files]):
        run = lint(files, *paths)
        assert (run.of("unknown-key"), list(run.files)) == ([], ["a.yaml", "main.tf"])


def test_a_trusted_cidr_is_not_the_world(lint):
    files = {"main.tf": security_group("ssh", '"128.0.0.0/2"')}
    assert lint(files).of("ssh-open-to-world")
    assert not lint({**files, "cfgcheck.toml": 'trusted-cidrs = ["128.0.0.0/1"]'}).of("ssh-open-to-world")


def test_shellcheck_must_be_there_when_it_is_asked_for(command, monkeypatch):
    monkeypatch.setattr("cfgcheck.machine.shell.shellcheck.find_shellcheck", lambda: None)
    run = command({"a.yaml": CLEAN}, "lint", "--shellcheck")
    assert (run.status, "not installed" in run.err) == (2, True)


def test_what_rules_are_given(lint, monkeypatch):
    monkeypatch.setattr("cfgcheck.machine.shell.shellcheck.find_shellcheck", lambda: "shellcheck")
    rule = own_rule("g = machine.given; yield Finding(machine.instance.at, repr([*g.variables.values(), *g.targets.values(), g.shellcheck]))")  # fmt: skip
    text = """
        shellcheck = true
        variables = {a = 1, b = true}
        targets = {systemd = "252", distro = "debian"}
        [[overrides]]
        paths = ["edge/"]
        variables = {a = "x"}
        targets = {distro = "flatcar"}
    """
    files = {"own.py": rule, "cfgcheck.toml": text, "a.yaml": CLEAN, "edge/a.yaml": CLEAN}
    flags = ("--rules", "own.py", "--select", "own-rule")
    assert [finding["message"] for finding in lint(files, *flags, "--target", "systemd=255").findings] == [
        "['1', 'true', '255', 'debian', True]",
        "['x', 'true', '255', 'flatcar', True]",
    ]
    assert lint(files, *flags, "--isolated").findings[0]["message"] == "[False]"
    assert lint(files, *flags, "--isolated", "--shellcheck").findings[0]["message"] == "[True]"


def test_the_schema_is_current_and_takes_the_documented_example():
    schema = json.loads((ROOT / "schemas/cfgcheck.schema.json").read_text())
    assert schema == json_schema(), "run scripts/generate.py"
    example = tomllib.loads((ROOT / "docs/configuration.md").read_text().split("```toml\n")[1].split("```")[0])
    assert set(example) == set(schema["properties"])
    Draft202012Validator(schema).validate(example)
    assert not Draft202012Validator(schema).is_valid({"ignor": []})


def test_the_documented_example_works(lint):
    example = (ROOT / "docs/configuration.md").read_text().split("```toml\n")[1].split("```")[0]
    named = {"prod.tfvars": "", "schemas/shop.schema.json": "{}"}
    assert lint({"cfgcheck.toml": example, "a.yaml": TYPO, **named}, "--no-baseline").of("unknown-key")


@pytest.mark.parametrize("name", names_in("var-files/values"))
def test_a_file_of_variables_fills_holes(lint, name):
    files = project("var-files")
    assert lint(files, "user-data.tpl").shown == []
    assert lint(files, "user-data.tpl", "--var-file", f"values/{name}").covered("unknown-key") == ["${key}"]
    assert lint(files, "user-data.tpl", "--var-file", f"values/{name}", "--var", "key=package_update").shown == []


@pytest.mark.parametrize(("name", "text"), [("v.tfvars", 'admins = "0.0.0.0/0"'), ("v.env", "admins=0.0.0.0/0")])
def test_a_file_of_variables_overrides_the_configuration(lint, name, text):
    files = {"main.tf": security_group("ssh", "var.admins"), "variables.tf": variable("0.0.0.0/0"), f"v/{name}": text}
    files["cfgcheck.toml"] = 'variables = {admins = "10.0.0.0/8"}'
    assert not lint(files).of("ssh-open-to-world")
    assert lint(files, "--var-file", f"v/{name}").of("ssh-open-to-world")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("gone.env", None, "gone.env: no such file"), ("v.env", "a=1\nsecret\n", "v.env:2: expected NAME=VALUE"), ("v.json", '{\n"a": }', "v.json:2: "), ("v.yaml", "- a\n", "v.yaml:1: expected a mapping"), ("v.tfvars", "a = 1\nb = = 2", "v.tfvars:2: ")],
)  # fmt: skip
def test_a_bad_file_of_variables_stops_the_run(command, name, text, message):
    run = command({name: text} if text else {}, "lint", "--var-file", name)
    assert (run.status, message in run.err) == (2, True)


@pytest.mark.parametrize("case", names_in("lint/suppression"))
def test_a_suppressed_case_has_one_more_finding_without_its_comment(lint, case):
    files = project(f"lint/suppression/{case}")
    without = {name: text.replace("cfgcheck", "other") for name, text in files.items()}
    assert len(lint(without).shown) == len(lint(files).shown) + 1


def test_a_suppression_is_not_even_info_where_its_rule_did_not_run(lint):
    assert lint(project("lint/suppression-unused/rule-did-not-run.yaml"), "--select", "input").findings == []
