"""Terraform: the arguments that take user-data, and which files a run reads. The findings are in fixtures/lint/."""

import pytest
from sample_projects import REPOSITORY, project

from cfgcheck.wrappers.terraform.resources.providers import machine_rows

WITH_TYPO = '"#cloud-config\\npakages: [git]\\n"'
VALID = '"#cloud-config\\npackages: [git]\\n"'


def resource(kind, body, name="web"):
    return f'resource "{kind}" "{name}" {{\n{body}\n}}\n'


def server(user_data, more=""):
    return resource("hcloud_server", f"user_data = {user_data}\n{more}")


# Resource types, their body with @ for the value, the encodings that work (0 plain, 1 base64, 2 twice), and the limit.
ARGUMENTS = [
    ("aws_instance aws_spot_instance_request aws_launch_configuration", "user_data = @", "012", 16_384),
    ("aws_instance aws_launch_configuration", "user_data_base64 = @", "12", 16_384),
    ("aws_launch_template", "user_data = @", "12", 16_384),
    ("aws_spot_fleet_request", "launch_specification {\nuser_data = @\n}", "012", 16_384),
    ("azurerm_linux_virtual_machine azurerm_linux_virtual_machine_scale_set", "custom_data = @", "1", 65_535),
    ("azurerm_orchestrated_virtual_machine_scale_set", "os_profile {\ncustom_data = @\n}", "1", 65_535),
    ("azurerm_virtual_machine azurerm_virtual_machine_scale_set", "os_profile {\ncustom_data = @\n}", "01", 65_535),
    ("digitalocean_droplet", "user_data = @", "0", 65_536),
    ("exoscale_compute_instance exoscale_instance_pool", "user_data = @", "01", 24_573),
    ("google_compute_instance google_compute_instance_from_template", "metadata = { user-data = @ }", "0", 262_144),
    ("google_compute_instance_template google_compute_region_instance_template", 'metadata = { user-data = @, user-data-encoding = "base64" }', "1", 262_144),
    ("harvester_cloudinit_secret", "user_data = @", "0", None),
    ("harvester_virtualmachine", "cloudinit {\nuser_data_base64 = @\n}", "1", None),
    ("kubevirt_virtual_machine", "spec {\ntemplate {\nspec {\nvolume {\nvolume_source {\ncloud_init_config_drive {\nuser_data = @" + "\n}" * 6, "0", 2048),
    ("hcloud_server", "user_data = @", "01", 32_768),
    ("libvirt_cloudinit_disk libvirt_cloudinit proxmox_cloud_init_disk", "user_data = @", "0", None),
    ("libvirt_ignition", "content = @", "0", None),
    ("linode_instance", "metadata {\nuser_data = @\n}", "1", None),
    ("oci_core_instance", "metadata = { user_data = @ }", "1", 24_000),
    ("oci_core_instance_configuration", "instance_details {\nlaunch_details {\nmetadata = { user_data = @ }\n}\n}", "1", 24_000),
    ("openstack_compute_instance_v2", "user_data = @", "01", 49_149),
    ("proxmox_virtual_environment_file", "source_raw {\ndata = @\n}", "0", None),
    ("scaleway_baremetal_server scaleway_instance_server", "cloud_init = @", "0", None),
    ("scaleway_instance_server", "user_data = { cloud-init = @ }", "0", None),
    ("scaleway_instance_user_data", "value = @", "0", None),
    ("vultr_bare_metal_server vultr_instance", "user_data = @", "0", None),
    ("vsphere_virtual_machine", 'extra_config = { "guestinfo.userdata" = @, "guestinfo.userdata.encoding" = "base64" }', "1", None),
]  # fmt: skip


def encoded(value, times):
    return "base64encode(" * int(times) + value + ")" * int(times)


def test_every_resource_type_of_the_table_is_tested():
    assert {kind for kinds, *_ in ARGUMENTS for kind in kinds.split()} == set(machine_rows())


@pytest.mark.parametrize(("kinds", "body", "works", "limit"), ARGUMENTS)
def test_each_argument_has_its_encoding(lint, kinds, body, works, limit):
    cases = [(kind, times) for kind in kinds.split() for times in "012"]
    result = lint({f"{k}-{t}.tf": resource(k, body.replace("@", encoded(WITH_TYPO, t)), f"n{t}") for k, t in cases})
    assert {finding["path"] for finding in result.of("unknown-key")} == {f"{k}-{t}.tf" for k, t in cases}
    refused = {finding["path"] for finding in result.of("wrong-user-data-encoding")}
    assert refused == {f"{k}-{t}.tf" for k, t in cases if t not in works}


@pytest.mark.parametrize(("kinds", "body", "works", "limit"), [row for row in ARGUMENTS if row[3]])
def test_each_argument_has_its_limit(lint, kinds, body, works, limit):
    files = {}
    if "user-data-encoding" in body:  # the metadata holds the base64 itself
        limit = limit // 4 * 3
    for name, size in (("fits", limit), ("over", limit + 1)):
        value = encoded(f'file("{name}.yaml")', works[0])
        files[f"{name}.tf"] = resource(kinds.split()[0], body.replace("@", value), name)
        files[f"{name}.yaml"] = "#cloud-config\n#".ljust(size - 1, " ") + "\n"
    assert [finding["path"] for finding in lint(files).of("user-data-too-large")] == ["over.tf"]


def test_the_limit_counts_compressed_bytes(lint):
    files = {"main.tf": resource("aws_launch_template", 'user_data = base64gzip(file("a.yaml"))')}
    assert lint(files | {"a.yaml": "#cloud-config\n" + "# padding\n" * 5000}).shown == []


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
        server(VALID, 'provisioner "remote-exec" {\nscript = "../outside/a.yaml"\n}'),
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


def test_template_caller_and_directory_give_the_same_findings_once(lint):
    files, template = project("terraform/workspace") | REPOSITORY, "node/files/boot.tftpl"
    runs = [lint(files, *paths) for paths in ([template], ["node/main.tf"], ["node"], ["."], [template, "main.tf"])]
    first, *others = ([finding for finding in run.findings if finding["path"] == template] for run in runs)
    assert [finding["rule"] for finding in first] == ["unknown-key", "missing-template-variable"]
    assert all(findings == first for findings in others)
    assert all(run.covered("unknown-key").count("pakages") == 1 for run in runs)


@pytest.mark.parametrize("case", ["variables-file-opens-a-port", "tfvars-opens-a-port", "named-tfvars-opens-a-port"])
def test_a_named_file_that_sets_no_value_reports_nothing_of_its_neighbours(lint, case):
    assert lint(project(f"lint/terraform-named-file/{case}"), "unrelated.tf").shown == []
