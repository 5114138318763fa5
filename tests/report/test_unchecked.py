"""What was not checked is said in every report, and fails a run with --strict."""

import json
from xml.etree import ElementTree

import pytest
from sample_projects import project

FILES = project("unchecked")
REASON = "this names user-data that is fetched at boot"


def test_json_has_the_entry_and_does_not_list_the_file_as_checked(command):
    run = command(FILES, "lint", "--format", "json")
    assert json.loads(run.out)["unchecked"] == [{"path": "user-data", "line": 1, "reason": REASON}]
    assert (run.status, run.files) == (0, {"app.yaml": "cloud-config"})
    assert run.err == "No findings in 1 file; 1 place unchecked.\n"


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("text", f"unchecked: user-data:1: {REASON}"),
        ("concise", f"user-data:1:1: info[unchecked]: {REASON}"),
        ("github", f"::notice file=user-data,line=1,title=cfgcheck (unchecked)::user-data:1: unchecked: {REASON}"),
    ],
)
def test_the_text_formats_print_a_line_for_each_entry(command, name, line):
    assert command(FILES, "lint", "--format", name).out == f"{line}\n"


def test_sarif_has_a_notification_and_no_result(command):
    (run,) = json.loads(command(FILES, "lint", "--format", "sarif").out)["runs"]
    (notice,) = run["invocations"][0]["toolExecutionNotifications"]
    place = notice["locations"][0]["physicalLocation"]
    assert (run["results"], notice["message"]["text"]) == ([], f"unchecked: {REASON}")
    assert (place["artifactLocation"]["uri"], place["region"]) == ("user-data", {"startLine": 1})


def test_gitlab_and_junit(command):
    (issue,) = json.loads(command(FILES, "lint", "--format", "gitlab").out)
    assert (issue["check_name"], issue["severity"], issue["location"]["path"]) == ("unchecked", "info", "user-data")
    report = ElementTree.fromstring(command(FILES, "lint", "--format", "junit").out)
    assert [element.get("message") for element in report.iter("skipped")] == [REASON]


@pytest.mark.parametrize("flags", [("--diff",), ("--write-baseline", "known.json")])
def test_runs_without_a_report_say_it_too(command, flags):
    assert f"unchecked: user-data:1: {REASON}" in command(FILES, "lint", *flags).err


@pytest.mark.parametrize(
    ("names", "status"), [(["app.yaml"], 0), (["app.yaml", "user-data"], 1), (["user-data"], 1), ([], 1)]
)
def test_strict_fails_on_an_entry_and_on_checking_nothing(command, names, status):
    files = {name: FILES[name] for name in names}
    assert command(files, "lint").status == 0
    run = command(files, "lint", "--strict")
    assert (run.status, "--strict does not allow" in run.err) == (status, bool(status))
    assert command({**files, "cfgcheck.toml": "strict = true"}, "lint").status == status


def test_a_file_name_is_escaped_in_an_entry(command):
    for name in ("text", "concise", "github"):
        lines = command({"::error::\x1b[2J/user-data": FILES["user-data"]}, "lint", "--format", name).out.splitlines()
        assert len(lines) == 1
        assert "\x1b" not in lines[0] and not lines[0].startswith("::error")


def test_a_lowered_finding_says_why(command):
    case = project("lint/severity/configuration-comes-last")
    files = {name: case[name] for name in ("cfgcheck.toml", "examples/main.tf")}
    assert "= note: lowered from error: the configuration's severity" in command(files, "lint").out


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [("/etc/motd", "a\t" + "b" * 100_000, "tabs and `?`"), ("/etc/sudoers.d/ops", "b" * 20_000, "is not read")],
)
def test_a_text_too_long_for_a_check_gets_an_entry(lint, path, content, reason):
    run = lint(f"#cloud-config\nwrite_files:\n  - path: {path}\n    content: |\n      {content}\n")
    assert [reason in entry["reason"] for entry in json.loads(run.out)["unchecked"]] == [True]


def test_suppressions_past_the_limit_get_an_entry(lint):
    run = lint(
        "#cloud-config\npackages: [curl]\n" + "#cfgcheck: ignore[header]\n" * 5001, "--ignore", "unused-suppression"
    )
    assert [entry["line"] for entry in json.loads(run.out)["unchecked"]] == [5003]
