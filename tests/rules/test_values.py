"""Values that the program behind a key refuses, and their near misses."""

import base64
import gzip
import shutil
import subprocess

import pytest

HEADER = "#cloud-config\n"
BLOB = "AAAAC3NzaC1lZDI1NTE5AAAAIGV4YW1wbGUga2V5LCBub2JvZHkgaG9sZHMgaXQgLi4u"
PLAIN = base64.b64encode(b"#!/bin/sh\nls\n").decode()
PACKED = base64.b64encode(gzip.compress(b"#!/bin/sh\nls\n", mtime=0)).decode()


def key(value):
    return f"ssh_authorized_keys:\n  - {value}"


def user(setting):
    return f"users:\n  - default\n  - name: ops\n    {setting}\n    lock_passwd: false"


def file(encoding, content, path="/opt/a.sh"):
    return f"write_files:\n  - path: {path}\n    encoding: {encoding}\n    content: {content}"


def source(line):
    return f"apt:\n  sources:\n    a:\n      source: {line}"


@pytest.mark.parametrize(
    ("body", "rule", "words"),
    [
        (key(f"ssh-ed25519 {BLOB[:40]}\n    {BLOB[40:]} me"), "invalid-ssh-key", "broken by a space"),
        (key(f"ssh-ed25519 {BLOB[:-4]}"), "invalid-ssh-key", "cut short"),
        (key(f"ssh-rsa {BLOB}"), "invalid-ssh-key", "is `ssh-ed25519`"),
        (key(BLOB), "invalid-ssh-key", "lacks its type"),
        (key("~/.ssh/id_rsa.pub"), "invalid-ssh-key", "name of a file"),
        (key("gh:someone"), "invalid-ssh-key", "names an account"),
        (key("|\n    -----BEGIN OPENSSH PRIVATE KEY-----\n    abc"), "invalid-ssh-key", "private key"),
        (user("passwd: $6$salt$short"), "invalid-password-hash", "cut short"),
        (user("hashed_passwd: plain"), "invalid-password-hash", "not a crypt(3) hash"),
        ("chpasswd: {users: [{name: ops, password: plain}]}", "invalid-password-hash", "ops"),
        ("hostname: <hostname>", "placeholder-value", "<hostname>"),
        ("runcmd:\n  - join --token '<your-token>'", "placeholder-value", "<your-token>"),
        ("timezone: europe/paris", "invalid-timezone", "europe/paris"),
        ("timezone: UTC+2", "invalid-timezone", "UTC+2"),
        (f"hostname: {'a' * 64}", "invalid-hostname", "longer"),
        ("fqdn: web..example.org", "invalid-hostname", "empty"),
        (file("text/plain", f"ssh-ed25519 {BLOB[:-4]}", "/root/.ssh/authorized_keys"), "invalid-ssh-key", "cut short"),
        ("coreos: {update: {reboot_strategy: best-effort}}", "invalid-value", "once took it"),
        (
            file(
                "text/plain", "'network: {version: 2, ethernets: {e: {addresses: [192.0.2.5]}}}'", "/etc/netplan/a.yaml"
            ),
            "invalid-netplan-file",
            "no prefix length",
        ),
        ("autoinstall: {version: '1'}", "invalid-type", "a whole number"),
        (user("sudo: ALL"), "invalid-sudo-rule", "ops"),
        (user("sudo: ops ALL=(ALL) ALL"), "invalid-sudo-rule", "ops"),
        (user("sudo: ALL=(ALL) NOPASSWD"), "invalid-sudo-rule", "ops"),
        (user("sudo: ALL=(ALL) NOPASSWORD:ALL"), "invalid-sudo-rule", "ops"),
        (user("sudo: ['ALL=(ALL) NOPASSWD:systemctl']"), "invalid-sudo-rule", "ops"),
        ("mounts: [[/dev/sdb /data ext4]]", "invalid-mount", "nothing is mounted"),
        ("mounts: [[/dev/sdb, data]]", "invalid-mount", "absolute"),
        (source("https://example.org stable main"), "invalid-apt-source", "cannot parse"),
        (source("deb https://example.org stable"), "invalid-apt-source", "cannot parse"),
        (source("deb [signed-by=$KEY_FILE] https://example.org a b"), "invalid-apt-source", "no key"),
        ("packages:\n  - git\n    curl", "invalid-package-name", "git curl"),
        (file("b64", PLAIN[:-3]), "encoding-mismatch", "not valid base64"),
        (file("gz+b64", PLAIN), "encoding-mismatch", "not gzip"),
        (file("gz+b64", PACKED[:-8]), "encoding-mismatch", "cut short"),
        (file("gzip", PACKED), "encoding-mismatch", "raw gzip"),
        (file("b64", PACKED), "encoding-mismatch", "still compressed"),
        (file("b64", f"!!binary {PLAIN}"), "encoding-mismatch", "both undo"),
        (file("", PLAIN), "encoding-mismatch", "still in base64"),
    ],
)
def test_reported(lint, body, rule, words):
    (finding,) = lint(f"{HEADER}{body}\n").of(rule)
    assert finding["severity"] != "info"
    assert words in finding["message"]


@pytest.mark.parametrize(
    "body",
    [
        key(f'no-pty,command="echo a b" ssh-ed25519 {BLOB} Some One <one@example.org>'),
        key(f"|\n    ssh-ed25519 {BLOB} a\n    # and\n    ssh-ed25519 {BLOB} b"),
        file("text/plain", f"ssh-ed25519 {BLOB}", "/root/.ssh/authorized_keys"),
        "runcmd:\n  - echo $KEY >> /root/.ssh/authorized_keys\n  - cat /a.pub >> /root/.ssh/authorized_keys",
        key("ssh-rsa <YOUR-KEY-HERE>"),
        user("passwd: <HASH-HERE>"),
        "repo_update: true\nrepo_upgrade: all\nfqdn: web.example.org.",
        key("${key}"),
        key("ssh-ed25519 {{ key }}"),
        key("__SSH_KEY__"),
        user(f"passwd: $6$rounds=4096$salt${'a' * 86}"),
        user(f"passwd: $y$j9T$salt${'a' * 43}"),
        user(f"passwd: $2b$10${'a' * 53}"),
        user("passwd: '!'"),
        user("passwd: ${hash}"),
        user("gecos: Ops <ops>"),
        user("sudo: 'ALL = (ALL : ALL) NOPASSWD : SETENV: ALL'"),
        user("sudo: ['ALL=NOPASSWD:/bin/ls, /bin/cat', 'a, b=(ALL) sudoedit /a', 'ALL=(ALL) CWD=* SERVICES']"),
        "timezone: US/Pacific\nhostname: web_1.example.org",
        "hostname: web-${index}\ntimezone: TIME_ZONE",
        "mounts: [[swap, none, swap, sw, '0', '0'], [ephemeral0, null], [sdc]]",
        "packages: ['@Development Tools', 'nginx=1.2*', python3.11]",
        "runcmd:\n  - echo '<b>hi</b>' > /a",
        source("ppa:owner/name"),
        source("deb [arch=amd64 trusted=yes] $MIRROR $RELEASE main"),
        source("deb https://example.org/$(ARCH) /"),
        source("deb ${repository}"),
        file("gz+b64", PACKED),
        file("gzip", f"!!binary {PACKED}"),
        file("b64", PACKED, "/opt/a.tar.gz"),
        file("base64", f"|\n      {PLAIN[:8]}\n      {PLAIN[8:]}"),
        file("gz+b64", "${content}"),
    ],
)
def test_left_alone(lint, body):
    assert lint(f"{HEADER}{body}\n").shown == []


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
@pytest.mark.parametrize("kind", ["rsa", "ecdsa", "ed25519"])
def test_keys_that_openssh_makes_are_valid(lint, tmp_path_factory, kind):
    path = tmp_path_factory.mktemp("keys") / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", path], check=True)
    assert lint(HEADER + key(path.with_suffix(".pub").read_text())).shown == []


@pytest.mark.parametrize(
    ("name", "key", "severity"),
    [
        ("user-data", "ssh-rsa AAAAB3NzaC1yc2E", "warning"),
        ("user-data", "ssh-rsa AAAAB3...", "warning"),
        ("examples/user-data", "ssh-rsa yourkey", "warning"),
    ],
)
def test_a_broken_key_is_a_warning_in_any_folder(lint, name, key, severity):
    result = lint({name: f"#cloud-config\nssh_authorized_keys: [{key}]\n"})
    assert [finding["severity"] for finding in result.of("invalid-ssh-key")] == [severity]
