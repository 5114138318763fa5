"""Written files, each by the grammar of its path."""

import base64
import json
import shutil
import subprocess

import pytest

UNIT = "/etc/systemd/system/web.service"


def written(files, *commands, mode="0644"):
    entries = [{"path": path, "permissions": mode, "content": content} for path, content in files.items()]
    return "#cloud-config\n" + json.dumps({"write_files": entries, "runcmd": [*commands, "true"]}, indent=1) + "\n"


def found(lint, text, *flags):
    return lint(text, "user-data", "--select", "files", *flags)


BAD_SUDOERS = [
    "ops ALL=(ALL) NOPASSWD ALL",
    "ops ALL=(ALL) NOPASSWD: systemctl restart web",
    "ops ALL=(ALL) NOPASSWD: /bin/ls, cat",
    "ops ALL=(ALL NOPASSWD:ALL",
    "ops ALL (ALL) ALL",
    "ALL=(ALL) NOPASSWD:ALL",
    "ops ALL=(ALL) NOPASSWORD:ALL",
    "ops ALL=/bin/chown ops:ops /srv",
    "ops ALL=(ALL) NOPASSWD:ALL,",
    '"ops ALL=(ALL) NOPASSWD:ALL"',
    "Cmnd_Alias web = /bin/ls",
    "Defaults env_keep += A B",
]
GOOD_SUDOERS = [
    "ops ALL=(ALL) NOPASSWD:ALL # and a remark",
    "%wheel, ops  ALL = (ALL : ALL) NOPASSWD : SETENV: ALL, !/bin/su",
    "%domain\\ admins ALL=(:docker) /usr/bin/docker *",
    '"%domain admins" ALL=(#0) ALL',
    "ops web1,10.0.0.0/8=/bin/ls : web2=(root) /bin/cat",
    "ops ALL=NOPASSWD: /bin/chown ops\\:ops /srv, \\\n  sudoedit /etc/hosts",
    'ops ALL=(root) CWD=/srv NOEXEC: /usr/bin/env A=b "", /usr/bin/',
    "Cmnd_Alias WEB = /bin/ls, /bin/cat /var/log/*\nops ALL=WEB",
    "User_Alias OPS = a, b\nDefaults:OPS !requiretty",
    'Defaults env_keep += "A B", !lecture, timestamp_timeout=5\nDefaults secure_path = /sbin:/bin',
    "#1000 ALL=(ALL) ALL\n# a remark \\\n",
]


@pytest.mark.parametrize(
    ("path", "content", "rule", "severity", "covered"),
    [
        ("/etc/docker/daemon.json", "{'debug': true}\n", "invalid-file-syntax", "error", "'"),
        ("/etc/docker/daemon.json", "// why\n{}\n", "invalid-file-syntax", "error", "/"),
        ("/opt/app/a.json", "[1,]\n", "invalid-file-syntax", "warning", ","),
        ("/etc/rancher/k3s/config.yaml", "a: b: c\n", "invalid-file-syntax", "error", ":"),
        ("/etc/containerd/config.toml", "version = 2\nroot = /srv\n", "invalid-file-syntax", "error", "root = /srv"),
        ("/etc/netplan/a.yaml", "version: 2\n", "invalid-netplan-file", "error", "version"),
        ("/etc/netplan/a.yaml", "network: {ethernets: {a: {dhcp: yes}}}\n", "invalid-netplan-file", "error", "dhcp"),
        *(("/etc/sudoers.d/a", f"{line}\n", "invalid-sudoers-file", "error", None) for line in BAD_SUDOERS),
        ("/etc/cron.d/a", "0 3 * * * /bin/job --all\n", "invalid-crontab", "error", "/bin/job"),
        ("/etc/cron.d/a", "0 24 * * * root job\n", "invalid-crontab", "error", "24"),
        ("/etc/cron.d/a", "0 3 * * root job\n", "invalid-crontab", "error", "root"),
        ("/etc/cron.d/a", "@boot root job\n", "invalid-crontab", "error", "@boot"),
        ("/etc/cron.d/a", "@daily root job", "invalid-crontab", "error", "@daily root job"),
        ("/etc/cron.d/a", "@daily root date +%F\n", "invalid-crontab", "warning", "%"),
        ("/var/spool/cron/crontabs/root", "@daily root job\n", "invalid-crontab", "error", "root"),
        ("/etc/ssh/sshd_config", "PermitRootLogn no\n", "invalid-sshd-config", "error", "PermitRootLogn"),
        ("/etc/ssh/sshd_config", "Match User a\nPort 22\n", "invalid-sshd-config", "error", "Port"),
        ("/etc/ssh/sshd_config", "Port 22 2222\n", "invalid-sshd-config", "error", "22 2222"),
        ("/etc/ssh/sshd_config", "AllowUsers\n", "invalid-sshd-config", "error", "AllowUsers"),
        ("/etc/ssh/sshd_config", "ForwardAgent yes\n", "invalid-sshd-config", "error", "ForwardAgent"),
        ("/etc/ssh/sshd_config", "UsePAM yes\nusepam no\n", "invalid-sshd-config", "warning", "no"),
        ("/etc/sysctl.conf", "sysctl -w vm.swappiness=1\n", "invalid-sysctl-file", "warning", None),
        ("/etc/sysctl.d/a.conf", "kernal.panic = 1\n", "invalid-sysctl-file", "warning", "kernal"),
        ("/etc/environment", 'PATH="$PATH:/opt/bin"\n', "invalid-environment-file", "warning", "$PATH"),
        ("/etc/cron.d/a.cron", "@daily root job\n", "ignored-file-name", "warning", "/etc/cron.d/a.cron"),
        ("/etc/sudoers.d/a.b", "a ALL=ALL\n", "ignored-file-name", "warning", None),
        ("/etc/netplan/a.yml", "network: {}\n", "ignored-file-name", "warning", None),
        (f"{UNIT}.d/override", "[Unit]\n", "ignored-file-name", "warning", None),
        ("~/a", "", "unusable-path", "error", "~/a"),
        ("etc/a", "", "unusable-path", "info", "etc/a"),
    ],
)
def test_one_fault_gives_one_finding(lint, path, content, rule, severity, covered):
    result = found(lint, written({path: content}))
    assert [(finding["rule"], finding["severity"]) for finding in result.findings] == [(rule, severity)]
    assert covered is None or result.covered(rule) == [covered]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("/etc/docker/daemon.json", '{"mtu": ${mtu} ${more}}\n'),
        ("/opt/app/a.json", '{\n  // why\n  "a": 1\n}\n'),
        ("/opt/app/a.json", ""),
        ("/opt/a.yaml", "a: !custom 1\n---\nb: 2\n"),
        ("/opt/a.toml", "a = {\n  b = 1,\n}\n"),
        (
            "/etc/netplan/a.yaml",
            "network: {version: 2, ethernets: {a: {dhcp4: 'yes', match: {macaddress: 52:54:00:12:34:56}}}}\n",
        ),
        *(("/etc/sudoers.d/a", f"{line}\n") for line in GOOD_SUDOERS),
        ("/etc/sudoers.d/a", "${user} ALL=${rule}\n@includedir /etc/more\n"),
        (
            "/etc/cron.d/a",
            "MAILTO=\nPATH = /bin\n*/5 0-6/2,23 1 JAN-mar mon-fri root date +\\%F # 5%\n${when} root job\n",
        ),
        ("/etc/cron.d/a", "@daily root mail ops %Hello\n0~30 3 * * 7 www-data php job\n"),
        (
            "/etc/ssh/sshd_config",
            "Port=22\nPort 2222 # too\nProtocol 2\nusepam YES\nMatch User a\n X11Forwarding no\nMatch all\nX11Forwarding yes\n",
        ),
        (
            "/etc/sysctl.d/a.conf",
            "; why\nnet/ipv4/ip_forward=1\n-net.ipv4.conf.all.rp_filter\nnet.ipv4.tcp_rmem = 1 2 3\n",
        ),
        ("/etc/environment", "export A=$B\nPATH=/bin\n"),
        ("/etc/cron.d/.placeholder", "# keep\n"),
        ("/usr/local/bin/a", "echo run from a shell\n"),
    ],
)
def test_sound_files_are_left_alone(lint, path, content):
    assert found(lint, written({path: content})).findings == []


@pytest.mark.parametrize(
    ("line", "status"), [*((line, 1) for line in BAD_SUDOERS), *((line, 0) for line in GOOD_SUDOERS)]
)
def test_visudo_agrees(line, status):
    if not shutil.which("visudo"):
        pytest.skip("visudo is not installed")
    assert (
        subprocess.run(["visudo", "-cf", "-"], input=f"{line}\n", text=True, capture_output=True).returncode == status
    )


@pytest.mark.parametrize(
    ("content", "covered"),
    [
        ("export A=1\n", ["export"]),
        ("A=1\nB=${A}/b\n", ["${A}"]),
        ("A=$(hostname)\n", ["$("]),
        ("A=1 # why\n", ["# why"]),
        ("# export A=1\nA='$(b)'\nHASH=$2a$10$abc\nB=\"one\nexport two=2\"\nCOLOR=#fff\n", []),
    ],
)
def test_environment_file(lint, content, covered):
    files = {"/etc/web.env": content, UNIT: "[Service]\nEnvironmentFile=-/etc/%p.env\nExecStart=/bin/web\n"}
    assert found(lint, written(files)).covered("invalid-environment-file") == covered
    assert found(lint, written(files, ". /etc/web.env")).findings == []


def test_every_writer_is_checked_but_no_part_of_a_file(lint):
    script = "#!/bin/sh\ncat {} /etc/docker/daemon.json <<'EOF'\n{{\"a\": 1,}}\nEOF\n{}\n"
    assert found(lint, script.format(">", "")).shown == ["invalid-file-syntax"]
    assert found(lint, script.format(">>", "")).shown == []
    assert found(lint, script.format(">", "sed -i 's/,}/}/' /etc/docker/daemon.json")).shown == []


def test_a_dot_in_a_cron_file_is_fine_for_cronie(lint):
    assert found(lint, written({"/etc/cron.d/a.b": "@daily root job\n"}), "--target", "distro=rhel").findings == []


@pytest.mark.parametrize(
    ("start", "content", "bad"),
    [("", "echo\n", True), ("", "\n#!/bin/sh\n", True), ("", "#!/bin/sh\n", False), ("/bin/sh ", "echo\n", False)],
)
def test_systemd_needs_a_shebang(lint, start, content, bad):
    files = {"/opt/job": content, UNIT: f"[Service]\nExecStart={start}/opt/job\n"}
    assert found(lint, written(files, mode="0755")).shown == ["bad-shebang"] * bad


def test_crlf_survives_only_in_a_written_file(lint):
    blob = base64.b64encode(b"#!/bin/sh\r\nls\r\n").decode()
    text = f"#cloud-config\nwrite_files: [{{path: /opt/a, permissions: '0755', encoding: b64, content: {blob}}}]\n"
    assert found(lint, text).shown == ["bad-shebang"]
    block = "#cloud-config\nwrite_files:\n- path: /opt/a\n  permissions: '0755'\n  content: |\n    #!/bin/sh\n    ls\n"
    assert found(lint, block.replace("\n", "\r\n")).shown == []
    assert found(lint, "#!/bin/sh\r\nls\r\n").shown == []


@pytest.mark.parametrize(
    ("variant", "path", "bad"),
    [
        ("flatcar", "/usr/local/bin/a", True),
        ("flatcar", "/usr/share/oem/a", False),
        ("fcos", "/usr/local/bin/a", False),
        ("fcos", "/lib/a", True),
    ],
)
def test_read_only_usr(lint, variant, path, bad):
    text = f"variant: {variant}\nversion: 1.0.0\nstorage:\n  files:\n    - path: {path}\n"
    assert lint(text, "a.bu").shown == ["unusable-path"] * bad


@pytest.mark.parametrize(
    ("entry", "severities"),
    [
        ("path: /etc/flatcar/update.conf, contents: {inline: a}", ["error"]),
        ("path: /etc/hosts, contents: {inline: a}", ["warning"]),
        ("path: /etc/flatcar/update.conf, contents: {inline: a}, overwrite: true", []),
        ("path: /etc/flatcar/update.conf, append: [{inline: a}]", []),
        ("path: /etc/hostname, contents: {inline: a}", []),
    ],
)
def test_overwrite(lint, entry, severities):
    text = f"variant: flatcar\nversion: 1.0.0\nstorage:\n  files:\n    - {{{entry}}}\n"
    assert [finding["severity"] for finding in lint(text, "a.bu").of("missing-overwrite")] == severities


def test_the_old_specification_overwrites_by_default(lint):
    text = "storage:\n  files:\n    - {path: /etc/hosts, contents: {inline: a}}\n"
    assert lint(text, "user-data").shown == []
