"""Schema findings: their severity, their advice, and what they leave alone."""

import pytest

HEADER = "#cloud-config\n"
COREOS = HEADER + "coreos:\n  update: {group: stable}\n"
RULES = {
    "unknown-key",
    "missing-key",
    "invalid-type",
    "invalid-value",
    "ignored-key",
    "conflicting-keys",
    "retyped-scalar",
}


def schema_findings(result):
    return [finding for finding in result.findings if finding["rule"] in RULES]


@pytest.mark.parametrize(
    ("text", "rule", "severity", "words"),
    [
        (HEADER + "write-files: [{path: /a}]", "unknown-key", "warning", "did you mean `write_files`"),
        (HEADER + "users: [default]\nlock_passwd: true", "unknown-key", "warning", "belongs under `users`"),
        (HEADER + "chpasswd:\nexpire: false", "unknown-key", "warning", "belongs under `chpasswd`"),
        (HEADER + "users: [default, {name: a, runcmd: [ls]}]", "unknown-key", "warning", "at the top level"),
        (HEADER + "write_files: [{pth: /a}]", "unknown-key", "warning", "did you mean `path`"),
        (HEADER + "write_files: [{path: /a, mode: '0600'}]", "unknown-key", "warning", "did you mean `permissions`"),
        (HEADER + "x-base: &base [git]\npackages: *base", "unknown-key", "info", "x-base"),
        (HEADER + "ssh_authorized_keys:", "invalid-type", "error", "fails on `ssh_authorized_keys`"),
        (HEADER + "write_files: [{path: /a, permissions: 0644}]", "invalid-type", "info", "it works"),
        (HEADER + "runcmd: [[sleep, 5]]", "invalid-type", "info", "it works"),
        (HEADER + "users: [default, {name: a, groups: null}]", "invalid-type", "info", "it works"),
        (HEADER + "package_update: 'true'", "invalid-type", "info", "without quotes"),
        (HEADER + "users: [default, {name: a, lock_passwd: 'false'}]", "invalid-type", "error", "any string as true"),
        (HEADER + "users: [default, {name: a, sudo: true}]", "invalid-type", "error", "a string or a list"),
        (HEADER + "users:\n  name: a\n  shell: /bin/sh", "invalid-type", "warning", "begin each item"),
        (HEADER + "write_files:\n  path: /a", "invalid-type", "error", "begin each item"),
        (HEADER + "- hostname: a", "invalid-type", "error", "applies none of it"),
        (HEADER + "packages: []", "invalid-value", "info", "is empty"),
        (HEADER + "write_files: [{path: /a, encoding: B64}]", "invalid-value", "info", "it works"),
        (HEADER + "write_files: [{path: /a, encoding: base46}]", "invalid-value", "warning", "did you mean `base64`"),
        (HEADER + "write_files: [{path: /a, permissions: rw-r--r--}]", "invalid-value", "warning", "0644"),
        (HEADER + "swap: {size: 2GB}", "invalid-value", "info", "works"),
        (HEADER + "power_state: {delay: 1}", "missing-key", "warning", "`mode`"),
        (HEADER + "users: [default, {shell: /bin/sh}]", "missing-key", "warning", "default user"),
        (HEADER + "chpasswd: {users: [{name: a}]}", "missing-key", "error", "`password`"),
        (HEADER + "datasource: {Ec2: {}}", "ignored-key", "warning", "cloud.cfg.d"),
        (
            HEADER + "users: [default, {name: a, system: true, ssh_import_id: [gh:a]}]",
            "conflicting-keys",
            "error",
            "`system`",
        ),
        (HEADER + "resolv_conf: {domain: a}", "conflicting-keys", "warning", "manage_resolv_conf"),
        (HEADER + "autoinstall: {version: 1, late_commands: [ls]}", "unknown-key", "warning", "`late-commands`"),
        (HEADER + "autoinstall: {version: 1, user-data: {runcmd: ls}}", "invalid-type", "error", "`runcmd`"),
        (COREOS + "  write_files: [{path: /a}]", "unknown-key", "warning", "at the top level"),
        (COREOS + "  units: [{name: a.service, command: enable}]", "invalid-value", "error", "start"),
        (COREOS + "  etcd2: {proxy: true}", "invalid-value", "warning", "on, off or readonly"),
        (COREOS + "  units: [{name: a.service, enable: 'true'}]", "invalid-type", "warning", "CoreOS drops it"),
        (COREOS + "users: [{name: a, sudo: ALL=(ALL) ALL}]", "ignored-key", "warning", "group `sudo`"),
        (COREOS + "runcmd: [ls]", "ignored-key", "error", "oneshot"),
    ],
)
def test_one_finding_with_the_codes_severity(lint, text, rule, severity, words):
    (finding,) = schema_findings(lint(text + "\n"))
    assert (finding["rule"], finding["severity"]) == (rule, severity)
    assert words in f"{finding['message']} {finding['help']}"


@pytest.mark.parametrize(
    "text",
    [
        HEADER,
        HEADER + "runcmd: [ls, null, ls, [ls, -l]]",
        HEADER + "growpart: {mode: 'off'}\nntp:\nusers: [default, {name: a, sudo: null}]",
        HEADER + "write_files: [{path: /a, content: !!binary aGk=}]",
        HEADER + "power_state:\n  mode: ${mode}\npackages: ${jsonencode(packages)}",
        HEADER + "write_files:\n  - content: a\n    ${more}\nssh_authorized_keys:\n${keys}",
        HEADER + "hostname: a\npreserve_hostname: false",
        HEADER + "rancher: {console: ubuntu}",
        COREOS
        + "  etcd2: {proxy: on, name: 5, initial-cluster_state: new}\n  fleet:\nwrite-files: [{path: /a, permissions: 644}]",
        COREOS + "  locksmith: {window_start: Thu 04:00, window_length: 1h30m}\n  units: [{name: a.service, mask: y}]",
    ],
)
def test_left_alone(lint, text):
    assert schema_findings(lint(text + "\n")) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("version: 2\nethernets: {a: {dhcp: true}}", ["unknown-key"]),
        ("version: 2\nethernets: {a: {addresses: 192.0.2.1/24}}", ["invalid-type"]),
        ("network: {version: 2, ethernets: {a: {link-local: [], routes: [{to: default, on-link: true}]}}}", []),
        ("version: 1\nconfig: [{type: physical, name: a, mac_address: 52:54:00:12:34:56}]", ["retyped-scalar"]),
        ("version: 1\nconfig: [{type: physical, name: a, mac_address: 52:54:00:12:34:5a}]", []),
        ("network: {config: disabled}", []),
    ],
)
def test_network_config(lint, text, expected):
    assert lint(text + "\n", "network-config").shown == expected


def test_network_is_fine_in_the_images_own_configuration(lint):
    assert not lint({"cloud.cfg.d/99-net.cfg": HEADER + "network: {config: disabled}\n"}).of("ignored-key")


@pytest.mark.parametrize(("target", "keys"), [("21.1", ["defer", "ansible"]), ("22.3", ["run_user"]), ("24.1", [])])
def test_target_reports_the_outermost_key_that_is_too_new(lint, target, keys):
    text = HEADER + "write_files: [{path: /a, defer: true}]\nansible: {run_user: a}\n"
    assert lint(text, "user-data", "--target", f"cloud-init={target}").covered("key-too-new") == keys


def test_not_deprecated_before_the_target(lint):
    text = HEADER + "ubuntu_advantage: {enable: [esm]}\n"
    assert lint(text).covered("deprecated-key") == ["ubuntu_advantage"]
    assert not lint(text, "user-data", "--target", "cloud-init=23.1").of("deprecated-key")


def test_hyphens_are_one_info_unless_the_machine_is_flatcar(lint):
    text = COREOS + "  etcd2: {data-dir: /a, no-such-key: 1}\nwrite-files: [{path: /a}]\n"
    assert [finding["severity"] for finding in lint(text).of("hyphenated-key")] == ["info"]
    assert lint(text, "user-data", "--target", "distro=flatcar").covered("hyphenated-key") == [
        "data-dir",
        "write-files",
    ]


@pytest.mark.parametrize(
    ("text", "severities"),
    [
        (COREOS + "role: master\n", ["info"]),
        (COREOS + "hostnme: a\n", ["warning"]),
        (COREOS + "  units:\n    - __IF_PROXY__name: a.service\n", []),
    ],
)
def test_keys_that_are_meant_for_other_tools(lint, text, severities):
    assert [finding["severity"] for finding in schema_findings(lint(text))] == severities
