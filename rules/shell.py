"""What only a script's circumstances show: which shell runs it, and that nobody is at the keyboard."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import (
    HOLE,
    Command,
    Doubt,
    Finding,
    Fix,
    Machine,
    Script,
    Severity,
    Stack,
    Stage,
    Text,
    get,
    rule,
    texts_of,
)

_BASH_BUILTINS = ("source", "pushd", "popd", "declare", "typeset", "let", "shopt", "mapfile", "readarray", "disown")
_CHANGES = ("install", "upgrade", "dist-upgrade", "full-upgrade", "remove", "purge", "autoremove", "build-dep")
# For each package manager, the verbs that ask, and the flags that answer.
_ASKS = {
    **dict.fromkeys(["apt-get", "apt", "aptitude"], (_CHANGES, ("y", "force-yes", "s", "simulate", "d", "assume-no"))),
    **dict.fromkeys(["yum", "dnf", "tdnf"], ((*_CHANGES, "update", "groupinstall", "localinstall"), ("y", "assumeno"))),
    "zypper": (("install", "in", "update", "up", "remove", "rm", "dup"), ("y", "n", "non-interactive", "no-confirm")),
}
_SETTINGS = ("/etc/apt/apt.conf", "/etc/yum.conf", "/etc/dnf/", "/etc/tdnf/")
_ASSUME_YES = r"""(?im)^(?![ \t]*+(?:#|//)).*assume-?yes[ ="']*+(?:true|yes|on|1)"""


def _sh_is(machine: Machine) -> str:
    """dash, bash or ash; empty where nothing shows it."""
    reconfigured = any(each.verb == "dash" for each in machine.running("dpkg-reconfigure"))
    if reconfigured or machine.file("/bin/sh") or machine.file("/usr/bin/sh"):
        return "bash"
    if machine.distro:
        return machine.image.sh
    on_coreos = any(
        each.kind.value in ("coreos-cloud-config", "butane", "container-linux-config", "ignition")
        for each in machine.documents
    )
    if (
        on_coreos
        or machine.running("yum", "dnf", "zypper", "pacman", "cfn-init")
        or get(machine.config, "yum_repos")
        or _has_account(machine, "ec2-user")
    ):
        return "bash"
    if machine.running("apk", "rc-update"):
        return "ash"
    return "dash" if get(machine.config, "apt") or machine.running("apt-get", "apt", "dpkg", "ufw") else ""


def _has_account(machine: Machine, name: str) -> bool:
    """A command or a file counts on the account, or on its home."""
    words = [word for command in machine.commands if command.program != "echo" for word in command.arguments]
    words += [text for file in machine.files for text in (file.path, file.owner) if text]
    return any(name in word.raw.split(":") or word.raw.startswith(f"/home/{name}") for word in words)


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
        as_written = machine.instance.evaluated or not script.text.raw.startswith("#!")
        likely = shell == "dash" or (script.home_unset and as_written and not at.raw.startswith("&>"))
        which = "is dash here" if shell else "is dash on Debian and Ubuntu"
        yield Finding(
            at,
            f"`{at}` needs bash, but /bin/sh runs this; that {which}, and dash {outcome}",
            "write it for POSIX sh, or run the script with bash",
            related=[(other, "also needs bash") for other, _ in others],
            fix=None if others else _as_dot(machine, at),
            doubt=None if likely else Doubt("/bin/sh may be bash on this image"),
        )


def _as_dot(machine: Machine, at: Text) -> Fix | None:
    """dash's `.` passes no arguments on, and does not look in the working directory."""
    command = next((each for each in machine.running("source") if each.argv[0] is at), None)
    same = command and at.raw == "source" and len(command.arguments) == 1 and "/" in command.arguments[0].raw
    return Fix.replace(at, ".") if same else None


@rule(Severity.WARNING)
def command_waits_for_input(machine: Machine) -> Iterator[Finding]:
    """A command asks a question that nobody is there to answer, so it gives up or hangs.

    apt installs without asking where it adds no dependency, so one package that may have none is info. So is a command
    with an unknown argument, which may be `-y`.

    Bad (user-data):
        #!/bin/sh -e
        apt-get install nginx

    Good (user-data):
        #!/bin/sh -e
        apt-get install -y nginx
    """
    unattended = [each for each in machine.running(*_ASKS) if each.context.unattended and each.stdin is None]
    if not unattended or _assumes_yes(machine):
        return
    aliased = {word.raw.partition("=")[0] for each in machine.running("alias") for word in each.arguments}
    for command in unattended:
        asks = command.verb in _ASKS[command.program][0] and not command.context.container
        if asks and command.program not in aliased and not _is_answered(command):
            verb, *packages = command.operands
            by_apt = command.program.startswith("apt") and verb.raw == "install"
            may_pass = by_apt and len(packages) == 1 and not machine.image.has_dependencies(packages[0].raw)
            question = "asks before it adds a dependency" if by_apt else "asks before it goes on"
            message = f"`{command.program} {verb}` {question}, and with nobody to answer it gives up"
            doubt = Doubt(f"{packages[0]} may need no other package") if may_pass else None
            if hole := next((word for word in packages if word.raw.startswith(HOLE)), None):
                doubt = Doubt(f"`{hole}` may hold -y")
            yield Finding(command.at, message, "add -y", fix=command.add_argument("-y", after=verb), doubt=doubt)


def _is_answered(command: Command) -> bool:
    """A flag says yes, as apt's `-qq` does too."""
    quiet = command.program.startswith("apt") and sum(flag.name in ("q", "quiet") for flag in command.flags) > 1
    by_option = any(re.search(_ASSUME_YES, word.raw) for word in command.arguments)
    return bool(command.flag(*_ASKS[command.program][1]) or quiet or command.value("q") or by_option)


def _assumes_yes(machine: Machine) -> bool:
    """The package manager's own settings answer for it."""
    settings = texts_of(machine.config, "apt", "conf")
    settings += [file.content for file in machine.files if file.content and file.location.startswith(_SETTINGS)]
    for editor in machine.running("sed", "yum-config-manager", "dnf"):
        if editor.flag("save") or any(word.raw.startswith(_SETTINGS) for word in editor.arguments):
            settings += editor.arguments
    return any(re.search(_ASSUME_YES, text.raw) for text in settings)


@rule(Severity.WARNING)
def home_is_unset(machine: Machine) -> Iterator[Finding]:
    """A script that cloud-init or Google's guest agent runs uses `$HOME`, which is not set there.

    It expands to nothing, and under `set -u` it ends the script, which is an error. dash also leaves `~` as it is.

    Bad (user-data):
        #!/bin/sh -e
        mkdir -p "$HOME/.kube"

    Good (user-data):
        #!/bin/sh -e
        export HOME=/root
        mkdir -p "$HOME/.kube"
    """
    scripts = [each for each in machine.scripts if each.home_unset and each.inherited]
    shell = _sh_is(machine) if scripts else ""
    for script in scripts:
        by_dash = script.shell in ("sh", "dash") and shell == "dash"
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
            message = f"{script.started_by} runs scripts without HOME, so {outcome}"
            yield Finding(
                uses[0].at, message, "begin with `export HOME=/root`", Severity.ERROR if fatal else None, related
            )


def _with_next(
    machine: Machine, *programs: str, skipping: tuple[str, ...] = ()
) -> Iterator[tuple[Command, Command | None]]:
    """Unconditional runs of these programs, each with the next command that its script is certain to run."""
    if not machine.running(*programs):
        return
    upcoming: dict[Script | None, Command] = {}
    # A wrapper and what it runs are one statement, so each statement waits here until an earlier one comes.
    current: dict[Script | None, Command] = {}
    for command in reversed(machine.commands):
        context = command.context
        if context.script in current and current[context.script].at is not command.at:
            upcoming[context.script] = current.pop(context.script)
        if command.program in programs and context.standalone and context.unattended and not context.background:
            yield command, upcoming.get(context.script)
        if not context.conditional and command.program not in skipping:
            current[context.script] = command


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
    for command, following in _with_next(machine, "su", "sudo", "newgrp"):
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
                command.at, message, hint, Severity.INFO if harmless else None, [(following.at, "runs as before")]
            )


def _reboots(command: Command) -> bool:
    if command.program == "shutdown":
        return command.verb in ("now", "0", "+0")
    return command.program != "systemctl" or command.verb in ("reboot", "poweroff")


@rule(Severity.WARNING)
def script_ends_early(machine: Machine) -> Iterator[Finding]:
    """An unconditional `exit` or `reboot` stands in the middle of a script.

    All items of `runcmd` are one script, so nothing after `exit` runs. `reboot` returns at once: the lines after it
    run until the shutdown kills them, and cloud-init does not resume the script. In `bootcmd`, which runs at every
    boot, a reboot never ends.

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
    may_exit = {each.context.script for each in machine.running("exit")}
    idle = ("exit", "echo", "sleep", "logger", "true", "")
    for command, lost in _with_next(machine, "exit", "reboot", "poweroff", "shutdown", "systemctl", skipping=idle):
        if command.context.remote or not _reboots(command):
            continue
        if command.program != "exit" and command.when.stage is Stage.BOOTCMD and command.context.script not in may_exit:
            message = "bootcmd runs at every boot, so the machine never gets past this"
            yield Finding(command.at, message, "use power_state, or `cloud-init-per once`", Severity.ERROR)
        elif lost:
            hint = (
                "remove it, or make it conditional"
                if command.program == "exit"
                else "move it to the end, or use power_state"
            )
            if command.program == "exit":
                message = f"`{command.at}` ends the script, so what follows never runs"
            else:
                message = f"the script goes on after `{command.at}`, so the shutdown may cut off what follows"
            yield Finding(command.at, message, hint, related=[(lost.at, "the next command")])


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
    yield from stack.reported("unclosed-here-document")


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
