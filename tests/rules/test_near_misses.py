"""Correct files that differ from a rule's documented bad example by one edit."""

import pytest

from cfgcheck.engine.documentation import documentation_of
from cfgcheck.engine.registry import all_rules

ETCD = "ExecStart=/usr/bin/etcd"
# The rule, a piece of its bad example, and what makes the file correct.
EDITS = [
    ("default-user-omitted", "  - name: shop", "  - name: shop\n  - name: default"),
    ("password-left-locked", "    hashed_passwd", "    lock_passwd: no\n    hashed_passwd"),
    ("noecho-in-user-data", "${Licence}", "${!Licence}"),
    ("cfn-helper-without-region", "--resource Web", "--resource Web --region=${AWS::Region}"),
    ("cfn-helper-without-region", "--stack ${AWS::StackName} --resource Web", '"$WAIT_HANDLE"'),
    ("etcd-url-mismatch", "http://127.0.0.1:2379", "http://localhost:2380"),
    ("etcd-insecure-listener", "http://0.0.0.0:2379", "http://localhost:2379"),
    ("etcd-client-auth-off", ETCD, f"Environment=ETCD_CLIENT_CERT_AUTH=true\n{ETCD}"),
    ("invalid-flannel-config", '"{"Network": "10.8.0.0/16"}"', '"$(cat /etc/flannel.json)"'),
    ("invalid-flannel-config", '"Network": "10.8.0.0/16"', r"\"Network\": \"10.8.0.0/16\""),
    ("duplicate-flag", "--name=one", "--initial-cluster-token=one"),
    ("unverified-download", "/usr/local/bin/agent https://example.org/agent", "/etc/motd https://example.org/motd"),
    ("unbounded-wait", "do sleep 2;", 'do [ "$((n += 1))" -lt 30 ] || exit 1; sleep 2;'),
    ("script-ignores-errors", "#!/bin/sh\n", "#!/bin/sh\nset -o errexit\n"),
    ("removed-component", "etcd2:\n    name: one", "flannel:\n    etcd_prefix: /etcd2/network"),
    ("kube-always-allow", "Node,AlwaysAllow", "Node,RBAC --enable-admission-plugins=AlwaysPullImages"),
    ("cluster-dns-outside-range", "10.43.0.10", "169.254.20.10"),
    ("unit-starts-too-early", r"[Service]\n", r"[Service]\nRestart=always\n"),
    ("port-conflict", "8080:3000", "8080:3000/udp"),
    ("missing-file", "  - shop", "  - cp /etc/shop/shop.ini /srv/shop.ini\n  - shop"),
    ("path-written-twice", "use only}", "use only, append: true}"),
    ("wrong-package-manager", "yum install -y nginx", "if command -v yum; then yum install -y nginx; fi"),
    ("ssh-refuses-key-mode", "id_ed25519", "id_ed25519.pub"),
    ("certificate-used-as-key", "server.key --key-file /etc/etcd/server.crt", "a.pem --key-file /etc/etcd/a-key.pem"),
    ("world-readable-secret", "DB_PASSWORD=${db_password}", "DB_PASSWORD_FILE=/run/secrets/db"),
    ("secret-traced", "set -ex\n", "set -ex\nset +x\n"),
    ("braced-variable-joins-flags", "--port=8080 --verbose", "--port=8080"),
    ("network-online-not-wanted", "[Unit]\n", "[Unit]\nRequires=network-online.target\n"),
    ("unpinned-module", "git::https://example.com/boot.git", "git::https://example.com/boot.git//web?depth=1&ref=v1.2"),
    ("provisioner-races-cloud-init", '["apt-get update"', '["sudo cloud-init status --wait", "apt-get update"'),
    ("known-insecure-ssh-key", "  - ssh-ed25519", "  - ${SSH_KEY}\n  # - ssh-ed25519"),
]


@pytest.mark.parametrize(("rule", "old", "new"), EDITS)
def test_left_alone(lint, rule, old, new):
    page = documentation_of(all_rules()[rule])
    [(name, text)] = page.bad.items()
    assert text.count(old) == 1
    result = lint({name: text.replace(old, new)}, *page.options)
    assert result.files
    assert result.of("syntax-error") == result.of(rule) == []
