"""Files that the program which reads them refuses or misreads, whoever writes them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from cfgcheck.api import File, Finding, Machine, Severity, Text, Unchecked, check_file, rule

# The programs behind these paths take nothing but the standard's syntax.
_STRICT = (
    r"/etc/(?:docker|containerd|containers|cni|kubernetes|rancher|crio)/|/\.docker/config\.json$|amazon-cloudwatch-agent"
    r"|compose\.ya?ml$"
)
_WITH_COMMENTS = r"(?m)^[ \t]*+(?:/[/*]|#)|[\s,]/[/*] "
_MOST_FINDINGS = 100


def _bounded(findings: Iterable[Finding], prefix: str = "", suffix: str = "") -> Iterator[Finding | Unchecked]:
    """The first findings in one file, each with words around its message."""
    for count, finding in enumerate(findings):
        if count == _MOST_FINDINGS:
            yield Unchecked(finding.at, f"a written file is checked only up to its first {_MOST_FINDINGS} findings")
            return
        if finding.doubt:
            yield Unchecked(finding.at, f"{finding.message}, though {finding.doubt.reason}")
        else:
            yield finding._replace(message=f"{prefix}{finding.message}{suffix}")


def _written(machine: Machine, paths: str, *, also_removed: bool = False) -> Iterator[tuple[File, Text]]:
    """The files at matching paths of which we see all, as they end up."""
    wanted = re.compile(paths).search
    for file in machine.last_writes:
        if (
            wanted(file.location)
            and file.content
            and not (file.append or file.edited or (file.removed and not also_removed))
            and file.content.raw.strip()
        ):
            yield file, file.content.within(file.location)


@rule(Severity.ERROR)
def invalid_file_syntax(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A JSON, YAML or TOML file on the machine does not parse.

    Its program then fails to start: a stray comma in daemon.json stops Docker. Where the path does not show which
    program reads the file, this is a warning, and JSON with comments is left alone.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/docker/daemon.json
            content: |
              {"log-driver": "journald",}

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/docker/daemon.json
            content: |
              {"log-driver": "journald"}
    """
    # One that is gone by the end of the boot was moved, or read before that.
    for file, content in _written(machine, r"^(?!/etc/netplan/).*\.(?:json|conflist|ya?ml|toml)$", also_removed=True):
        strict, suffix = re.search(_STRICT, file.location), file.name.rpartition(".")[2]
        is_json = suffix in ("json", "conflist")
        if not strict and (_is_input(machine, file) or (is_json and re.search(_WITH_COMMENTS, content.raw))):
            continue
        yaml_or_toml: Literal["yaml", "toml"] = "toml" if suffix == "toml" else "yaml"
        for finding in check_file("json" if is_json else yaml_or_toml, content):
            message = f"{file.location} does not parse ({finding.message})"
            if finding.doubt:
                yield Unchecked(finding.at, f"{file.location} does not parse, though {finding.doubt.reason}")
            else:
                yield finding._replace(message=message, severity=None if strict else Severity.WARNING)


def _is_input(machine: Machine, file: File) -> bool:
    """A command makes another file of it."""
    commands = machine.running("envsubst", "sed", "awk", "jq", "yq", "base64", "gunzip")
    sources = [*commands, *(command.piped_from for command in commands if command.piped_from)]
    return any(file.name in str(word) for source in sources for word in (*source.arguments, source.stdin))


@rule(Severity.ERROR)
def invalid_netplan_file(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A file in /etc/netplan does not parse, or has a key or a shape that netplan does not know.

    netplan then refuses every file, and the next boot comes up without a network.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/netplan/60-private.yaml
            permissions: "0600"
            content: |
              network:
                version: 2
                ethernets:
                  eth1: {addresses: 10.0.0.5/24}

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/netplan/60-private.yaml
            permissions: "0600"
            content: |
              network:
                version: 2
                ethernets:
                  eth1: {addresses: [10.0.0.5/24]}
    """
    for file, content in _written(machine, r"^/etc/netplan/[^/]+\.yaml$"):
        yield from _bounded(check_file("netplan", content), prefix=f"netplan refuses {file.name}: ")


@rule(Severity.ERROR)
def invalid_sudoers_file(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A line of a sudoers file does not parse.

    sudo skips the line and warns on every use; before 1.9.3 it stops working for everyone.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/sudoers.d/deploy
            content: |
              deploy ALL=(root) NOPASSWD: systemctl restart web

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/sudoers.d/deploy
            content: |
              deploy ALL=(root) NOPASSWD: /usr/bin/systemctl restart web
    """
    for file, content in _written(machine, r"^/etc/sudoers(?:\.d/[^/]+)?$"):
        yield from _bounded(check_file("sudoers", content), suffix=f" of {file.location}, so it grants nothing")


@rule(Severity.ERROR)
def invalid_crontab(machine: Machine) -> Iterator[Finding | Unchecked]:
    r"""A cron job that never runs, or runs cut short.

    A file in /etc/cron.d has a user between the time and the command, and a user's own crontab has none. `%` ends the
    command. cron ignores a last line without a line break, and a file that others may write to.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/cron.d/backup
            content: |
              0 3 * * * root tar -czf /srv/etc-$(date +%F).tgz /etc

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/cron.d/backup
            content: |
              0 3 * * * root tar -czf /srv/etc-$(date +\%F).tgz /etc
    """
    for file, content in _written(machine, r"^/etc/(?:crontab|cron\.d/[^/]+)$"):
        yield from _bounded(check_file("system_crontab", content))
        if file.mode.allows(0o022) and not file.mode.decimal:
            yield Finding(file.mode.at, f"cron ignores {file.location}, as others may write to it", "use mode 0644")
    for _, content in _written(machine, r"^/var/spool/cron/(?:crontabs/|tabs/)?[^/]+$"):
        yield from _bounded(check_file("user_crontab", content))


@rule(Severity.ERROR)
def invalid_sshd_config(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A line of sshd's configuration keeps it from starting, which locks everyone out.

    Also a warning where a keyword is given twice, as sshd keeps the first value and not the last.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/ssh/sshd_config.d/10-keys-only.conf
            content: |
              PasswordAuthentication false

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/ssh/sshd_config.d/10-keys-only.conf
            content: |
              PasswordAuthentication no
    """
    for _, content in _written(machine, r"^/etc/ssh/sshd_config(?:\.d/[^/]+\.conf)?$"):
        yield from _bounded(check_file("sshd_config", content))


@rule(Severity.WARNING)
def invalid_sysctl_file(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A line of a sysctl file sets nothing.

    The line is logged and skipped, and the kernel keeps its default.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/sysctl.d/90-forward.conf
            content: |
              net.ipv4.ip_forward: 1

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/sysctl.d/90-forward.conf
            content: |
              net.ipv4.ip_forward = 1
    """
    for _, content in _written(machine, r"^/(?:etc|run|usr/lib)/sysctl(?:\.d/[^/]+)?\.conf$"):
        yield from _bounded(check_file("sysctl", content))


@rule(Severity.WARNING)
def invalid_environment_file(machine: Machine) -> Iterator[Finding | Unchecked]:
    """An environment file is written for a shell, and no shell reads it.

    In an EnvironmentFile=, `export` drops the variable, `$NAME` and `$(...)` stay as they are, and a comment after a
    value is part of it. A login takes `$PATH` in /etc/environment literally too. A file that a script also sources is
    left alone.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/default/web
            content: |
              export PORT=8080
          - path: /etc/systemd/system/web.service.d/port.conf
            content: |
              [Service]
              EnvironmentFile=/etc/default/web

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/default/web
            content: |
              PORT=8080
          - path: /etc/systemd/system/web.service.d/port.conf
            content: |
              [Service]
              EnvironmentFile=/etc/default/web
    """
    for path in dict.fromkeys(path for unit in machine.units for path in unit.environment_files):
        sourced = (
            rf"(?:^|[\s;&'\"])(?:\.|source) +[\"']?{re.escape(path)}|(?:cat|envsubst)\b.{{0,200}} {re.escape(path)}"
        )
        if not any(re.search(sourced, script.text.raw) for script in machine.scripts):
            for _, content in _written(machine, f"^{re.escape(path)}$"):
                yield from _bounded(check_file("systemd_environment", content))
    for _, content in _written(machine, "^/etc/environment$"):
        yield from _bounded(check_file("pam_environment", content))
