import json
from base64 import b64encode
from textwrap import indent

import pytest
from boot_files import KEY, config, file, runcmd, script, service, unit_file, verdict, write_files

RULE = "world-readable-private-key"
PATH = "/etc/web/a.pem"
TOKEN = "ghp_" + "MadeUp" * 6
HEREDOC = f"cat > {PATH} <<'END'\n{KEY}END"
SOURCES = {
    "write_files": config(write_files(file(PATH, KEY))),
    "base64": config(write_files(file(PATH, b64encode(KEY.encode()).decode(), encoding="b64"))),
    "CoreOS": config("coreos: {}", write_files(file(PATH, KEY))),
    "here-document": script(HEREDOC),
    "tee, then mv": script(f"echo '{KEY}' | tee /tmp/k", f"mv /tmp/k {PATH}"),
    "runcmd": config(runcmd(HEREDOC)),
    "Butane": {
        "a.bu": f"variant: fcos\nversion: 1.5.0\nstorage:\n  files:\n  - path: {PATH}\n    contents:\n      inline: |\n{indent(KEY, ' ' * 8)}"
    },
    "Ignition": {
        "a.ign": json.dumps(
            {
                "ignition": {"version": "3.4.0"},
                "storage": {
                    "files": [
                        {
                            "path": PATH,
                            "mode": 420,
                            "contents": {"source": f"data:;base64,{b64encode(KEY.encode()).decode()}"},
                        }
                    ]
                },
            }
        )
    },
    "cfn-init": {
        "a.json": json.dumps(
            {
                "Resources": {
                    "A": {
                        "Type": "AWS::EC2::Instance",
                        "Metadata": {
                            "AWS::CloudFormation::Init": {
                                "config": {"files": {PATH: {"content": KEY, "mode": "000644"}}}
                            }
                        },
                    }
                }
            }
        )
    },
    "Cluster API": {
        "a.yaml": f"apiVersion: bootstrap.cluster.x-k8s.io/v1beta1\nkind: KubeadmConfig\nspec:\n  files:\n  - path: {PATH}\n    permissions: '0644'\n    content: |\n{indent(KEY, ' ' * 6)}"
    },
    "yamlencode": {
        "main.tf": f'resource "aws_instance" "a" {{\nuser_data = "#cloud-config\\n${{yamlencode({{write_files = [{{path = "{PATH}", content = {json.dumps(KEY)}}}]}})}}"\n}}'
    },
}


@pytest.mark.parametrize("source", SOURCES)
def test_one_rule_serves_every_source_of_a_file(lint, source):
    (finding,) = lint(SOURCES[source]).of(RULE)
    assert (finding["severity"], finding["message"].split()[0]) == ("error", PATH)


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (config(write_files(file(PATH, KEY, permissions="'0600'")), runcmd(f"chmod a+r {PATH}")), True),
        (
            config(
                write_files(
                    file(PATH, "${pem}"),
                    unit_file("a.service", "[Service]", f"ExecStart=/bin/web --tls-key-file={PATH}"),
                )
            ),
            True,
        ),
        (config(write_files(file(PATH, KEY, permissions="'0640'"))), False),
        (config(write_files(file(PATH, KEY)), runcmd(f"chmod 600 {PATH}")), False),
        (config(write_files(file(PATH, KEY)), runcmd("chmod -R go-rwx /etc/web")), False),
        (config(write_files(file(PATH, KEY)), runcmd("chmod 700 /etc/web")), False),
        (config(write_files(file(PATH, KEY)), runcmd(f"rm {PATH}")), False),
        (config(write_files(file("/root/a.pem", KEY))), False),
        (config(write_files(file(PATH, KEY, permissions="${mode}"))), False),
        (config(write_files(file(PATH, KEY.replace("PRIVATE", "PUBLIC")))), False),
        (config(write_files(file("/etc/apt/keyrings/docker.key", "${key}"))), False),
        (config(write_files(file("/etc/web/id_rsa.pub", "${key}"))), False),
        (script("umask 077", HEREDOC), False),
    ],
)
def test_what_makes_a_key_readable(lint, files, found):
    assert len(lint(files).of(RULE)) == found


@pytest.mark.parametrize(
    ("files", "secret", "severity"),
    [
        (script(f"git clone https://{TOKEN}@example.org/a"), TOKEN, "error"),
        (script("psql postgres://app:wren-Oak-7@db/app"), "wren-Oak-7", "warning"),
        (script("mysql -u root -pwren-Oak-7"), "wren-Oak-7", "warning"),
        (script("echo 'ops:wren-Oak-7' | chpasswd"), "wren-Oak-7", "warning"),
        (service("Environment=DB_PASSWORD=wren-Oak-7", "ExecStart=/bin/a"), "wren-Oak-7", "warning"),
        (config(write_files(file("/root/a.ini", "password = wren-Oak-7"))), "wren-Oak-7", "warning"),
        (script("export DB_PASSWORD=changeme"), "changeme", "info"),
    ],
)
def test_written_secrets(lint, files, secret, severity):
    result = lint(files)
    assert [(result.text_at(each), each["severity"]) for each in result.of("hardcoded-secret")] == [(secret, severity)]
    assert secret not in result.out


@pytest.mark.parametrize(
    "files",
    [
        script("export DB_PASSWORD=$(cat /run/secret)", "export TOKEN_FILE=/run/token", "PASSWORD="),
        script("SECRET=prod/db/admin", "API_TOKEN=arn:aws:ssm:eu-west-1:1:parameter/a1b2c3d4"),
        script("echo 'PasswordAuthentication no' >> /etc/ssh/sshd_config"),
        script("docker login --password-stdin -u me < /run/a"),
        script("useradd -p '$6$salt$" + "a" * 86 + "' ops"),
        script("CHECKSUM=" + "9f86d081884c7d65" * 4),
        script("set -x", 'TOKEN=$(curl -X PUT "http://$METADATA/latest/api/token")'),
        script("DB_PASSWORD=$(cat /run/secret)", "set -x", "date"),
        config(write_files(file("/etc/nginx/a.conf", "proxy_pass = backend;\nuse_token: true"))),
        config(write_files(file("/etc/a.env", "DB_PASSWORD=${password}", permissions="'0640'"))),
        service("ExecStart=/bin/web --key-file /etc/web/combined.pem"),
    ],
)
def test_left_alone(lint, files):
    assert verdict(lint(files)) == []
