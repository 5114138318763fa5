"""`--fix` and `--diff`."""

import io
import json
import os
import re
import sys
from collections import Counter

import pytest
from sample_projects import CLEAN, DECIMAL, MODULE, commit, environment, git, own_rule, process, project, text_of, write

from cfgcheck.engine.documentation import documentation_of
from cfgcheck.engine.registry import shipped_rules


def in_join(text):
    data = {"Fn::Base64": {"Fn::Join": ["", text.splitlines(keepends=True)]}}
    template = {"Resources": {"Web": {"Type": "AWS::EC2::Instance", "Properties": {"UserData": data}}}}
    return {"stack.json": json.dumps(template, indent=2)}


def in_heredoc(text):
    body = re.sub(r"(?m)^(?=.)", "    ", text.replace("${", "$${").replace("%{", "%%{"))
    return {"main.tf": f'resource "aws_instance" "web" {{\n  user_data = <<-USER_DATA\n{body}  USER_DATA\n}}\n'}


def out_of_join(files):
    data = json.loads(files["stack.json"])["Resources"]["Web"]["Properties"]["UserData"]
    return "".join(data["Fn::Base64"]["Fn::Join"][1])


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fixed(command, rule, files):
    """The files after the rule's fixes, checked as the test below says. None where the rule offers no fix."""
    common = ("lint", "--format", "json", "--min-severity", "info", *documentation_of(rule).options)
    fixing = (*common, "--fix", "--unsafe-fixes", "--select", rule.id)
    before = command(files, *common)
    fixable = [finding for finding in before.of(rule.id) if finding["fix"]]
    if not fixable:
        return None
    assert "not fixed" not in command({}, *fixing, folder=before.folder).err
    after, written = command({}, *common, folder=before.folder), contents(before.folder)
    assert len(after.of(rule.id)) <= len(before.of(rule.id)) - len(fixable), rule.id
    assert {finding["rule"] for finding in after.findings} <= {finding["rule"] for finding in before.findings}, rule.id
    assert list(after.files) == list(before.files), rule.id
    command({}, *fixing, folder=before.folder)
    assert contents(before.folder) == written, rule.id
    return written


def test_every_fix_clears_its_finding_adds_no_other_and_is_idempotent(command):
    tried = Counter()
    for rule in shipped_rules().values():
        bad = documentation_of(rule).bad
        if not (plain := fixed(command, rule, bad)):
            continue
        tried["plain"] += 1
        [(name, text), *others] = bad.items()
        if not others and text.startswith("#") and not name.endswith((".tf", ".service")):
            joined = fixed(command, rule, in_join(text))
            assert not joined or out_of_join(joined) == plain[name].decode(), rule.id
            tried.update(join=bool(joined), heredoc=bool(fixed(command, rule, in_heredoc(text))))
    assert min(tried["join"], tried["heredoc"]) >= 10, tried


def fixing_with(expression):
    """A rule that wants no `old` in a file's content."""
    body = f"yield from (Finding(at, 'old', fix={expression}) for file in machine.files if (at := file.content).raw == 'old')"
    return {"own.py": own_rule(body)}, ("lint", "--rules", "own.py", "--select", "own-rule")


QUOTED = text_of("samples/quoted-content.yaml")


def test_new_text_is_escaped_for_every_layer(command):
    rule, flags = fixing_with("""Fix.replace(at, 'a "b" ${c}')""")
    folder = command({**rule, **in_join(QUOTED), **in_heredoc(QUOTED)}, *flags, "--fix").folder
    assert r'content: "a \"b\" ${c}"}' in out_of_join(contents(folder))
    assert r'content: "a \"b\" $${c}"}' in (folder / "main.tf").read_text()


def test_an_unsafe_fix_needs_the_flag(command):
    rule, flags = fixing_with("Fix.replace(at, 'new', safe=False)")
    run = command({**rule, "a.yaml": QUOTED}, *flags, "--fix")
    assert (run.status, (run.folder / "a.yaml").read_text()) == (1, QUOTED)
    assert "1 fixable with --fix --unsafe-fixes" in run.err
    run = command({}, *flags, "--fix", "--unsafe-fixes", folder=run.folder)
    assert (run.status, (run.folder / "a.yaml").read_text()) == (0, QUOTED.replace("old", "new"))
    assert run.err == "fixed a.yaml\nNo findings in 1 file; 1 fixed.\n"


@pytest.mark.parametrize("bad", ["Fix.replace(file.node.written, '{path: [')", "Fix.wrap(file.path, after='x')", "Fix.replace(at, '\u20ac')"], ids=["breaks", "clears-nothing", "not-latin-1"])  # fmt: skip
def test_a_bad_fix_is_left_out_and_the_others_are_made(command, bad):
    rule, flags = fixing_with(f"{bad} if file.name == 'a' else Fix.replace(at, 'new')")
    text = QUOTED + "".join(f'  - {{path: /etc/{name}, content: "old"}} # é\n' for name in "bcd")
    run = command({**rule, "a.yaml": text.encode("latin-1")}, *flags, "--fix")
    after = (run.folder / "a.yaml").read_text("latin-1")
    assert (run.status, after.startswith(QUOTED), after.count('"new"} # é')) == (1, True, 3)
    assert "not fixed: own-rule at a.yaml:3" in run.err
    assert "fixable" not in run.err


@pytest.mark.parametrize(("start", "encoding"), [("", "utf-8"), ("", "latin-1"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le")])  # fmt: skip
def test_encoding_and_line_ends_are_kept(command, start, encoding):
    def saved(text):
        return (start + text.replace("/etc/a", "/etc/é").replace("\n", "\r\n").rstrip()).encode(encoding)

    rule, flags = fixing_with("Fix.replace(at, 'new')")
    folder = command({**rule, "a.yaml": saved(QUOTED)}, *flags, "--fix").folder
    assert (folder / "a.yaml").read_bytes() == saved(QUOTED.replace("old", "new"))


def test_modes_and_links_are_kept(command, tmp_path):
    write(tmp_path, {"a.yaml": DECIMAL, "b.yaml": DECIMAL})
    (tmp_path / "a.yaml").chmod(0o750)
    (tmp_path / "soft.yaml").symlink_to("a.yaml")
    (tmp_path / "hard.yaml").hardlink_to(tmp_path / "b.yaml")
    assert command({}, "lint", "--fix", "soft.yaml", "a.yaml", "hard.yaml", folder=tmp_path).status == 0
    assert (tmp_path / "soft.yaml").is_symlink()
    assert (tmp_path / "a.yaml").stat().st_mode & 0o777 == 0o750
    assert sorted(contents(tmp_path)) == ["a.yaml", "b.yaml", "hard.yaml", "soft.yaml"]
    assert all(b"0644" in data for data in contents(tmp_path).values())


def test_a_failed_write_leaves_the_file_whole(command, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    run = command({"a.yaml": DECIMAL}, "lint", "--fix")
    assert (run.status, contents(run.folder)) == (2, {"a.yaml": DECIMAL.encode()})
    assert "cannot write a.yaml: no space left" in run.err
    assert "a.yaml:5:" in run.out


def with_room_for(size):
    resource = pytest.importorskip("resource")
    # Under the limit, Python would leave cut-off bytecode behind for every later run.
    variables = environment(PYTHONDONTWRITEBYTECODE="1")
    return {"env": variables, "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize("room", [0, len(DECIMAL) // 2, len(DECIMAL)])
def test_a_hard_linked_file_survives_a_full_disk(tmp_path, room):
    write(tmp_path, {"a.yaml": DECIMAL})
    (tmp_path / "b.yaml").hardlink_to(tmp_path / "a.yaml")
    done = process(tmp_path, "lint", "--fix", "a.yaml", **with_room_for(room))
    assert (done.returncode, b"cannot write a.yaml" in done.stderr) == (2, True)
    assert contents(tmp_path) == dict.fromkeys(["a.yaml", "b.yaml"], DECIMAL.encode())


@pytest.mark.parametrize("names", [0, 1, 2])
def test_a_baseline_survives_a_full_disk(tmp_path, names):
    write(tmp_path, {"a.yaml": CLEAN})
    if names:
        process(tmp_path, "lint", "--write-baseline", "known.json")
    if names > 1:
        (tmp_path / "other.json").hardlink_to(tmp_path / "known.json")
    write(tmp_path, {"a.yaml": DECIMAL})
    before = contents(tmp_path)
    done = process(tmp_path, "lint", "--write-baseline", "known.json", **with_room_for(100))
    assert (done.returncode, contents(tmp_path)) == (2, before)


def test_an_excluded_template_is_not_changed(command):
    run = command({**MODULE, "web.yaml.tftpl": DECIMAL, "cfgcheck.toml": "exclude = ['*.tftpl']"}, "lint", "--fix")
    assert (run.folder / "web.yaml.tftpl").read_text() == DECIMAL


def test_the_diff_is_the_fix(command, tmp_path):
    files = {"a b.yaml": DECIMAL.rstrip(), "crlf.yaml": DECIMAL.replace("\n", "\r\n"), "clean.yaml": CLEAN}
    files["key.yaml"] = DECIMAL.replace("/etc/motd", "/etc/motd  # token=abcdef123456")
    run = command({}, "lint", "--diff", folder=commit(tmp_path / "patched", files))
    assert (run.status, run.err, git(run.folder, "status", "--porcelain")) == (
        1,
        "Would fix 3 findings in 3 files.\n",
        "",
    )
    write(tmp_path, {"patch": run.out})
    git(run.folder, "apply", "../patch")
    fixed = command(files, "lint", "--fix").folder
    assert {name: (run.folder / name).read_bytes() for name in files} == contents(fixed)
    again = command({}, "lint", "--diff", folder=fixed)
    assert (again.status, again.out) == (0, "")


def test_the_diff_has_no_control_characters_or_ci_commands(command):
    text = DECIMAL.replace("hello", "|\n      ::stop-commands::x\n      ##[error] \u202e")
    out = command({"\x1b[2J.yaml": text}, "lint", "--diff").out
    assert "0644" in out
    assert not re.search("(?m)\x1b|\u202e|##\\[|^\\s*::", out)


@pytest.mark.parametrize("text", [DECIMAL, "jobs: {}\n"])
def test_standard_input_is_fixed_to_standard_output(command, monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    run = command({"a.yaml": DECIMAL}, "lint", "--fix", "--stdin-filename", "a.yaml")
    assert (run.status, re.sub("""['"]0644['"]""", "644", run.out)) == (0, text)
    assert ("0644" in run.out) is (text == DECIMAL)
    assert (run.folder / "a.yaml").read_text() == DECIMAL


def test_a_fix_that_would_break_a_file_of_values_is_left_out(command):
    files = project("var-files/holds-the-mistake")
    run = command(files, "lint", "infra", "--fix", "--var-file", "site.tfvars")
    assert (run.status, (run.folder / "site.tfvars").read_text()) == (1, files["site.tfvars"])
    assert "permissions: '0644'" in (run.folder / "infra/main.tf").read_text()
