"""Lints each case in fixtures/lint/SUBJECT/, a file or a folder, and compares the report with the marks in it.

    permissions: 644  # expect: error[decimal-file-mode] "mode 1204"

    Restart=allways
    #       ^^^^^^^ error[invalid-unit-value]

A mark is a comment that begins with `#`, `//`, `;` or `{#`. At the end of a line it is about that line; alone on a
line it is about the next, or with `expect-above:` the previous, line that is no mark. Carets in place of `expect:`
give the exact place in the previous such line. A mark lists any of these, with commas between:

    error[rule], warning[rule], info[rule]   a finding
    related[rule]                            a related place of one; where a case marks one, it marks all of that rule
    unchecked                                an entry of `unchecked`
    no[rule]                                 the rule says nothing here, not even as info

and each may be followed by:

    at `text`                                the exact text under it, where carets have no room
    "words"                                  words of its message, help or reason; there may be several
    without "words"                          words that it must not have

Every warning, error and entry must be marked, so a case without marks must stay silent. Where SUBJECT, up to any `-`,
is a topic of rules, the info findings of that topic must be marked too. Every file of a case must be read.

A comment such as `# options: --target distro=ubuntu` gives flags. A folder may hold a case.toml with:

    options = ["--target", "distro=ubuntu"]
    expect = ["stack.json:3: error[rule]"]   marks for files that take no comments
    skipped = ["notes.txt"]                  files that must not be taken for boot configuration
    repository = true                        the folder is the top of a git repository

To see a case as a user does, run `cfgcheck lint --min-severity info` on the file or in the folder, with its options.
A case with `repository = true` depends on where the repository begins, so copy it elsewhere and run `git init` first.
"""

import json
import re
import shlex
import tomllib
from typing import NamedTuple

import pytest
from sample_projects import FIXTURES, REPOSITORY, ROOT, process, project

CASES = sorted(case.relative_to(FIXTURES / "lint").as_posix() for case in FIXTURES.glob("lint/*/*"))
SETTINGS_FILES = ("cfgcheck.toml", ".gitignore")

MARK = re.compile(r"(?:\{?#|//|;) *(?:expect(?P<above>-above)?:|(?P<carets>\^+) ) *(?P<items>.*?) *(?:#\})?$")
ITEM = re.compile(
    r"(?:(?P<kind>error|warning|info|related|no)\[(?P<rule>[\w-]+)\]|unchecked)"
    r"(?: at `(?P<text>[^`]*)`)?"
    r'(?P<words>(?: +"[^"]*")*)'
    r'(?P<without>(?: without "[^"]*")*)'
    r"(?:, *|$)"
)
OPTIONS = re.compile(r"(?m)^# options: (.*)")


class Reported(NamedTuple):
    """A finding, a related place or an entry of `unchecked`."""

    path: str
    line: int
    kind: str
    rule: str
    wording: str
    text: str | None = None
    column: int | None = None


class Mark(NamedTuple):
    path: str
    line: int
    kind: str
    rule: str
    words: list[str]
    without: list[str]
    text: str | None
    column: int | None = None

    def is_about(self, reported):
        return (reported.path, reported.line, reported.rule) == (self.path, self.line, self.rule)

    def is_met_by(self, reported):
        return (
            self.is_about(reported)
            and self.kind == reported.kind
            and self.text in (None, reported.text)
            and self.column in (None, reported.column)
            and all(words in reported.wording for words in self.words)
            and not any(words in reported.wording for words in self.without)
        )


def parse_items(path, line, items):
    assert items and ITEM.sub("", items) == "", f"{path}:{line}: this is no mark: {items}"
    for item in ITEM.finditer(items):
        yield Mark(
            path,
            line,
            kind=item["kind"] or "unchecked",
            rule=item["rule"] or "",
            words=re.findall('"([^"]*)"', item["words"]),
            without=re.findall('"([^"]*)"', item["without"]),
            text=item["text"],
        )


def marks_in(path, text):
    lines = dict(enumerate(text.split("\n"), 1))
    content = [number for number, line in lines.items() if not MARK.match(line.strip())]
    for number, line in lines.items():
        comment = MARK.search(line)
        if not comment:
            continue
        if comment["above"] or comment["carets"]:
            marked = max(other for other in content if other < number)
        else:
            marked = min(other for other in content if other >= number)
        for mark in parse_items(path, marked, comment["items"]):
            if comment["carets"]:
                start, end = comment.span("carets")
                mark = mark._replace(text=lines[marked][start:end], column=start + 1)
            yield mark


def marks_of_case(texts, settings):
    for path, text in texts.items():
        yield from marks_in(path, text)
    for entry in settings.get("expect", ()):
        path, line, items = entry.split(":", 2)
        yield from parse_items(path, int(line), items.strip())


def reported_by(run):
    def at(place, kind, rule, wording):
        return Reported(place["path"], place["line"], kind, rule, wording, run.text_at(place), place["column"])

    for finding in run.findings:
        reason = finding["lowered"]["reason"] if finding["lowered"] else ""
        yield at(finding, finding["severity"], finding["rule"], f"{finding['message']}\n{finding['help']}\n{reason}")
        for place in finding["related"]:
            yield at(place, "related", finding["rule"], place["message"])
    for entry in run.unchecked:
        yield Reported(entry["path"], entry["line"], "unchecked", "", entry["reason"])


def differences(marks, report, rules_of_topic=()):
    unmarked = list(report)
    for mark in marks:
        if mark.kind == "no":
            findings = (reported for reported in report if reported.kind != "related")
            yield from (f"forbidden: {finding}" for finding in findings if mark.is_about(finding))
        elif met := [reported for reported in unmarked if mark.is_met_by(reported)]:
            unmarked.remove(met[0])
        else:
            yield f"missing: {mark}"
    must_be_marked = {"info": rules_of_topic, "related": {mark.rule for mark in marks if mark.kind == "related"}}
    for reported in unmarked:
        if reported.kind not in must_be_marked or reported.rule in must_be_marked[reported.kind]:
            yield f"not marked: {reported}"


@pytest.fixture(scope="module")
def topics():
    """The ids of the rules of each topic."""
    ids = {}
    for rule in json.loads(process(ROOT, "rules", "--format", "json").stdout)["rules"]:
        ids.setdefault(rule["topic"], set()).add(rule["id"])
    return ids


@pytest.mark.parametrize("case", CASES)
def test_case(case, command, topics):
    files = project(f"lint/{case}", binary=True)
    settings = tomllib.loads(files.pop("case.toml", b"").decode())
    texts = {path: data.decode("utf-8-sig", "replace") for path, data in files.items()}
    options = settings.get("options", []) + shlex.split(" ".join(OPTIONS.findall("\n".join(texts.values()))))
    if settings.get("repository"):
        files |= REPOSITORY

    run = command(files, "lint", "--format", "json", "--min-severity", "info", *options)

    assert run.status != 2, run.err
    marks, report = list(marks_of_case(texts, settings)), list(reported_by(run))
    topic = re.split("[-/]", case)[0]
    assert list(differences(marks, report, topics.get(topic, ()))) == []
    read = {*run.files, *(entry["path"] for entry in run.unchecked)}
    skipped = {path for path in texts if path not in read and not path.endswith(SETTINGS_FILES)}
    assert skipped == set(settings.get("skipped", ()))


def test_each_terraform_case_has_a_folder_of_its_own():
    """The files of a folder are one module, so the command, run on such a file, would read its neighbours too."""
    assert [case for case in CASES if case.endswith((".tf", ".tf.json", ".tofu", ".tfvars"))] == []


REPORT = [
    Reported("a.yaml", 1, "error", "rule", "this message", text="1", column=4),
    Reported("a.yaml", 1, "info", "hint", "", text="a", column=1),
    Reported("a.yaml", 1, "related", "rule", "here", text="a", column=1),
    Reported("a.yaml", 1, "related", "rule", "and here", text="1", column=4),
]


@pytest.mark.parametrize(
    "text",
    [
        "a: 1  # expect: error[rule]",
        'a: 1  # expect: error[rule] at `1` "this" "message" without "that", info[hint], no[other]',
        "a: 1\n#  ^ error[rule]\n# expect-above: related[rule] at `a`, related[rule]",
    ],
)
def test_the_runner_accepts_a_right_mark(text):
    assert list(differences(list(marks_in("a.yaml", text)), REPORT)) == []


@pytest.mark.parametrize(
    ("text", "difference"),
    [
        ("a: 1", "not marked"),
        ("a: 1  # expect: error[rule], error[rule]", "missing"),
        ('a: 1  # expect: warning[rule] "this"', "missing"),
        ('a: 1  # expect: error[rule] "this" "other words"', "missing"),
        ('a: 1  # expect: error[rule] without "this"', "missing"),
        ("a: 1  # expect: error[rule] at `a`", "missing"),
        ("a: 1\n# ^^ error[rule]", "missing"),
        ("a: 1 1\n#    ^ error[rule]", "missing"),
        ("a: 1  # expect: error[rule], related[rule]", "not marked"),
        ("a: 1  # expect: error[rule]\nb: 2  # expect: related[rule]", "missing"),
        ("a: 1\n# expect-above: no[rule]", "forbidden"),
        ("a: 1  # expect: error[rule], no[hint]", "forbidden"),
        ("# expect: error[rule]\na: 1", "missing"),
    ],
)
def test_the_runner_notices_a_wrong_mark(text, difference):
    first, *_ = differences(list(marks_in("a.yaml", text)), REPORT)
    assert first.startswith(difference)


def test_the_runner_wants_the_info_findings_of_the_topic_marked():
    marks = list(marks_in("a.yaml", "a: 1  # expect: error[rule]"))
    assert list(differences(marks, REPORT, rules_of_topic={"hint"})) == [f"not marked: {REPORT[1]}"]


def test_the_runner_refuses_a_mark_that_it_cannot_read():
    with pytest.raises(AssertionError, match="this is no mark"):
        list(marks_in("a.yaml", "a: 1  # expect: eror[rule]"))
