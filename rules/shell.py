"""What only a script's circumstances show: which shell runs it, and that nobody is at the keyboard."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import Command, Finding, Fix, Machine, Script, Severity, Stack, Stage, Text, get, rule, table

_BASH_BUILTINS = ("source", "pushd", "popd", "declare", "typeset", "let", "shopt", "mapfile", "readarray", "disown")
_CHANGES = ("install", "upgrade", "dist-upgrade", "full-upgrade", "remove", "purge", "autoremove", "build-dep")
# For each package manager, the verbs that ask, and the flags that answer.
_ASKS = {
    **dict.fromkeys(["apt-get", "apt", "aptitude"], (_CHANGES, ("y", "force-yes", "s", "simulate", "d", "assume-no"))),
    **dict.fromkeys(["yum", "dnf", "tdnf"], ((*_CHANGES, "update", "groupinstall", "localinstall"), ("y", "assumeno"))),
    "zypper": (("install", "in", "update", "up", "remove", "rm", "dup"), ("y", "n", "non-interactive", "no-confirm")),
}


def _sh_is(machine: Machine) -> str:
    """dash, bash or ash; empty where nothing shows it."""
    if machine.distro:
        return str(table("distros")["sh"].get(machine.distro, ""))
    on_coreos = any(
        each.kind.value in ("coreos-cloud-config", "butane", "container-linux-config", "ignition")
        for each in machine.documents
    )
    if (
        on_coreos
        or machine.running("yum", "dnf", "zypper", "pacman", "cfn-init")
        or get(machine.config, "yum_repos")
        or machine.mentions("ec2-user|/bin/bash /bin/sh|reconfigure.* dash")
    ):
        return "bash"
    if machine.running("apk", "rc-update"):
        return "ash"
    return "dash" if get(machine.config, "apt") or machine.running("apt-get", "apt", "dpkg", "ufw") else ""


def _bashisms(machine: Machine) -> dict[Script, list[tuple[Text, str]]]:
    found = {script: list(script.bashisms) for script in machine.scripts if script.shell in ("sh", "dash")}
    for command in machine.running(*_BASH_BUILTINS, "set", "[", "curl") if found else ():
        here, words = (
            found.get(command.context.script) if command.context.script else None,
            {each.raw: each for each in command.arguments},
        )
        if here is None:
            continue
        if command.program in _BASH_BUILTINS:
            here.append((command.argv[0], "has no such command"))
        elif command.program == "set" and "pipefail" in words:
            here.append((words["pipefail"], "before 0.5.12-7 stops with `Illegal option`"))
        elif command.program == "[" and "==" in words:
            here.append((words["=="], "has no such operator, so the test is always false"))
        elif command.program == "curl" and not command.flag("g", "globoff"):
            # curl expands a list in braces itself.
            lists = re.findall(r"\{[^{},]*,[^{}]*\}", command.at.raw)
            here[:] = [each for each in here if each[0].raw not in lists]
    return {script: each for script, each in found.items() if each}


@rule(Severity.WARNING)
def bashism_in_sh(machine: Machine) -> Iterator[Finding]:
    """A script that /bin/sh runs uses syntax that only bash has.

    `runcmd`, `bootcmd` and Terraform's `inline` run under /bin/sh, which is dash on Debian and Ubuntu. Nothing is
    reported where the image, the target or the script's own commands show a distribution whose /bin/sh is bash. Where
    nothing shows either, only what cloud-init is known to run gets a warning, and `&>` only info.

    Bad (user-data):
        #cloud-config
        runcmd:
          - source /etc/os-release

    Good (user-data):
        #cloud-config
        runcmd:
          - . /etc/os-release
    """
    found = _bashisms(machine)
    shell = _sh_is(machine) if found else ""
    for script, bashisms in found.items() if shell in ("dash", "") else ():
        (at, outcome), *others = sorted(bashisms, key=lambda each: each[0].raw.startswith("&>"))
        sure_to_run = script.homeless and (machine.instance.evaluated or not script.text.raw.startswith("#!"))
        likely = shell == "dash" or (sure_to_run and not at.raw.startswith("&>"))
        which = "is dash here" if shell else "is dash on Debian and Ubuntu"
        yield Finding(
            at,
            f"`{at}` needs bash, but /bin/sh runs this; that {which}, and dash {outcome}",
            "write it for POSIX sh, or run the script with bash",
            None if likely else Severity.INFO,
            [(other, "also needs bash") for other, _ in others],
            Fix.replace(at, ".") if at.raw == "source" and not others else None,
        )


@rule(Severity.WARNING)
def command_waits_for_input(machine: Machine) -> Iterator[Finding]:
    """A command asks a question that nobody is there to answer, so it gives up or hangs.

    apt installs without asking where it adds no dependency, so one package that may have none is info.

    Bad (user-data):
        #!/bin/sh -e
        apt-get install nginx

    Good (user-data):
        #!/bin/sh -e
        apt-get install -y nginx
    """
    unattended = [each for each in machine.running(*_ASKS) if each.context.unattended and each.stdin is None]
    for command in unattended if unattended and not machine.mentions("(?i)assume-?yes|alias ") else ():
        if command.verb in _ASKS[command.program][0] and not (command.context.container or _may_be_answered(command)):
            verb, *packages = command.operands
            by_apt = command.program.startswith("apt") and verb.raw == "install"
            split = table("distros")["split_packages"].replace(" ", "|")
            may_pass = by_apt and len(packages) == 1 and not re.fullmatch(split, packages[0].raw[:100])
            asks = "asks before it adds a dependency" if by_apt else "asks before it goes on"
            message = f"`{command.program} {verb}` {asks}, and with nobody to answer it gives up"
            fix = Fix.wrap(verb, after=" -y", safe=False)
            yield Finding(command.at, message, "add -y", Severity.INFO if may_pass else None, fix=fix)


def _may_be_answered(command: Command) -> bool:
    """A flag says yes, as apt's `-qq` does too, or a hole may hold one."""
    quiet = command.program.startswith("apt") and sum(flag.name in ("q", "quiet") for flag in command.flags) > 1
    holes = [str(word) for word in command.operands[1:] if word.known is None]
    may_be_flags = any(re.search("(?i)opt|flag|@", hole) for hole in holes)
    return bool(command.flag(*_ASKS[command.program][1]) or quiet or command.value("q") or may_be_flags)


@rule(Severity.WARNING)
def home_is_unset(machine: Machine) -> Iterator[Finding]:
    """A script that cloud-init runs uses `$HOME`, which is not set there.

    It expands to nothing, and under `set -u` it ends the script, which is an error. dash also leaves `~` as it is.

    Bad (user-data):
        #!/bin/sh -e
        mkdir -p "$HOME/.kube"

    Good (user-data):
        #!/bin/sh -e
        export HOME=/root
        mkdir -p "$HOME/.kube"
    """
    for script in (each for each in machine.scripts if each.homeless and each.inherited):
        by_dash = script.shell in ("sh", "dash") and _sh_is(machine) == "dash"
        uses = sorted(
            (use for use in script.inherited if use.name == "HOME" or by_dash),
            key=lambda use: use.name != "HOME" or not use.strict,
        )
        if uses:
            fatal = uses[0].strict and uses[0].name == "HOME"
            outcome = (
                "`set -u` ends the script here"
                if fatal
                else "this is empty"
                if uses[0].name == "HOME"
                else "dash leaves `~` as it is"
            )
            related = [(use.at, "used again") for use in uses[1:]]
            message = f"cloud-init runs scripts without HOME, so {outcome}"
            yield Finding(
                uses[0].at, message, "begin with `export HOME=/root`", Severity.ERROR if fatal else None, related
            )


def _with_following(machine: Machine, *programs: str) -> Iterator[tuple[Command, list[Command]]]:
    """Unconditional runs of these programs, each with the commands of its script that come after it."""
    for command in machine.running(*programs)[:50]:
        if command.context.standalone and command.context.unattended and not command.context.background:
            script = command.context.script
            yield (
                command,
                [
                    each
                    for each in machine.commands
                    if each.context.script is script
                    and each.when > command.when
                    and each.at is not command.at
                    and not each.context.conditional
                ],
            )


@rule(Severity.WARNING)
def interactive_shell_in_script(machine: Machine) -> Iterator[Finding]:
    """A script starts another shell with nothing to run, as if the lines after it would be typed there.

    `sudo su`, `su - user`, `sudo -i` and `newgrp` end at once or wait, and the lines that follow run as before. Where
    the script is root's already and so nothing changes, this is info.

    Bad (user-data):
        #!/bin/sh -e
        su - shop
        mkdir -p orders

    Good (user-data):
        #!/bin/sh -e
        su - shop -c 'mkdir -p orders'
    """
    for command, following in _with_following(machine, "su", "sudo", "newgrp"):
        names = [word for word in command.operands if word.raw != "-"]
        bare = not command.operands and command.flag("i", "s") if command.program == "sudo" else len(names) < 2
        if bare and following and command.stdin is None and not command.flag("c"):
            user = str(command.value("u") or next(iter(names), "root"))
            harmless = command.when.stage is not Stage.PROVISIONERS and (user == "root" or command.program == "newgrp")
            how = "in it" if harmless else f"as {user}"
            message = f"this starts a shell with nothing to run; the lines after it do not run {how}"
            hint = (
                "remove it: the script runs as root"
                if harmless
                else f"run each command with `sudo -u {user}`, or pass them in a here-document"
            )
            yield Finding(
                command.at, message, hint, Severity.INFO if harmless else None, [(following[0].at, "runs as before")]
            )


def _reboots(command: Command) -> bool:
    if command.program == "shutdown":
        return command.verb in ("now", "0", "+0")
    return command.program != "systemctl" or command.verb in ("reboot", "poweroff")


@rule(Severity.WARNING)
def script_ends_early(machine: Machine) -> Iterator[Finding]:
    """An unconditional `exit` or `reboot` stands in the middle of a script, so the rest does not run.

    All items of `runcmd` are one script, and cloud-init does not resume it after a reboot. In `bootcmd`, which runs at
    every boot, a reboot never ends.

    Bad (user-data):
        #cloud-config
        runcmd:
          - reboot
          - touch /etc/ready

    Good (user-data):
        #cloud-config
        runcmd:
          - touch /etc/ready
        power_state:
          mode: reboot
    """
    for command, following in _with_following(machine, "exit", "reboot", "poweroff", "shutdown", "systemctl"):
        lost = [each for each in following if each.program not in ("exit", "echo", "sleep", "logger", "true", "")]
        if command.context.remote or not _reboots(command):
            continue
        if command.program != "exit" and command.when.stage is Stage.BOOTCMD and not machine.running("exit"):
            message = "bootcmd runs at every boot, so the machine never gets past this"
            yield Finding(command.at, message, "use power_state, or `cloud-init-per once`", Severity.ERROR)
        elif lost:
            hint = (
                "remove it, or make it conditional"
                if command.program == "exit"
                else "move it to the end, or use power_state"
            )
            fate = "never runs" if command.program == "exit" else "may be cut off"
            message = f"`{command.at}` ends the script, so what follows {fate}"
            yield Finding(command.at, message, hint, related=[(lost[0].at, "the next command")])


@rule(Severity.ERROR)
def unclosed_here_document(stack: Stack) -> Iterator[Finding]:
    """A here-document never ends, so the rest of the script becomes its text.

    The closing word must stand alone on its line, with no space before or after it. Where no command is lost, it is a
    warning if the word ends up in a file, and otherwise info.

    Bad (user-data):
        #!/bin/sh -e
        cat > /etc/motd <<END
          Welcome
          END
        touch /etc/ready

    Good (user-data):
        #!/bin/sh -e
        cat > /etc/motd <<END
          Welcome
        END
        touch /etc/ready
    """
    yield from stack.faults("unclosed-here-document")


@rule(Severity.WARNING)
def shellcheck(stack: Stack) -> Iterator[Finding]:
    """ShellCheck finds a fault in an embedded script.

    This rule runs only with `--shellcheck` or `shellcheck = true`, and needs ShellCheck: install
    `cfgcheck[shellcheck]`. Its errors and warnings keep their severity, and the rest are info. Lines that hold a hole
    are passed over.

    Options: --shellcheck

    Bad (user-data):
        #cloud-config
        runcmd:
          - cd /srv/shop
          - rm -r cache

    Good (user-data):
        #cloud-config
        runcmd:
          - cd /srv/shop || exit
          - rm -r cache
    """
    yield from stack.shellcheck() if stack.given.shellcheck else ()
