"""The seven formats: their shape, and that no file can inject commands or leak secrets through them."""

import json
import re
from xml.etree import ElementTree

import pytest
from jsonschema import Draft4Validator
from sample_projects import CLEAN, DECIMAL, REFERENCE, TYPO, commit, own_rule, security_group, text_of, variable

from cfgcheck.engine.documentation import documentation_of
from cfgcheck.engine.registry import shipped_rules
from cfgcheck.report import sarif
from cfgcheck.report.formats import FORMATS

each_format = pytest.mark.parametrize("form", FORMATS)

PAIR = own_rule(
    "yield Finding(machine.files[1].path, 'written again', 'keep one', related=[(machine.files[0].path, 'first here')])",
    "twice",
)
TWO_FILES = text_of("reports/two-files.yaml")
OPEN = {"main.tf": security_group("ssh", "var.admins"), "variables.tf": variable("0.0.0.0/0")}


def paired(command, *flags):
    return command({"a.yaml": TWO_FILES, "own.py": PAIR}, "lint", "--rules", "own.py", "--select", "twice", *flags)


def test_text(command):
    run = paired(command)
    assert run.out.splitlines() == [
        "error[twice]: written again",
        " --> a.yaml:5:24",
        "  |",
        "3 |   - path: /etc/a",
        "  |           ------ first here",
        "...",
        "5 |   - {owner: 日本é, path: /etc/b}",
        "  |                          ^^^^^^",
        "  |",
        "  = via: cloud-config",
        "  = help: keep one",
        "",
    ]
    assert run.err == "1 error in 1 file.\n"


def test_text_shows_a_related_place_in_another_file(command):
    out = command(OPEN, "lint", "--select", "ssh-open-to-world").out
    assert re.search(r"--> main.tf:6:20\n.*::: variables.tf:2:14\n", out, re.DOTALL)


def test_a_long_line_is_cut_around_the_finding(command):
    line = f"{{fqdn: {'a.' * 400}b, package_updte: true, final_message: {'b ' * 400}}}"
    excerpt, carets = command({"a.yaml": f"#cloud-config\n{line}\n"}, "lint", "--select", "unknown-key").out.split(
        "\n"
    )[3:5]
    assert len(excerpt) < 170
    assert excerpt[carets.index("^") : carets.rindex("^") + 1] == "package_updte"


def test_concise(command):
    assert paired(command, "--format", "concise").out == "a.yaml:5:24: error[twice]: written again\n"


def test_json(command):
    document = json.loads(paired(command, "--format", "json").out)
    assert re.fullmatch("[0-9a-f]{32}", document["findings"][0].pop("fingerprint"))
    place = {"path": "a.yaml", "line": 5, "column": 24, "end_line": 5, "end_column": 30}
    related = {"path": "a.yaml", "line": 3, "column": 11, "end_line": 3, "end_column": 17, "message": "first here"}
    finding = {"rule": "twice", "severity": "error", "message": "written again", **place, "help": "keep one"}
    assert document == {
        "version": 1,
        "findings": [
            {**finding, "construct": None, "via": ["cloud-config"], "related": [related], "fix": None, "lowered": None}
        ],
        "files": [{"path": "a.yaml", "kind": "cloud-config"}],
        "unchecked": [],
    }


def test_github(command):
    assert paired(command, "--format", "github").out == (
        "::error file=a.yaml,line=5,endLine=5,col=24,endColumn=30,title=cfgcheck (twice)::a.yaml:5:24: written again"
        "%0Asee a.yaml:3: first here%0Avia: cloud-config%0Ahelp: keep one\n"
    )
    assert command({"5%,a:b.yaml": TYPO}, "lint", "--format", "github").out.startswith(
        "::warning file=5%25%2Ca%3Ab.yaml,"
    )


def test_gitlab(command):
    [issue] = json.loads(paired(command, "--format", "gitlab").out)
    assert issue.pop("fingerprint")
    assert issue == {
        "description": "written again (keep one)",
        "check_name": "twice",
        "severity": "critical",
        "location": {"path": "a.yaml", "lines": {"begin": 5, "end": 5}},
    }


def test_fingerprints_differ_between_like_findings(command):
    twice = text_of("reports/one-finding-twice.yaml")
    issues = json.loads(command({"a.yaml": twice, "b.yaml": twice}, "lint", "--format", "gitlab").out)
    assert len({issue["fingerprint"] for issue in issues}) == len(issues) >= 4


def test_junit(command):
    run = command({"a.yaml": TYPO, "b.yaml": CLEAN}, "lint", "--format", "junit", ".", "gone")
    root = ElementTree.fromstring(run.out)
    assert root.attrib == {"name": "cfgcheck", "tests": "3", "failures": "1", "errors": "1"}
    cases = [(case.get("classname"), [child.tag for child in case]) for case in root.iter("testcase")]
    assert cases == [("a.yaml", ["failure"]), ("b.yaml", []), ("cfgcheck", ["error"])]
    assert root.find(".//failure").text.startswith("a.yaml:2:1: `package_updte`")


def test_sarif(command):
    document = json.loads(command({**OPEN, "a b.yaml": DECIMAL}, "lint", "--format", "sarif").out)
    [run] = document["runs"]
    assert (document["version"], run["columnKind"]) == ("2.1.0", "unicodeCodePoints")
    assert run["invocations"][0]["executionSuccessful"]
    for result in run["results"]:
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"]
        assert 0 < len(rule["shortDescription"]["text"]) <= len(rule["fullDescription"]["text"]) <= 1024
        assert "Good (`" in rule["help"]["markdown"]
        assert result["partialFingerprints"]
    mode, ssh = run["results"]
    assert ssh["level"] == "warning"
    assert ssh["relatedLocations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "variables.tf"
    [change] = mode["fixes"][0]["artifactChanges"]
    assert change["artifactLocation"]["uri"] == "a%20b.yaml"
    line = DECIMAL.splitlines()[4]
    for edit in reversed(change["replacements"]):
        region = edit["deletedRegion"]
        line = line[: region["startColumn"] - 1] + edit["insertedContent"]["text"] + line[region["endColumn"] - 1 :]
    assert re.fullmatch(r"""    permissions: (['"])0644\1""", line)


SARIF_SCHEMA = REFERENCE / "sarif-schema-2.1.0.json"


@pytest.mark.skipif(not SARIF_SCHEMA.exists(), reason="OASIS's schema is not at hand")
def test_sarif_of_every_rule_fits_the_official_schema(command):
    examples = {rule.id: documentation_of(rule).bad for rule in shipped_rules().values()}
    files = {f"{id} é/{name}": text for id, bad in examples.items() for name, text in bad.items()}
    document = json.loads(command(files, "lint", "--format", "sarif", "--min-severity", "info", ".", "gone").out)
    Draft4Validator(json.loads(SARIF_SCHEMA.read_text())).validate(document)
    [run] = document["runs"]
    assert len(run["tool"]["driver"]["rules"]) > 0.9 * len(examples)
    assert {"fixes", "relatedLocations"} <= {key for result in run["results"] for key in result}


def test_sarif_keeps_the_most_severe_within_the_limit_and_tells_of_failure(command, monkeypatch):
    monkeypatch.setattr(sarif, "_MOST_RESULTS", 1)
    out = command({"a.yaml": TYPO, "b.yaml": "#cloud-config\na: [\n"}, "lint", "--format", "sarif", ".", "gone").out
    [run] = json.loads(out)["runs"]
    assert [result["ruleId"] for result in run["results"]] == ["syntax-error"]
    assert not run["invocations"][0]["executionSuccessful"]
    assert len(run["invocations"][0]["toolExecutionNotifications"]) == 2


@pytest.mark.parametrize("form", ["sarif", "github", "gitlab", "junit"])
def test_ci_formats_do_not_depend_on_the_working_directory(command, tmp_path, form):
    commit(tmp_path, {"infra/a.yaml": TYPO})
    above, inside = (
        command({}, "lint", "--format", form, folder=folder).out for folder in (tmp_path, tmp_path / "infra")
    )
    assert above == inside
    assert "infra/a.yaml" in inside


@pytest.mark.parametrize(("form", "read"), [("json", json.loads), ("sarif", json.loads), ("gitlab", json.loads), ("junit", ElementTree.fromstring)])  # fmt: skip
def test_a_report_of_nothing_still_parses(command, form, read):
    run = command({}, "lint", "--format", form)
    assert (run.status, read(run.out) is not None) == (0, True)


NOISE = "\x1b[2J\x1b]0;title\x07\x9b31m\u202e##[error]x##vso[task.x]<b a='\"'>&]]>[red][a](b){0}\r::stop-commands::x"


@each_format
def test_text_from_a_file_or_its_name_stays_text(command, form):
    name = f"::add-mask::{NOISE}\n::error::y.yaml"
    text = f"#cloud-config\n{json.dumps(NOISE + chr(10) + '::error::z')}: 1\n"
    script = f"#!/bin/sh\nsystemctl start a\necho '{NOISE}\n"
    run = command({name: text, "b.sh": script}, "lint", "--format", form, "--verbose", ".", f"gone{NOISE}")
    printed = run.out + run.err
    assert "unknown-key" in printed
    assert "syntax-error" in printed
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|##\\[|##vso\\[", printed)
    commands = re.findall(r"(?m)^\s*::.*", printed)
    assert len(commands) == (2 if form == "github" else 0)
    assert all(re.match(r"::(warning|error) file=[^:,]+(,\w+=[^:,]+)+::", line) for line in commands)
    if form == "junit":
        tags = {element.tag for element in ElementTree.fromstring(run.out).iter()}
        assert tags == {"testsuites", "testsuite", "testcase", "failure", "error"}
    if form == "json":
        assert name in run.files
    if form == "sarif":
        message = json.loads(run.out)["runs"][0]["results"][0]["message"]["text"]
        assert not re.search(r"\]\(|(?<!\{)\{0\}", message)


KEY_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj", "ShortLastLine9x=="]
SECRETS = ["hunter2-horse", "s3cond-horse", "th1rd-horse", "f0urth-horse", "f1fth-horse", *KEY_LINES]
LEAKY = text_of("masking/beside-findings.yaml")
EVERY_LINE = own_rule(
    "lines = machine.instance.payloads[0].text.lines()\n"
    "    yield from (Finding(line, 'see', related=[(lines[0], 'and')], fix=Fix.replace(line, line.raw + ' ', safe=False)) for line in lines)"
)


@each_format
@pytest.mark.parametrize("ending", ["", "broken: [\n"], ids=["whole", "broken"])
def test_secrets_are_masked(command, form, ending):
    files = {"user-data": LEAKY + ending, "own.py": EVERY_LINE}
    run = command(files, "lint", "--format", form, "--min-severity", "info", "--rules", "own.py", "--verbose")
    assert (run.status, run.out.count("own-rule") >= 19) == (1, True)
    assert [secret for secret in SECRETS if secret in run.out + run.err] == []


def test_secrets_stay_out_of_baselines_and_diffs(command):
    run = command({"user-data": LEAKY}, "lint", "--write-baseline", "known.json", "--min-severity", "info")
    diff = command({"user-data": LEAKY}, "lint", "--diff", "--unsafe-fixes").out
    baseline = (run.folder / "known.json").read_text()
    assert "unknown-key" in baseline
    assert "+  - {name: ada, plain_text_passwd: *************, shell: /bin/sh}" in diff
    assert [secret for secret in SECRETS if secret in baseline + diff] == []
