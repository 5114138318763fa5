"""Files of the kinds that real repositories hold and that look worse than they are, each beside its guilty twin."""

import pytest

SERVER = 'resource "hcloud_server" "a" {\n  user_data = file("${path.module}/boot.yaml")\n}\n'
TYPO = "#cloud-config\npakages: []\n"


@pytest.mark.parametrize(("order", "shown"), [(1, []), (-1, ["used-before-written"])])
def test_cfn_init_writes_its_files_when_it_is_called(lint, order, shown):
    lines = ["/opt/aws/bin/cfn-init -s ${AWS::StackName} -r Web --region ${AWS::Region}", "/tmp/start.sh"][::order]
    template = f"""
Resources:
  Web:
    Type: AWS::EC2::Instance
    Metadata:
      AWS::CloudFormation::Init:
        config:
          files:
            /tmp/start.sh: {{content: "#!/bin/sh\\nls\\n", mode: "000755"}}
    Properties:
      UserData:
        Fn::Base64: !Sub |
          #!/bin/sh
          {lines[0]}
          {lines[1]}
"""
    assert lint({"stack.yaml": template}).shown == shown


@pytest.mark.parametrize(("path", "shown"), [("C:\\init.ps1", []), ("/init.ps1", ["unknown-key"])])
def test_a_cloud_config_for_windows(lint, path, shown):
    assert lint(f"#cloud-config\nscript: a\nwrite_files:\n  - path: {path}\n    content: a\n").shown == shown


@pytest.mark.parametrize(
    ("folder", "severity"),
    [("pkg/testdata", "info"), ("a/__snapshots__", "info"), ("test/a/rendered", "warning"), ("tests", "warning"), ("output", "warning")],
)  # fmt: skip
def test_what_a_test_compares_with(lint, folder, severity):
    assert [each["severity"] for each in lint({f"{folder}/a.yaml": TYPO}).findings] == [severity]


@pytest.mark.parametrize(("second", "shown"), [("var.a", []), ("var.b", ["duplicate-attribute"])])
def test_a_key_twice_with_one_value(lint, second, shown):
    assert lint({"a.tf": f"locals {{\n  a = {{\n    k = var.a\n    k = {second}\n  }}\n}}\n"}).shown == shown


@pytest.mark.parametrize(("value", "shown"), [("root", []), ("data", ["unknown-key"])])
def test_butane_writes_to_the_root_file_system_anyway(lint, value, shown):
    text = f"variant: flatcar\nversion: 1.0.0\nstorage:\n  files:\n    - path: /etc/a\n      filesystem: {value}\n"
    assert lint({"a.bu": text}).shown == shown


@pytest.mark.parametrize(("opening", "shown"), [('cluster "a" {\n  snippet = <<EOF\n', []), ("", ["unknown-key"])])
def test_yaml_in_a_file_of_another_language(lint, opening, shown):
    text = f"# a cluster\n{opening}storage:\n  files: []\n  filez: []\n"
    assert lint({"a.conf.envsubst": text, "b.yaml": "#cloud-config\npackages: [git]\n"}).shown == shown


@pytest.mark.parametrize(("password", "shown"), [("", []), ("k3Jd92mXq7Lp", ["hardcoded-secret"])])
def test_a_flag_is_not_a_password(lint, password, shown):
    assert lint(f"#cloud-config\nruncmd:\n  - docker login -p {password} -u deploy\n").shown == shown


@pytest.mark.parametrize(("kind", "shown"), [("remote-exec", []), ("local-exec", ["unit-never-started"])])
def test_a_unit_that_another_resource_starts(lint, kind, shown):
    starter = (
        f'resource "null_resource" "b" {{\n  provisioner "{kind}" {{\n    inline = ["systemctl start a"]\n  }}\n}}\n'
    )
    unit = "[Service]\\nExecStart=/bin/a\\n[Install]\\nWantedBy=multi-user.target\\n"
    boot = f'#cloud-config\nwrite_files:\n  - path: /etc/systemd/system/a.service\n    content: "{unit}"\n'
    assert lint({"main.tf": SERVER + starter, "boot.yaml": boot}).shown == shown


@pytest.mark.parametrize(
    ("fetch", "braces", "shown"),
    [
        ("curl --remote-name-all", "{,.sha256sum}", []),
        ("curl -g --remote-name-all", "{,.sha256sum}", ["bashism-in-sh"]),
        ("curl --remote-name-all", "{1..3}", ["bashism-in-sh"]),
        ("wget", "{,.sha256sum}", ["bashism-in-sh"]),
    ],
)
def test_curl_expands_a_list_itself(lint, fetch, braces, shown):
    assert lint(f"#cloud-config\nruncmd:\n  - {fetch} https://example.com/a.tar{braces}\n").shown == shown
