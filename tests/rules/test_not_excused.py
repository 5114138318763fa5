"""Real faults beside something that only looks like a reason to lower them."""

import pytest
from boot_files import config, script, security_group, service

SSH = security_group(name="web", low=22, high=22, source='"0.0.0.0/0"')
BY_DEFAULT = security_group(name="web", low=22, high=22, source="var.from")
EVERY_PORT = security_group(name="web", low=0, high=65535, source='"0.0.0.0/0"')
DOCKER = "#cloud-config\nruncmd:\n  - dockerd -H tcp://0.0.0.0:2375\n"
IMAGE = "cat > /etc/cloud/cloud.cfg.d/99.cfg <<E\n#cloud-config\ndatasource_list: [NoCloud]\nE"
PASSWORD = "echo root:Zk8qPw3vLm9Rt2 | chpasswd"
PEERS = "--name a --initial-advertise-peer-urls http://10.0.0.1:2380 --initial-cluster a=http://10.0.0.1:2381,b=$PEER"
GIT = {".git/HEAD": ""}


@pytest.mark.parametrize(
    ("rule", "files"),
    [
        ("hardcoded-secret", script('echo "root:Tr0ub4dor[2024]" | chpasswd')),
        ("hardcoded-secret", script(PASSWORD, "chage -M -1 root")),
        ("hardcoded-secret", script(PASSWORD, "passwd -e bob")),
        ("hardcoded-secret", script("echo bob:Zk8qPw3v | chpasswd", "export DB_PASSWORD=Zk8qPw3v")),
        ("hardcoded-secret", {**script(f"export TOKEN=ghp_{'a1' * 18}"), "ci.sh": "cat user-data | sed 's/TOKEN=.*//' > log\n"}),
        ("docker-api-exposed", {"user-data.sh": f"#!/bin/sh\n{IMAGE}\ndockerd -H tcp://0.0.0.0:2375\n"}),
        ("docker-api-exposed", {"config/prod.yaml": DOCKER, "Vagrantfile": 'Vagrant.configure("2") do |config|\nend\n'}),
        ("docker-api-exposed", {"user-data": DOCKER, "Vagrantfile": 'DATA = "dev/user-data"\n'}),
        ("ssh-open-to-world", {"main.tf": SSH, "ci.sh": "git checkout main\nsed -i 's/0.0.0.0/127.0.0.1/' $CONFIG\n"}),
        ("ssh-open-to-world", {"main.tf": SSH, "ci.sh": "cat main.tf\nsed -i 's/0.0.0.0/127.0.0.1/' kubeconfig\n"}),
        ("ssh-open-to-world", {**GIT, "main.tf": SSH, "README.md": "[![Live demo](https://a.example/demo)](b)\n# Shop\n"}),
        ("ssh-open-to-world", {**GIT, "main.tf": SSH, "README.md": "# Terraform for https://demo-api.example.org\n"}),
        ("ssh-open-to-world", {"main.tf": EVERY_PORT.replace('"web"', '"SQLBackend"')}),
        ("ssh-open-to-world", {"main.tf": EVERY_PORT.replace('"web"', '"web_behind_alb"')}),
        ("ssh-open-to-world", {"main.tf": BY_DEFAULT.replace('"web"', '"jumpstart_worldpay"')}),
        ("ssh-open-to-world", {**GIT, "prod/main.tf": BY_DEFAULT, "test/main.tf": 'module "a" {\n  source = "../prod"\n  from = "10.0.0.0/8"\n}\n'}),
        ("invalid-unit-value", {**service("ExecStart=/bin/a", "Restart=allways", name="app.service"), "a.sh": "cp app.service /a\nsed -i 's/^Restart=.*//' b.service\n"}),
        ("bad-header", {"user-data": "packages: [git]\n", "README.md": "multipass launch --cloud-init dev.yaml\naws --user-data file://user-data\n"}),
        ("etcd-url-mismatch", script(f"etcd {PEERS}")),
        ("firewall-blocks-ssh", script("systemctl disable ssh", "systemctl enable --now ssh.socket", "ufw enable")),
        ("command-waits-for-input", config("runcmd: [apt-get install mysql-server]")),
    ],
)  # fmt: skip
def test_it_is_still_shown(lint, rule, files):
    assert rule in lint(files).shown


def test_a_password_that_looks_like_code_is_masked(lint):
    printed = lint(script("export DB_PASSWORD='tern[lamp]'; apt-get upgrade"), "--format", "text").out
    assert "export DB_PASSWORD='**" in printed
    assert "lamp" not in printed


def test_keys_for_the_image_may_be_written_to_the_image(lint):
    assert lint({"prepare.sh": f"#!/bin/sh -e\n{IMAGE}\n"}).shown == []
