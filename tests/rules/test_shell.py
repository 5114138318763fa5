import shutil
import subprocess

import pytest
from boot_files import config, runcmd, script, verdict

APT = "apt-get update"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (config(runcmd(APT, "[[ -f /a ]] && date")), "bashism-in-sh: [["),
        (config(runcmd(APT, "cat <<< a")), "bashism-in-sh: <<<"),
        (config(runcmd(APT, "date &> /tmp/a")), "bashism-in-sh: &>"),
        (script("sudo dnf install nginx"), "command-waits-for-input: sudo dnf install nginx"),
        (script("cp /a ${HOME}/a"), "home-is-unset: ${HOME}"),
        (script("sudo -i -u shop", "mkdir a"), "interactive-shell-in-script: sudo -i -u shop"),
        (config(runcmd("exit 0", "touch /a")), "script-ends-early: exit 0"),
        (config(runcmd("reboot", key="bootcmd")), "script-ends-early: reboot"),
        (script("cat <<END", "a", "END ", "date"), "unclosed-here-document: END"),
    ],
)
def test_found(lint, files, expected):
    assert verdict(lint(files)) == [expected]


@pytest.mark.parametrize(
    "files",
    [
        config(runcmd("yum install -y a", "source /etc/profile")),
        config(runcmd(APT, "bash -c 'source /etc/profile'")),
        config(runcmd(APT, "grep '[[:space:]]' /a", "echo $((1 + 2))")),
        script(
            "apt-get -qq install a",
            "apt-get install -qy a",
            "yes | apt install a",
            "apt-get update",
            "dnf --assumeyes install a",
        ),
        script("HOME=/root", "cp /a $HOME/a"),
        script('cp /a "${HOME:-/root}/a"', "cp /a ~/a", "echo '$HOME' >> /etc/profile"),
        script("su - shop -c 'cp /a $HOME/a'"),
        script("su - shop <<'END'", "cp /a $HOME/a", "END", "date"),
        script(
            "[ -f /done ] && exit 0",
            "if [ -f /a ]; then exit 1; fi",
            "die() { exit 1; }",
            "(exit 1)",
            "touch /done",
            "exit 0",
        ),
        script("shutdown -r +1", "touch /a"),
        script("cat <<-END", "\ta", "\tEND", "date"),
        script("cat <<END", "only printed", "END  "),
    ],
)
def test_left_alone(lint, files):
    assert verdict(lint(files)) == []


SNIPPETS = [
    "case $a in (x|y) date ;; *) ;; esac", "case $a in x) date", "if true; then date; fi", "if true; then fi", "if true; date; fi",
    "for a in 1 2; do date; done", "for a; do date; done", "for ((i = 0; i < 2; i++)); do date; done", "for a in 1; date; done",
    "f() { date; }", "f() { date }", "function f { date; }", "a=(1 2 $(date))", "echo $(case a in a) date;; esac)", "echo $(date",
    "echo 'a", 'echo "a $(echo "b")"', 'echo "a', "echo `date`", "echo `date", "echo ${a:-'}'}", "echo ${a", "echo $((1 + (2)))",
    "date &&", "date && \\\n date", "date |\n cat", "| cat", "date;; date", "cat < <(date)", "cat >", "[[ $a =~ ^(a|b)$ ]]", "[[ -f a",
    "while read a; do date; done < /a", "done", "fi", "}", ")", "{ date; } 2>&1 | cat", "! date", "echo $'a\\'b'", "echo a#b # c'",
    "cat <<A <<B\na\nA\nb\nB", "echo $(cat <<A\n)\nA\n)", "time date", "echo (a)", "date & date &", "select a in b; do date; done",
]  # fmt: skip


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("snippet", SNIPPETS)
def test_the_parser_agrees_with_bash(lint, snippet):
    parsed = subprocess.run(["bash", "-n"], input=snippet + "\n", capture_output=True, text=True, check=False)
    assert bool(lint(script(snippet)).of("syntax-error")) == bool(parsed.returncode or parsed.stderr)
