"""YAML that parses into something other than what was meant, and its near misses."""

import pytest

HEADER = "#cloud-config\n"
FILE = "write_files:\n  - path: /etc/a\n    "


@pytest.mark.parametrize(
    ("body", "rule", "covered"),
    [
        ("users:\n  - default\n  - name: a\n    name: b", "duplicate-key", "name"),
        ("packages: [git]\n---", "extra-yaml-document", "---"),
        ("packages: [[python3, 3.10]]", "retyped-scalar", "3.10"),
        ("runcmd: [[echo, yes]]", "retyped-scalar", "yes"),
        ("runcmd: [[ls, ~]]", "retyped-scalar", "~"),
        ("runcmd: [[echo, 22:22]]", "retyped-scalar", "22:22"),
        ("runcmd:\n  - true", "retyped-scalar", "true"),
        ("hostname: 1234", "retyped-scalar", "1234"),
        (FILE + "content: 1", "retyped-scalar", "1"),
        ("users: [default, {name: a, expiredate: 2030-01-01}]", "retyped-scalar", "2030-01-01"),
        (FILE + "permissions: 600", "decimal-file-mode", "600"),
        ("bootcmd:\n  - echo a: b", "command-read-as-mapping", "echo a: b"),
        ("runcmd:\n  - [sh, -c, echo a: b]", "command-read-as-mapping", "echo a: b"),
        ("runcmd:\n  - echo 'a #b'", "comment-cuts-command", "echo 'a"),
        (FILE + "content: >\n      [Unit]\n      Description=a", "folded-script", ">"),
        ("runcmd:\n  - >\n    ls \\\n    -l", "folded-script", ">"),
        ("runcmd:\n  - [ls, '|', wc]", "shell-syntax-in-argv", "|"),
        ("runcmd:\n  - [apt-get update]", "shell-syntax-in-argv", "apt-get update"),
        (FILE + "permissions: “0644”", "typographic-character", "“0644”"),
        ("runcmd:\n-\u00a0ls", "typographic-character", "\u00a0"),
        ("hostname:\u00a0a", "typographic-character", "\u00a0"),
        ("runcmd:\n  - echo “vm.swappiness=1” >> /etc/a", "typographic-character", "“"),
        ("runcmd:\n  - sed -i ‘s/a/b/’ /etc/a", "typographic-character", "‘"),
        ("runcmd:\n  - mkdir –p /a", "typographic-character", "–"),
    ],
)
def test_reported_once(lint, body, rule, covered):
    result = lint(f"{HEADER}{body}\n")
    assert result.shown == [rule]
    assert result.covered(rule) == [covered]


@pytest.mark.parametrize(
    "body",
    [
        "hostname: a\nhostname: a",
        "write_files:\n  - &a {path: /a, content: b}\n  - <<: *a\n    path: /b",
        "{% if a %}\nhostname: a\n{% else %}\nhostname: b\n{% endif %}",
        "---\nhostname: a\n...",
        FILE + "content: |\n      a\n      ---\n      b",
        FILE + "permissions: 420",
        FILE + "permissions: '644'",
        FILE + "permissions: 0o644",
        FILE + "content: >\n      #!/bin/sh\n\n      ls",
        FILE + "content: >\n      Some words\n      and more.",
        FILE + "content: “Welcome”",
        "mounts: [[/dev/sdb, /a, ext4, defaults, 0, 2]]",
        "runcmd:\n  - echo 'a' # it's fine\n  - echo a#b\n  - echo a:b",
        "runcmd:\n  - >\n    ls\n    -l",
        "runcmd:\n  - [sh, -c, 'ls | wc']\n  - [tr, '|', ',']\n  - [find, /a, -exec, ls, '{}', ';']",
        "runcmd:\n  - sed -i 's/“/x/' /etc/a",
        "runcmd:\n  - echo “done” – really",
    ],
)
def test_left_alone(lint, body):
    assert lint(f"{HEADER}{body}\n").shown == []


def test_a_retyped_password_is_not_repeated(lint):
    (finding,) = lint(HEADER + "password: 01234\n").of("retyped-scalar")
    assert "1234" not in finding["message"]
    assert str(0o1234) not in finding["message"]


def test_an_unclosed_quote_is_shown_where_it_opens(lint):
    assert lint('#cloud-config\nhostname: "web\nusers:\n  - name: "ops"\n').covered("syntax-error") == ['"web']
