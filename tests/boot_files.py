"""Short ways to write the files that the tests of the machine's rules lint."""

from textwrap import indent

KEY = "-----BEGIN PRIVATE KEY-----\n" + "TUlJRXZRSUJBREFOQmdrcQ" * 3 + "\n-----END PRIVATE KEY-----\n"


def script(*lines, shell="/bin/bash -e"):
    return {"user-data": "\n".join([f"#!{shell}", *lines, ""])}


def service(*lines, name="app.service"):
    return {name: "\n".join(["[Service]", *lines, ""])}


def config(*parts):
    return {"user-data": "\n".join(["#cloud-config", *parts, ""])}


def runcmd(*commands, key="runcmd"):
    return f"{key}:\n" + "\n".join(f"  - |\n{indent(command, '    ')}" for command in commands)


def file(path, content="a", **settings):
    extra = "".join(f"    {key}: {value}\n" for key, value in settings.items())
    return f"  - path: {path}\n{extra}    content: |\n{indent(content, '      ')}"


def write_files(*files):
    return "write_files:\n" + "\n".join(files)


def unit_file(name, *lines):
    return file(f"/etc/systemd/system/{name}", "\n".join(lines))


def verdict(result):
    """Each warning and error as `rule: the text under it`."""
    return [f"{each['rule']}: {result.text_at(each)}" for each in result.findings if each["severity"] != "info"]


def security_group(name="web", low=22, high=22, source="var.from"):
    """Open to the world, by a default unless `source` says otherwise."""
    return f"""
variable "from" {{ default = "0.0.0.0/0" }}
resource "aws_security_group" "{name}" {{
  ingress {{
    from_port   = {low}
    to_port     = {high}
    protocol    = "tcp"
    cidr_blocks = [{source}]
  }}
}}
"""
