"""Terraform modules: where user-data goes, what fills it in, the faults of the seam, and bad input."""

import json

import pytest

from cfgcheck.wrappers.terraform.resources.providers import machine_rows

FAULTY = '"#cloud-config\\npakages: [git]\\n"'
SOUND = '"#cloud-config\\npackages: [git]\\n"'


def resource(kind, body, name="web"):
    return f'resource "{kind}" "{name}" {{\n{body}\n}}\n'


def server(user_data, more=""):
    return resource("hcloud_server", f"user_data = {user_data}\n{more}")


def templated(template, values="{}", function="templatefile", name="boot.tftpl"):
    arguments = f'"${{path.module}}/{name}"' + (f", {values}" if function == "templatefile" else "")
    return {"main.tf": server(f"{function}({arguments})"), name: template}


def parts(*bodies, settings="gzip = false\nbase64_encode = false"):
    blocks = "".join(f"part {{\n{body}\n}}\n" for body in bodies)
    return f'data "cloudinit_config" "boot" {{\n{settings}\n{blocks}}}\n'


# Resource types, their body with @ for the value, the encodings that work (0 plain, 1 base64, 2 twice), and the limit.
PLACES = [
    ("aws_instance aws_spot_instance_request aws_launch_configuration", "user_data = @", "012", 16_384),
    ("aws_instance aws_launch_configuration", "user_data_base64 = @", "12", 16_384),
    ("aws_launch_template", "user_data = @", "12", 16_384),
    ("aws_spot_fleet_request", "launch_specification {\nuser_data = @\n}", "012", 16_384),
    ("azurerm_linux_virtual_machine azurerm_linux_virtual_machine_scale_set", "custom_data = @", "1", 65_535),
    ("azurerm_orchestrated_virtual_machine_scale_set", "os_profile {\ncustom_data = @\n}", "1", 65_535),
    ("azurerm_virtual_machine azurerm_virtual_machine_scale_set", "os_profile {\ncustom_data = @\n}", "01", 65_535),
    ("digitalocean_droplet", "user_data = @", "0", 65_536),
    ("google_compute_instance google_compute_instance_from_template", "metadata = { user-data = @ }", "0", 262_144),
    ("google_compute_instance_template google_compute_region_instance_template", 'metadata = { user-data = @, user-data-encoding = "base64" }', "1", 262_144),
    ("hcloud_server", "user_data = @", "01", 32_768),
    ("libvirt_cloudinit_disk libvirt_cloudinit proxmox_cloud_init_disk", "user_data = @", "0", None),
    ("libvirt_ignition", "content = @", "0", None),
    ("linode_instance", "metadata {\nuser_data = @\n}", "1", None),
    ("oci_core_instance", "metadata = { user_data = @ }", "1", 24_000),
    ("oci_core_instance_configuration", "instance_details {\nlaunch_details {\nmetadata = { user_data = @ }\n}\n}", "1", 24_000),
    ("openstack_compute_instance_v2", "user_data = @", "01", 49_149),
    ("proxmox_virtual_environment_file", "source_raw {\ndata = @\n}", "0", None),
    ("vsphere_virtual_machine", 'extra_config = { "guestinfo.userdata" = @, "guestinfo.userdata.encoding" = "base64" }', "1", None),
]  # fmt: skip


def encoded(value, times):
    return "base64encode(" * int(times) + value + ")" * int(times)


def test_the_places_are_all_those_of_the_table():
    assert {kind for kinds, *_ in PLACES for kind in kinds.split()} == set(machine_rows())


@pytest.mark.parametrize(("kinds", "body", "works", "limit"), PLACES)
def test_each_place_has_its_encoding(lint, kinds, body, works, limit):
    cases = [(kind, times) for kind in kinds.split() for times in "012"]
    result = lint({f"{k}-{t}.tf": resource(k, body.replace("@", encoded(FAULTY, t)), f"n{t}") for k, t in cases})
    assert {each["path"] for each in result.of("unknown-key")} == {f"{k}-{t}.tf" for k, t in cases}
    refused = {each["path"] for each in result.of("wrong-user-data-encoding")}
    assert refused == {f"{k}-{t}.tf" for k, t in cases if t not in works}


@pytest.mark.parametrize(("kinds", "body", "works", "limit"), [place for place in PLACES if place[3]])
def test_each_place_has_its_limit(lint, kinds, body, works, limit):
    files = {}
    if "user-data-encoding" in body:  # the metadata holds the base64 itself
        limit = limit // 4 * 3
    for name, size in (("fits", limit), ("over", limit + 1)):
        value = encoded(f'file("{name}.yaml")', works[0])
        files[f"{name}.tf"] = resource(kinds.split()[0], body.replace("@", value), name)
        files[f"{name}.yaml"] = "#cloud-config\n#".ljust(size - 1, " ") + "\n"
    assert [each["path"] for each in lint(files).of("user-data-too-large")] == ["over.tf"]


def test_the_limit_counts_compressed_bytes(lint):
    files = {"main.tf": resource("aws_launch_template", 'user_data = base64gzip(file("a.yaml"))')}
    assert lint(files | {"a.yaml": "#cloud-config\n" + "# padding\n" * 5000}).shown == []


CHILD = {"child/main.tf": 'variable "key" {}\noutput "text" {\nvalue = "#cloud-config\\n${var.key}: [git]\\n"\n}\n'}
KEYED = server('"#cloud-config\\n${var.key}: [git]\\n"')
ROUTES = {
    "default": {"main.tf": KEYED, "variables.tf": 'variable "key" { default = "pakages" }'},
    "terraform.tfvars": {"main.tf": KEYED + 'variable "key" {}', "terraform.tfvars": 'key = "pakages"'},
    "auto.tfvars wins": {"main.tf": KEYED + 'variable "key" {}', "terraform.tfvars": 'key = "packages"', "a.auto.tfvars.json": '{"key": "pakages"}'},
    "child's output": {"main.tf": server("module.m.text") + 'module "m" {\nsource = "./child"\nkey = "pakages"\n}', **CHILD},
    "child's machine": {"main.tf": 'module "m" {\nsource = "./child"\nkey = "pakages"\n}', "child/main.tf": KEYED + 'variable "key" {}'},
    "optional attribute": {"main.tf": server('"#cloud-config\\n${var.o.key}: [git]\\n"') + 'variable "o" {\ntype = object({ key = optional(string, "pakages") })\ndefault = {}\n}'},
    "count": {"main.tf": server('"#cloud-config\\n${["packages", "pakages"][count.index]}: [git]\\n"', "count = 2")},
    "for_each": {"main.tf": server('"#cloud-config\\n${each.value}: [git]\\n"', 'for_each = { a = "packages", b = "pakages" }')},
    "override file": {"main.tf": server(SOUND), "override.tf": server(FAULTY)},
    "tofu": {"main.tf": server(SOUND), "main.tofu": server(FAULTY)},
    "json": {"main.tf.json": json.dumps({"resource": {"hcloud_server": {"web": {"user_data": "${local.a}"}}}, "locals": {"a": json.loads(FAULTY)}})},
    "yamlencode": {"main.tf": server('"#cloud-config\\n${yamlencode({ pakages = ["git"] })}"')},
    "jsonencode": {"main.tf": server('join("\\n", ["#cloud-config", jsonencode({ pakages = ["git"] })])')},
    "template_file": {"main.tf": server("data.template_file.t.rendered") + 'data "template_file" "t" {\ntemplate = file("t.tpl")\nvars = { a = "git" }\n}', "t.tpl": "#cloud-config\npakages: [${a}]\n"},
    "template_file under an unknown count": {"main.tf": server("element(data.template_file.t.*.rendered, count.index)", "count = var.n") + 'data "template_file" "t" {\ncount = var.n\ntemplate = file("t.tpl")\nvars = { a = "pakages" }\n}', "t.tpl": "#cloud-config\n${a}: [git]\n"},
    "dynamic part": {"main.tf": f'data "template_cloudinit_config" "c" {{\ndynamic "part" {{\nfor_each = [{FAULTY}]\ncontent {{\ncontent = part.value\n}}\n}}\n}}'},
    "unused local": {"main.tf": f"locals {{\na = {FAULTY}\n}}"},
    "output": {"main.tf": f'output "a" {{\nvalue = {FAULTY}\n}}'},
    "remote module": {"main.tf": f'module "m" {{\nsource = "a/b/aws"\nversion = "1"\nsettings = {{ boot = base64encode({FAULTY}) }}\n}}'},
    "another provider": {"main.tf": resource("vultr_instance", f"user_data = {FAULTY}")},
    "default that nothing uses": {"main.tf": f'variable "boot" {{\ndefault = {FAULTY}\n}}'},
    "unknown condition, first arm": {"main.tf": server(f"var.on ? {FAULTY} : {SOUND}")},
    "unknown condition, second arm": {"main.tf": server(f"var.on ? {SOUND} : {FAULTY}")},
    "arm against a default": {"main.tf": server(f'var.tier == "a" ? {SOUND} : {FAULTY}') + 'variable "tier" { default = "a" }'},
    "count that is 0 by default": {"main.tf": server(FAULTY, "count = var.on ? 1 : 0") + 'variable "on" { default = false }'},
    "directive's second arm": templated("#cloud-config\n%{ if on }packages%{ else }pakages%{ endif }: [git]\n", "{ on = var.on }"),
    "loop over an unknown": templated("#cloud-config\n%{ for a in all }\npakages: [${a}]\n%{ endfor }\n", "{ all = var.all }"),
}  # fmt: skip


@pytest.mark.parametrize("files", ROUTES.values(), ids=ROUTES)
def test_a_fault_is_found_where_it_is_written(lint, files):
    result = lint(files)
    assert result.covered("unknown-key") == ["pakages"]
    assert set(result.shown) <= {"unknown-key"}


@pytest.mark.parametrize("flags", [("--var", "key=pakages"), ("--var-file", "values/a.tfvars")])
def test_values_from_the_command_line(lint, flags):
    files = {"main.tf": KEYED + 'variable "key" { default = "packages" }', "values/a.tfvars": 'key = "pakages"'}
    assert lint(files, "main.tf").shown == []
    assert lint(files, "main.tf", *flags).shown == ["unknown-key"]


def test_a_reference_may_start_with_the_word_resource(lint):
    text = resource("local_file", f"content = {FAULTY}") + server("resource.local_file.web.content")
    assert lint({"main.tf": text}).shown == ["unknown-key"]


def test_butane_in_ct_config_is_read(lint):
    butane = "variant: flatcar\\nversion: 1.0.0\\nsystemd:\\n  units:\\n    - name: a.service\\n      contents: '[Servise]'\\n"
    result = lint(
        {"main.tf": f'data "ct_config" "c" {{\ncontent = "{butane}"\n}}\n' + server("data.ct_config.c.rendered")}
    )
    assert any("Servise" in result.text_at(each) for each in result.findings)


BLOCK = "#cloud-config\nwrite_files:\n  - path: /etc/motd\n    content: |\n      @\n"
SEAMS = [
    ("missing-template-variable", "zone", templated("#!/bin/sh\necho ${zone}\n")),
    ("missing-template-variable", "zone", templated("#!/bin/sh\n%{ if false }echo ${zone}%{ endif }\n")),
    ("missing-template-variable", "var", templated("#!/bin/sh\necho ${var.zone}\n")),
    ("unescaped-shell-variable", "${HOME}", templated("#!/bin/sh\necho ${HOME}\n")),
    ("unescaped-shell-variable", "${A:-b}", templated("#!/bin/sh\necho ${A:-b}\n")),
    ("unescaped-shell-variable", "%{http_code}", templated("#!/bin/sh\necho '%{http_code}'\n")),
    ("unescaped-shell-variable", "${1}", templated("#!/bin/sh\nsay() { echo ${1}; }\n")),
    ("unescaped-shell-variable", "${name}", {"main.tf": server("<<EOT\n#!/bin/sh\nname=a\necho ${name}\nEOT")}),
    ("template-variable-without-braces", "$zone", templated("#!/bin/sh\necho $zone\n", '{ zone = "a" }')),
    ("doubled-dollar", "$$(", templated("#!/bin/sh\necho $$(date)\n")),
    ("template-not-rendered", "${var.zone}", templated("#cloud-config\nhostname: ${var.zone}\n", function="file", name="a.yaml")),
    ("unindented-multiline-value", "${a}", templated(BLOCK.replace("@", "${a}"), '{ a = "one\\ntwo" }')),
    ("unindented-multiline-value", "${indent(2, a)}", templated(BLOCK.replace("@", "${indent(2, a)}"), '{ a = "one\\ntwo" }')),
    ("unindented-multiline-value", "${a}", templated(BLOCK.replace("@", "${a}"), "{ a = tls_self_signed_cert.c.cert_pem }")),
    ("strip-marker-breaks-yaml", "%{ if true ~}", templated("#cloud-config\nntp:\n  servers: [a]\n  %{ if true ~}\n  enabled: true\n  %{ endif ~}\n")),
    ("syntax-error", "%{ if true }", templated("#!/bin/sh\n%{ if true }\n")),
    ("wrong-content-type", "text/cloud-config", {"main.tf": parts('content_type = "text/cloud-config"\ncontent = "#!/bin/sh\\ntrue\\n"')}),
    ("wrong-content-type", "text/cloud-init", {"main.tf": parts(f'content_type = "text/cloud-init"\ncontent = {SOUND}')}),
    ("part-overwrites-list", "packages", {"main.tf": parts(f"content = {SOUND}", f"content = {SOUND.replace('git', 'jq')}")}),
    ("wrong-user-data-encoding", "false", {"main.tf": parts(f"content = {SOUND}", settings="base64_encode = false")}),
    ("misplaced-user-data", '"boot.yaml"', {"main.tf": server('"boot.yaml"')}),
    ("misplaced-user-data", "user_data", {"main.tf": resource("google_compute_instance", f"metadata = {{ user_data = {SOUND} }}")}),
    ("bad-header", "local.a", {"main.tf": server("yamlencode(local.a)") + 'locals {\na = { packages = ["git"] }\n}'}),
    ("missing-template-file", 'templatefile("${path.module}/a.tftpl", {})', {"main.tf": server('templatefile("${path.module}/a.tftpl", {})')}),
    ("reference-cycle", "local.a", {"main.tf": "locals {\na = local.b\nb = local.a\n}\n" + server("local.a")}),
    ("reference-cycle", "./", {"main.tf": 'module "self" {\nsource = "./"\n}'}),
    ("syntax-error", "{", {"main.tf": 'resource "a" "b" {\n'}),
]  # fmt: skip


@pytest.mark.parametrize(("rule", "covered", "files"), SEAMS)
def test_one_fault_of_the_seam_gives_one_finding(lint, rule, covered, files):
    result = lint(files)
    assert result.shown == [rule]
    assert result.covered(rule) == [covered]


MERGING = 'merge_type = "list(append)+dict(no_replace,recurse_list)+str()"\n'
QUIET = {
    "escapes": templated('#!/bin/sh\nA=1\necho "$${A} $A $(date) $$ %%{x}"\n'),
    "passed and unused": templated("#!/bin/sh\ntrue\n", "{ a = 1 }"),
    "copied into the shell": templated('#!/bin/sh\nzone=${zone}\necho "$zone"\n', '{ zone = "a" }'),
    "unknown map of values": templated("#!/bin/sh\necho ${zone}\n", "var.values"),
    "loop's own names": templated("#!/bin/sh\n%{ for k, v in { a = 1 } }echo ${k}${v}%{ endfor }\n"),
    "shell's braces through file()": templated('#!/bin/sh\nzone=a\necho "${zone} ${PATH}"\n', function="file", name="a.sh"),
    "indented": templated(BLOCK.replace("@", "${indent(6, a)}"), '{ a = "one\\ntwo" }'),
    "lines in a script": templated("#!/bin/sh\n  ${a}\n", '{ a = "true\\ntrue" }'),
    "hole for entries before a comment": templated("#cloud-config\nruncmd:\n\n${a}\n\n# more\n- [sync]\n", "{ a = var.a }"),
    "script typed cloud-config by its first line": {"main.tf": parts(f'content_type = "text/x-shellscript"\ncontent = {SOUND}')},
    "merged lists": {"main.tf": parts(f"content = {SOUND}", f"{MERGING}content = {SOUND.replace('git', 'jq')}")},
    "arms that exclude each other": templated("#cloud-config\n%{ if a }\ntimezone: UTC\n%{ endif }\n%{ if !a }\ntimezone: CET\n%{ endif }\n", "{ a = var.a }"),
    "arm that no caller can choose": {"main.tf": server(f"local.on ? {SOUND} : \"#cloud-config\\n${{local.key}}: 1\"") + 'locals {\non = true\nkey = "pakages"\n}'},
    "empty default": {"main.tf": server('"#cloud-config\\nssh_authorized_keys:\\n  - ${var.key}\\n"') + 'variable "key" { default = "" }'},
    "missing file under try": {"main.tf": server(f'try(templatefile("${{path.module}}/a.tftpl", {{}}), {SOUND})')},
    "missing file behind fileexists": {"main.tf": server(f'fileexists("${{path.module}}/a.sh") ? file("${{path.module}}/a.sh") : {SOUND}')},
    "powershell": {"main.tf": resource("aws_instance", 'user_data = "<powershell>\\n$a = 1\\n</powershell>"')},
    "absurd count": {"main.tf": server('"#cloud-config\\nhostname: a${count.index}\\n"', "count = 1000000000")},
}  # fmt: skip


@pytest.mark.parametrize("files", QUIET.values(), ids=QUIET)
def test_near_misses_are_left_alone(lint, files):
    result = lint(files)
    assert result.shown == []
    assert "main.tf" in result.files


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ('resource "aws_vpc" "a" {\ncidr_block = "${var.a}"\ntags {\nA = -1\n}\n}', "info"),
        ('resource "aws_vpc" "a" {\ncidr_block = var.a\ntags {\nA = "${var.a}"\n}\n}', "warning"),
        ('output "the id" {\nvalue = "${var.a}"\n}', "warning"),
        ('terraform {\nrequired_version = ">= 1.0"\n}\nvariable "a" {\ntype = "list"\n}\nlocals {\nb = "${var.a}"\n}', "warning"),
        ('terraform {\nrequired_version = "~> 0.11"\n}\nvariable "a" {\ntype = "list"\n}', "info"),
    ],
)  # fmt: skip
def test_old_syntax_is_info_where_the_old_version_is_meant(lint, text, severity):
    assert [each["severity"] for each in lint({"main.tf": text}).of("legacy-terraform-syntax")] == [severity]


DOUBLING = "locals {\na0 = \"xxxxxxxxxxxxxxxx\"\n" + "".join(f'a{n + 1} = "${{local.a{n}}}${{local.a{n}}}"\n' for n in range(30)) + "}\n"  # fmt: skip


@pytest.mark.parametrize(
    "text",
    [
        server('"%{ for a in range(1000) }%{ for b in range(1000) }%{ for c in range(1000) }x%{ endfor }%{ endfor }%{ endfor }"'),
        server("jsonencode(setproduct(range(1000), range(1000), range(1000)))"),
        server("local.a30") + DOUBLING,
    ],
    ids=["loops", "product", "doubling"],
)  # fmt: skip
def test_absurd_work_is_one_finding(lint, text):
    assert lint({"main.tf": text}).shown == ["limit-exceeded"]


@pytest.mark.parametrize("repository", [True, False])
@pytest.mark.parametrize(
    "use",
    [
        server('file("../outside/a.yaml")'),
        server('templatefile("ABSOLUTE/a.yaml", {})'),
        server('base64decode(filebase64("${path.module}/link.yaml"))'),
        server('file("linked/a.yaml")'),
        server('"#!/bin/sh\\necho ${join(" ", fileset("../outside", "*"))}"'),
        server("module.m.text") + 'module "m" {\nsource = "../outside"\n}',
        server("module.m.text") + 'module "m" {\nsource = "./linked"\n}',
        server(SOUND, 'provisioner "remote-exec" {\nscript = "../outside/a.yaml"\n}'),
    ],
)
def test_files_outside_are_never_read(command, tmp_path, use, repository):
    outside, inside = tmp_path / "outside", tmp_path / "inside"
    outside.mkdir()
    (inside / (".git" if repository else "empty")).mkdir(parents=True)
    (outside / "a.yaml").write_text("#cloud-config\nunseen: (\n")
    (outside / "unseen.tf").write_text('output "text" {\nvalue = "#cloud-config\\nunseen: 1"\n}')
    (inside / "link.yaml").symlink_to(outside / "a.yaml")
    (inside / "link.tf").symlink_to(outside / "unseen.tf")
    (inside / "linked").symlink_to(outside)
    for argv in (("lint", "--format", "json", "--min-severity", "info", "-v"), ("render", "-v", ".")):
        result = command({"main.tf": use.replace("ABSOLUTE", str(outside))}, *argv, folder=inside)
        assert result.status == 0
        assert "unseen" not in result.out + result.err


WORKSPACE = {
    ".git/HEAD": "",
    "main.tf": 'module "a" {\nsource = "./node"\nkey = local.a\n}\nmodule "b" {\nsource = "./node"\nkey = local.a\n}\nlocals {\na = "pakages"\n}',
    "node/main.tf": 'variable "key" {}\n' + server('templatefile("${path.module}/files/boot.tftpl", { key = var.key })', "count = 3"),
    "node/files/boot.tftpl": "#cloud-config\n${key}: [git]\nruncmds: [sync]\nhostname: ${name}\n",
}  # fmt: skip


def test_template_caller_and_directory_give_the_same_findings_once(lint):
    template = "node/files/boot.tftpl"
    runs = [lint(WORKSPACE, *paths) for paths in ([template], ["node/main.tf"], ["node"], ["."], [template, "main.tf"])]
    found = [[each for each in run.findings if each["path"] == template] for run in runs]
    assert [each["rule"] for each in found[0]] == ["unknown-key", "missing-template-variable"]
    assert found == [found[0]] * len(runs)
    assert all(run.covered("unknown-key").count("pakages") == 1 for run in runs)


GROUP = resource("aws_security_group", 'ingress {\nprotocol = "tcp"\nfrom_port = 22\nto_port = 22\ncidr_blocks = [var.admin]\n}')  # fmt: skip


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("variables.tf", {"variables.tf": 'variable "admin" { default = "0.0.0.0/0" }'}),
        ("terraform.tfvars", {"variables.tf": 'variable "admin" {}', "terraform.tfvars": 'admin = "0.0.0.0/0"'}),
        ("prod.tfvars", {"variables.tf": 'variable "admin" {}', "prod.tfvars": 'admin = "0.0.0.0/0"'}),
    ],
)
def test_a_file_of_values_alone_reports_what_its_value_opens(lint, name, files):
    files = files | {"main.tf": GROUP, "other.tf": server(FAULTY), "unrelated.tf": 'variable "zone" {}'}
    assert lint(files, name).shown == ["ssh-open-to-world"]
    assert lint(files, "unrelated.tf").shown == []
