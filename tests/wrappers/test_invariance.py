"""A document with three mistakes gives the same findings, on the same text, in every wrapper and in stacks of them."""

import base64
import gzip
import json
from textwrap import indent

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sample_projects import text_of

DOCUMENT = text_of("invariance/user-data")


def mime(text, boundary):
    head = f'Content-Type: multipart/mixed; boundary="{boundary}"\nMIME-Version: 1.0\n\n'
    kind = "" if text.startswith("Content-Type") else "Content-Type: text/plain\n\n"
    return f"{head}--{boundary}\n{kind}{text}--{boundary}--\n"


def archive(text):
    return f"#cloud-config-archive\n- content: |\n{indent(text, '    ')}"


# From user-data to user-data. The number keeps one layer's delimiters apart from another's.
PAYLOADS = {
    "mime": lambda text, n: mime(text, f"PART{n}"),
    "archive": lambda text, n: text if text.startswith("Content-Type") else archive(text),
}


def escaped(text):
    return text.replace("${", "$${").replace("%{", "%%{")


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


# From text to a Terraform expression and the files that it needs.
SOURCES = {
    "heredoc": lambda text: (f"<<EOT\n{escaped(text)}EOT\n", {}),
    "indented heredoc": lambda text: (f"<<-EOT\n{indent(escaped(text), '    ')}  EOT\n", {}),
    "string": lambda text: (quoted(escaped(text)), {}),
    "joined lines": lambda text: ('join("\\n", [\n' + "".join(f"{quoted(escaped(line))},\n" for line in text.split("\n")) + "])", {}),
    "file": lambda text: ('file("${path.module}/boot.txt")', {"boot.txt": text}),
    "templatefile": lambda text: ('templatefile("boot.tftpl", { on = true })', {"boot.tftpl": f"%{{ if on ~}}\n{escaped(text)}%{{ endif ~}}\n"}),
    "template_file": lambda text: ("data.template_file.t.rendered", {"t.tf": 'data "template_file" "t" {\ntemplate = file("boot.tpl")\n}', "boot.tpl": escaped(text)}),
    "tfvars": lambda text: ("var.boot", {"v.tf": 'variable "boot" {}', "terraform.tfvars": f"boot = <<EOT\n{escaped(text)}EOT\n"}),
    "tf.json": lambda text: ("local.boot", {"l.tf.json": quoted({"locals": {"boot": escaped(text)}})}),
}  # fmt: skip
# From one expression to another.
EXPRESSIONS = {
    "local": lambda value, n: (f"local.a{n}", {f"{n}.tf": f"locals {{\na{n} = {value}\n}}"}),
    "module": lambda value, n: (f"module.m{n}.out", {f"{n}.tf": f'module "m{n}" {{\nsource = "./m"\nvalue = {value}\n}}', "m/main.tf": 'variable "value" {}\noutput "out" { value = var.value }'}),
    "base64 and back": lambda value, n: (f"base64decode(base64encode({value}))", {}),
    "format": lambda value, n: (f'format("%s", {value})', {}),
    "lookup": lambda value, n: (f'lookup(merge({{}}, {{ a = {value} }}), "a")', {}),
    "condition": lambda value, n: (f"(var.on{n} ? null : {value})", {f"on{n}.tf": f'variable "on{n}" {{}}'}),
    "yaml and back": lambda value, n: (f"yamldecode(yamlencode([{value}]))[0]", {}),
    "json and back": lambda value, n: (f"jsondecode(jsonencode({{ a = {value} }})).a", {}),
}  # fmt: skip
CONSUMERS = {
    "plain": 'resource "hcloud_server" "a" {\nuser_data = @\n}',
    "gzip": 'resource "aws_launch_template" "a" {\nuser_data = base64gzip(@)\n}',
    "metadata": 'resource "google_compute_instance" "a" {\nmetadata = { user-data = @ }\n}',
    "module of the table": 'module "a" {\nsource = "cloudposse/ec2-autoscale-group/aws"\nuser_data = @\n}',
    "remote module": 'module "a" {\nsource = "a/b/aws"\nuser_data = @\n}',
}


def terraform(text, source, expressions=(), consumer="plain"):
    value, files = SOURCES[source](text)
    for n, name in enumerate(expressions):
        value, more = EXPRESSIONS[name](value, n)
        files |= more
    return files | {"main.tf": CONSUMERS[consumer].replace("@", value)}


def instance(user_data):
    return {"Resources": {"Web": {"Type": "AWS::EC2::Instance", "Properties": {"UserData": {"Fn::Base64": user_data}}}}}


def secret(text):
    return f"apiVersion: v1\nkind: Secret\nstringData:\n  userdata: |\n{indent(text, '    ')}"


def arm(text):
    expression = "[base64(concat('{}', ''))]".format(text.replace("'", "''"))
    machine = {"name": "web", "properties": {"osProfile": {"customData": expression}}}
    return quoted({"$schema": "deploymentTemplate.json#", "resources": [machine]})


def bicep(value, **files):
    machine = f"name: 'web'\nproperties: {{ osProfile: {{ customData: {value} }} }}"
    return {"main.bicep": f"resource web 'Microsoft.Compute/virtualMachines@2024-03-01' = {{\n{machine}\n}}\n", **files}


def bicep_string(text):
    return "'{}'".format(text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "\\${").replace("\n", "\\n"))


STACK = (
    "Resources:\n  Web:\n    Type: AWS::EC2::Instance\n    Properties:\n      UserData:\n        Fn::Base64: !Sub |\n"
)
WRAPPERS = {
    "alone": lambda text: {"user-data": text},
    "cloudformation yaml": lambda text: {"stack.yaml": STACK + indent(text.replace("${", "${!"), " " * 10)},
    "cloudformation json": lambda text: {"stack.json": json.dumps(instance({"Fn::Join": ["", text.splitlines(True)]}), indent=1)},
    "secret": lambda text: {"secret.yaml": secret(text)},
    "manifest in a string": lambda text: {"task.json": json.dumps({"apiVersion": "v1", "kind": "Task", "manifest": secret(text)})},
    "kubevirt": lambda text: {"vm.yaml": f"apiVersion: v1\nkind: VirtualMachine\nvolumes:\n- cloudInitNoCloud:\n    userData: {quoted(text)}\n"},
    "terragrunt": lambda text: {"terragrunt.hcl": f"inputs = {{\nboot = <<EOT\n{escaped(text)}EOT\n}}", "main.tf": 'variable "boot" {}\n' + CONSUMERS["plain"].replace("@", "var.boot")},
    "terragrunt with a remote module": lambda text: {"terragrunt.hcl": 'terraform {\nsource = "tfr:///a/b/aws"\n}\ninputs = { user_data = file("boot.txt") }', "boot.txt": text},
    "packer user_data": lambda text: {"a.pkr.hcl": f'source "hcloud" "a" {{\nuser_data = {quoted(escaped(text))}\n}}'},
    "packer user_data_file": lambda text: {"a.pkr.hcl": 'source "hcloud" "a" {\nuser_data_file = "boot.txt"\n}', "boot.txt": text},
    "packer http_content": lambda text: {"a.pkr.hcl": 'source "qemu" "a" {\nhttp_content = { "/user-data" = templatefile("a.pkrtpl.hcl", {}) }\n}', "a.pkrtpl.hcl": escaped(text)},
    "packer cd_content": lambda text: {"a.pkr.hcl": f'source "qemu" "a" {{\ncd_label = "cidata"\ncd_content = {{\nmeta-data = ""\nuser-data = <<-EOT\n{indent(escaped(text), "  ")}EOT\n}}\n}}'},
    "packer pkrvars": lambda text: {"a.pkr.hcl": 'variable "a" {}\nsource "azure-arm" "a" {\ncustom_data = base64encode(var.a)\n}', "a.auto.pkrvars.hcl": f"a = <<EOT\n{escaped(text)}EOT\n"},
    "packer json": lambda text: {"a.pkr.json": quoted({"source": {"hcloud": {"a": {"user_data": escaped(text)}}}})},
    "arm": lambda text: {"deploy.json": arm(text)},
    "bicep string": lambda text: bicep(f"base64({bicep_string(text)})"),
    "bicep lines": lambda text: bicep(f"base64('''\n{text}''')"),
    "bicep file": lambda text: bicep("loadFileAsBase64('boot')", boot=text),
    "bicep format": lambda text: bicep("base64(format(loadTextContent('boot')))", boot=text.replace("{", "{{").replace("}", "}}")),
    **{f"terraform {name}": lambda text, name=name: terraform(text, name) for name in SOURCES},
}  # fmt: skip


def outcome(lint, files):
    result = lint(files)
    return sorted(
        (finding["rule"], result.text_at(finding)) for finding in result.findings if finding["severity"] != "info"
    )


@pytest.fixture
def expected(lint):
    findings = outcome(lint, {"user-data": DOCUMENT})
    assert len({rule for rule, _ in findings}) == 3
    return findings


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_each_wrapper(lint, expected, wrapper):
    assert outcome(lint, WRAPPERS[wrapper](DOCUMENT)) == expected


def test_jinja(lint, expected):
    text = f"## template: jinja\n{DOCUMENT}{{% if v1.region %}}\nfqdn: {{{{ v1.region }}}}\n{{% endif %}}\n"
    assert outcome(lint, {"user-data": text}) == expected


def names(table, most):
    return st.lists(st.sampled_from(list(table)), max_size=most)


def one_of(table):
    return st.sampled_from(list(table))


def wrapped(payloads):
    text = DOCUMENT
    for n, name in enumerate(payloads):
        text = PAYLOADS[name](text, n)
    return text


stacks = settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])


@stacks
@given(names(PAYLOADS, 3), one_of(WRAPPERS))
def test_stacks_of_payloads(lint, expected, payloads, wrapper):
    assert outcome(lint, WRAPPERS[wrapper](wrapped(payloads))) == expected


@stacks
@given(names(PAYLOADS, 2), one_of(SOURCES), names(EXPRESSIONS, 4), one_of(CONSUMERS))
def test_stacks_in_terraform(lint, expected, payloads, source, expressions, consumer):
    assert outcome(lint, terraform(wrapped(payloads), source, expressions, consumer)) == expected


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_blob_is_pointed_at_and_the_inner_line_named(lint, expected, pack):
    blob = base64.b64encode(pack(DOCUMENT.encode())).decode()
    result = lint({"main.tf": f'resource "aws_launch_template" "a" {{\nuser_data = "{blob}"\n}}'})
    assert sorted(result.shown) == [rule for rule, _ in expected]
    assert result.covered("unknown-key") == [blob]
    assert "line 3 of the decoded text" in result.of("unknown-key")[0]["message"]
