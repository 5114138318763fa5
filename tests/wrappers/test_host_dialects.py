"""Files that look wrong, or look like ours, until one knows which tool reads them."""

import json

import pytest

SERVER = 'resource "hcloud_server" "a" {{\n  user_data = {}\n}}\n'
PINNED = 'terraform {\n  required_version = "~> 0.11"\n}\n'


@pytest.mark.parametrize(
    ("name", "text", "ours"),
    [
        ("lock.json", json.dumps({"packages": {"ignition": {"version": "2.1"}}}), False),
        ("node.json", json.dumps({"ignition": {"version": "3.3.0"}}), True),
        ("broken.json", '{"ignition": {"version": "3.3.0",}}', True),
        ("meta-data", "instance-id: a\nnetwork:\n  version: 2\n  ethernets: {}\n", False),
        ("known.json", json.dumps({"message": "does not begin with `#cloud-config`"}), False),
        ("user-data.b64", "I2Nsb3VkLWNvbmZpZwpob3N0bmFtZTogYQo=\n", True),
    ],
)
def test_what_is_ours(lint, name, text, ours):
    assert list(lint({name: text}).files) == [name] * ours


@pytest.mark.parametrize(("line", "shown"), [("DIR=$$(mktemp -d)", []), ("echo $${DIR} $$", []), ("DIR=$$(mktemp", ["syntax-error"])])  # fmt: skip
def test_clusterctl_halves_doubled_dollars(lint, line, shown):
    text = f"apiVersion: v1\nkind: KubeadmConfig\nspec:\n  postKubeadmCommands:\n  - {line}\n# kubeadmConfig cloud\n"
    run = lint({"cluster.yaml": text})
    assert (list(run.files), run.shown) == (["cluster.yaml"], shown)


@pytest.mark.parametrize(
    "files",
    [
        {"a.tfvars": '{"size": "large"}\n'},
        {"a.tf": PINNED + 'output "a" {\n  value = "${sha1("\n  ${path.module}\n  ")}"\n}\n'},
        {"a.tf": PINNED + "locals {\n  a = <<EOF\n--fast \\\n--quietEOF\n}\n"},
    ],
)
def test_what_only_terraform_0_11_took(lint, files):
    run = lint(files)
    assert (run.shown, len(run.of("legacy-terraform-syntax"))) == ([], 1)


@pytest.mark.parametrize("value", ['"a\nb"', '"${lower("a)}"', "<<EOF\na"])
def test_what_no_terraform_took(lint, value):
    assert lint({"a.tf": SERVER.format(value)}).shown == ["syntax-error"]


@pytest.mark.parametrize(("version", "shown"), [(PINNED, []), ("", ["duplicate-attribute"])])
def test_0_11_repeated_a_block_with_an_equals_sign(lint, version, shown):
    text = 'resource "a_b" "c" {\n  disk = { size = 1 }\n  disk = { size = 2 }\n}\n'
    assert lint({"a.tf": version + text}).shown == shown


def test_no_yaml_quotes_are_offered_for_a_number_in_hcl(command):
    value = '"#cloud-config\\n${yamlencode({write_files = [{path = "/etc/a", content = "a", permissions = 644}]})}"'
    run = command({"a.tf": SERVER.format(value)}, "lint")
    assert (run.status, "--fix" in run.out + run.err) == (1, False)


def test_a_name_in_erb_brackets_is_a_hole(lint):
    assert lint("#cloud-config\nhostname: <%HOSTNAME%>\nssh_authorized_keys:\n  - <%KEY%>\n").shown == []


def test_a_variable_at_the_end_of_a_units_line_is_no_hole(lint):
    run = lint({"a.service": "[Service]\nExecStart=/sbin/agetty - $TERM\nType idle\n"})
    assert 3 in [each["line"] for each in run.findings]


@pytest.mark.parametrize(("ignored", "shown"), [("unknown-key", []), ("syntax-error", ["unused-suppression", "unknown-key"])])  # fmt: skip
def test_an_arm_resource_ignores_rules_in_its_metadata(lint, ignored, shown):
    profile = {"osProfile": {"customData": "[base64('#cloud-config\npakages: []')]"}}
    machine = {"name": "a", "metadata": {"cfgcheck": {"ignore": [ignored]}}, "properties": profile}
    assert lint({"a.json": json.dumps({"$schema": "deploymentTemplate.json", "resources": [machine]})}).shown == shown


def test_an_invisible_character_in_hcl_is_named(lint):
    assert "U+200B" in lint({"a.tf": "\u200b\nlocals {}\n"}).of("syntax-error")[0]["message"]
