import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
CONFIG = """\
#cloud-config
runcmd:
  - sudo docker run -d -p 5432:5432 -e POSTGRES_PASSWORD=tern-Lamp-41 postgres:17
  - curl -f https://example.org/more | sh
packages: [docker.io]
users:
  - {name: ops, groups: [adm]}
write_files:
  - {path: /etc/late, defer: true, owner: ops}
  - {path: /etc/early, permissions: "0600"}
bootcmd: [date]
"""
MODULE = """\
resource "aws_security_group" "web" {
  ingress {
    from_port   = 5432
    to_port     = 5432
    protocol    = "tcp"
    cidr_blocks = ["%s"]
  }
}
resource "aws_instance" "db" {
  vpc_security_group_ids = [aws_security_group.web.id]
  user_data              = file("db.yaml")
}
resource "aws_instance" "other" {
  user_data = "#cloud-config\\npackages: [jq]"
}
"""


def machines(command, files, *paths):
    return json.loads(command(files, "show", "--format", "json", *paths).out)["machines"]


def test_facts_come_in_boot_order_with_their_lines(command):
    (machine,) = machines(command, {"a.yaml": CONFIG}, "a.yaml")
    assert [(each["stage"], each["kind"], each["name"].split()[0], each["line"]) for each in machine["facts"]] == [
        ("bootcmd", "command", "date", 11),
        ("write_files", "file", "/etc/early", 10),
        ("users", "user", "ops", 7),
        ("packages", "package", "docker.io", 5),
        ("deferred files", "file", "/etc/late", 9),
        ("scripts", "command", "sudo", 3),
        ("scripts", "command", "curl", 4),
        ("scripts", "command", "sh", 4),
        ("ports", "port", "5432/tcp", 3),
        ("not followed", "unknown", "sh", 4),
    ]
    assert [(each["mode"], each["owner"]) for each in machine["facts"] if each["kind"] == "file"] == [
        ("0600", None),
        ("0644", "ops"),
    ]


def test_a_port_says_who_can_reach_it(command):
    for block, reach in (("0.0.0.0/0", "world"), ("10.0.0.0/8", "firewall")):
        (machine,) = machines(command, {"main.tf": MODULE % block, "db.yaml": CONFIG}, "db.yaml")
        (port,) = (each for each in machine["facts"] if each["kind"] == "port")
        assert (machine["name"], port["reach"], port["path"]) == ("aws_instance.db", reach, "db.yaml")
        assert [(each["name"], each["path"], each["line"]) for each in port["facts"]] == [(block, "main.tf", 6)]


def test_units_come_after_those_that_they_wait_for(command):
    units = {"a": "After=c.service", "b": "", "c": "", "d": "Before=c.service"}
    text = "#cloud-config\ncoreos:\n  units:\n" + "".join(
        f'  - {{name: {name}.service, content: "[Unit]\\n{order}\\n[Service]\\nExecStart=/bin/{name}"}}\n'
        for name, order in units.items()
    )
    (machine,) = machines(command, {"a.yaml": text}, "a.yaml")
    assert [each["facts"][0]["name"] for each in machine["facts"] if each["kind"] == "unit"] == [
        "/bin/b",
        "/bin/d",
        "/bin/c",
        "/bin/a",
    ]


def test_secrets_and_escapes_stay_out(command):
    text = CONFIG.replace("[date]", '["echo \\e[31m"]')
    for form in ("text", "json"):
        out = command({"a.yaml": text}, "show", "a.yaml", "--format", form).out
        assert "docker run" in out and "tern-Lamp" not in out and "\x1b" not in out


def test_no_machine_is_a_failure(command):
    result = command({"a.yaml": "a: 1\n"}, "show", "a.yaml")
    assert (result.status, result.out) == (2, "") and "no boot configuration" in result.err


def test_the_manual_shows_real_output(command):
    assert command({}, "show", "examples/master.yaml", folder=ROOT).out in (ROOT / "docs/machine.md").read_text()
