"""Files and repositories that the tests of the command share."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
REFERENCE = ROOT.parent / "shared" / "reference"
"""Other projects' schemas, which are not ours to ship. The tests that need them are skipped without them."""
COMMAND = [sys.executable, "-m", "cfgcheck"]
REPOSITORY = {".git/HEAD": ""}
"""Enough for cfgcheck to take a folder for the top of a repository."""


def project(name, binary=False):
    """The files of a fixture, which is a folder or a single file, as {path: content}."""
    fixture = FIXTURES / name
    if fixture.is_dir():
        paths = {path.relative_to(fixture).as_posix(): path for path in sorted(fixture.rglob("*")) if path.is_file()}
    else:
        paths = {fixture.name: fixture}
    return {name: path.read_bytes() if binary else path.read_bytes().decode() for name, path in paths.items()}


def text_of(name):
    """The content of a fixture that is a single file."""
    return (FIXTURES / name).read_bytes().decode()


def names_in(folder, pattern="*"):
    """The names of the fixtures in a folder, to parametrize a test with."""
    names = sorted(path.name for path in (FIXTURES / folder).glob(pattern))
    assert names, f"no fixture matches {folder}/{pattern}"
    return names


def fixtures_named(*patterns):
    """The text of every UTF-8 file among the fixtures whose name matches a pattern, by its path below fixtures/."""
    texts = {}
    for path in sorted(path for pattern in patterns for path in FIXTURES.rglob(pattern) if path.is_file()):
        with suppress(UnicodeDecodeError):
            texts[path.relative_to(FIXTURES).as_posix()] = path.read_bytes().decode("utf-8-sig")
    assert texts, f"no fixture matches {patterns}"
    return texts


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


CLEAN = text_of("samples/clean.yaml")
TYPO = text_of("samples/typo.yaml")
"""One warning, `unknown-key`."""
DECIMAL = text_of("samples/decimal-mode.yaml")
"""One finding with a safe fix."""
MODULE = project("samples/module")


def security_group(name, source):
    return f"""\
resource "aws_security_group" "{name}" {{
  ingress {{
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = [{source}]
  }}
}}
"""


def variable(default):
    return f'variable "admins" {{\n  default = "{default}"\n}}\n'


def caller(name, remark=""):
    """A call of SHARED_GROUP that opens it to the world."""
    return f'module "{name}" {{\n  source = "../group"\n  admins = "0.0.0.0/0" {remark}\n}}\n'


SHARED_GROUP = {"group/main.tf": security_group("ssh", "var.admins") + 'variable "admins" {}\n'}


def own_rule(body, name="own_rule", imports=""):
    """The source of a rule that runs `body` for each machine."""
    return f"{imports}\nfrom cfgcheck.api import *\n\n@rule(Severity.ERROR)\ndef {name}(machine: Machine):\n    {body}\n    yield from ()\n"


def environment(**more):
    """Without the git settings of whoever runs the tests, which may be a hook."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") and name != "NO_COLOR"}
    return {**kept, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **more}


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "init.defaultBranch=main"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files):
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Change")
    return folder


def process(folder, *arguments, **options):
    """The command in a process of its own."""
    options = {"env": environment(), "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*COMMAND, *arguments], cwd=folder, timeout=60, **options)
