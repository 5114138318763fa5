"""Commands that run, and do not do what they are there for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from cfgcheck.api import Command, Doubt, Finding, Machine, Script, Severity, Stage, Text, known_programs, rule

_ROOT_ONLY = ("/etc/", "/usr/", "/root/", "/boot/", "/proc/sys/", "/sys/", "/lib/")
_USER_CHANGERS = ("sudo", "runuser")
_LONGEST_PIPE = 20
_MOST_CHANGES = 500


@rule(Severity.ERROR)
def unexpanded_glob(machine: Machine) -> Iterator[Finding]:
    """A `*` or `~` in a path reaches a program that does not expand it.

    Only a shell expands them, and only outside quotes. cloud-init quotes each item of a command that is a list.
    Programs that take patterns themselves, such as find and apt, are left alone.

    Bad (user-data):
        #cloud-config
        runcmd:
          - [chmod, "600", /etc/ssh/*_key]

    Good (user-data):
        #cloud-config
        runcmd:
          - chmod 600 /etc/ssh/*_key
    """
    paths = [(command, path) for command in machine.commands for path in command.literal_patterns]
    meant = _names_with_a_star(machine) if paths else set()
    for command, path in paths:
        if not _is_exec_line(command) and _starred_name(path.raw) not in meant:
            sign = "~" if path.raw.startswith("~/") else "*"
            if not command.words:
                why, help = "no shell reads this line", "run it with /bin/sh -c '…'"
            elif command.at.raw.startswith("'"):
                why, help = "each item of a list is quoted", "write the command as one string"
            else:
                why, help = "it is in quotes", f"put the `{sign}` outside the quotes"
            yield Finding(path, f"{why}, so {command.program} looks for a file with `{sign}` in its path", help)


def _starred_name(path: str) -> str:
    """Without the suffix that tells a key from its certificate."""
    return re.sub(r"(?<=\w)(?:_ecc|\.(?:pem|crt|cer|key|csr))$", "", "".join(re.findall(r"\*[^/]*", path)[:1]))


def _names_with_a_star(machine: Machine) -> set[str]:
    """Those of written files, and the wildcard domains that certificates are filed under."""
    names = {file.location for file in machine.files if file.content or file.url}
    for command in machine.commands:
        if not command.literal_patterns:
            names.update(word.raw for option, word in pairwise(command.argv) if option.raw in ("-d", "--domain"))
    return {_starred_name(name) for name in names if re.search(r"\*\.[\w-]+\.\w", name)}


def _is_exec_line(command: Command) -> bool:
    """shell-syntax-without-shell reports those."""
    return command.context.unit is not None and command.context.script is None


@rule(Severity.WARNING)
def command_without_effect(machine: Machine) -> Iterator[Finding]:
    """What a command does is lost at once.

    `cd`, `export`, `source`, `umask` and `ulimit` change only the shell that runs them, so they do nothing at the end
    of `sh -c` or a subshell, behind sudo, or as a step of their own. sed without `-i` only prints its result.

    sed is also a way to show a file in the log, so it is info where it drops comments or treats all lines alike.
    Deleting particular lines is a warning only where the machine also puts the file into effect.

    Bad (user-data):
        #cloud-config
        runcmd:
          - sed 's/^#Port 22/Port 22/' /etc/ssh/sshd_config

    Good (user-data):
        #cloud-config
        runcmd:
          - sed -i 's/^#Port 22/Port 22/' /etc/ssh/sshd_config
    """
    for script in machine.scripts:
        for at, shell in script.lost_state:
            message = f"this changes only {shell}, which then ends, so no later command is affected"
            yield Finding(at, message, "put it in the same shell as the commands that need it")
    yield from _builtins_as_programs(machine)
    yield from _unsaved_edits(machine)


def _unsaved_edits(machine: Machine) -> Iterator[Finding]:
    edits = [(command, edit) for command in machine.running("sed") if (edit := command.unsaved_edit)]
    if not edits:
        return
    saved = {_without_options(command) for command in machine.running("sed") if not command.unsaved_edit}
    last_starts = _last_starts(machine)
    programs = {command.program for command in machine.commands}
    for command, edit in edits:
        if _has_own_output(machine, command) or _without_options(command) in saved:  # the latter is a preview
            continue
        doubt = None if command.context.unattended else Doubt("whatever runs this script may take its output")
        starts = (last_starts[name] for name in {edit.file.raw, *re.split("[/._]", edit.file.raw)} & last_starts.keys())
        is_applied = any(start.when > command.when for start in starts) or not programs.isdisjoint(edit.readers)
        if edit.change == "layout" or (edit.change == "deletion" and not is_applied):
            doubt = Doubt("it may be meant to show the file in the log")
        fix = command.add_argument("-i", after=command.argv[0]) if edit.change == "rewrite" and not doubt else None
        message = f"sed prints its result and leaves {edit.file} as it is"
        yield Finding(command.at, message, "add -i to edit the file", fix=fix, doubt=doubt)


def _without_options(command: Command) -> tuple[str, ...]:
    return tuple(str(word) for word in command.arguments if not word.raw.startswith("-"))


def _last_starts(machine: Machine) -> dict[str, Command]:
    """What last makes each service read its settings: by its name, as in /etc/NAME, and by its unit's paths."""
    starts = {}
    for command in machine.running("systemctl", "service"):
        words = [word.raw.removesuffix(".service") for word in command.operands]
        if any(re.search("^start$|restart$|^reload$", word) for word in words) or command.flag("now"):
            starts.update(dict.fromkeys(words, command))
    for unit in machine.units:
        if start := starts.get(unit.name.removesuffix(".service")):
            paths = (path for setting, _ in unit.directives for path in re.findall(r"/[\w./-]+", setting.value.raw))
            starts.update(dict.fromkeys(paths, start))
    return starts


def _builtins_as_programs(machine: Machine) -> Iterator[Finding]:
    for before, command in zip((None, *machine.commands), machine.commands, strict=False):
        is_wrapped = before is not None and before.at is command.at and before.program in known_programs().wrappers
        if (command.context.script and not is_wrapped) or _is_exec_line(command) or not command.changes_only_shell:
            continue
        if before and is_wrapped:
            if before.program in ("command", "time"):  # these run it in the same shell
                continue
            how, help = (
                f"behind {before.program}",
                f"leave {before.program} out, or give it a shell with all the commands",
            )
        else:
            how, help = "without a shell", "put it in one script with the commands that need it"
        yield Finding(
            command.at, f"`{command.program}` is part of the shell, so {how} it affects no later command", help
        )


def _has_own_output(machine: Machine, command: Command) -> bool:
    unit = machine.unit(command.context.unit or "")
    return unit is not None and unit.value("Service", "StandardOutput") is not None


@rule(Severity.ERROR)
def redirection_empties_input(machine: Machine) -> Iterator[Finding]:
    """A command's output goes to the file that it reads.

    The shell empties the file before the command starts, so its content is lost. In a pipeline the two race.

    Bad (user-data):
        #!/bin/sh -e
        sed 's/^UMASK.*/UMASK 027/' /etc/login.defs > /etc/login.defs

    Good (user-data):
        #!/bin/sh -e
        sed -i 's/^UMASK.*/UMASK 027/' /etc/login.defs
    """
    for command in machine.commands:
        path = command.output if command.overwrites else None
        if command.program == "tee" and not command.flags and command.operands:
            path = command.operands[0]
        if path is None or path.raw.startswith(("/dev/", "/proc/", "/sys/")):
            continue
        if command.piped_from and command.piped_from.context.container is not command.context.container:
            continue  # the same path names another file there
        help = "write to another file and move that into place"
        if command.overwrites and command.reads(path):
            yield Finding(path, f"the shell empties {path} before {command.program} reads it", help)
        elif reader := next((stage for stage in _earlier_stages(command) if stage.reads(path)), None):
            message = f"{path} is emptied as the pipeline starts, so {reader.program} may find nothing in it"
            yield Finding(path, message, help, Severity.WARNING)


def _earlier_stages(command: Command) -> Iterator[Command]:
    for _ in range(_LONGEST_PIPE):
        if command.piped_from is None:
            return
        command = command.piped_from
        yield command


@rule(Severity.WARNING)
def redirection_outside_sudo(machine: Machine) -> Iterator[Finding]:
    """`sudo command > file` opens the file as the user who calls sudo, and only root may write there.

    Scripts that cloud-init runs are root's already, and are left alone. A provisioner's run as the `user` of its
    `connection`; where that is not known, this is info.

    Bad (user-data):
        #!/bin/sh -e
        su nobody -s /bin/sh -c 'sudo echo west > /etc/zone'

    Good (user-data):
        #!/bin/sh -e
        echo west > /etc/zone
    """
    for before, command in zip((None, *machine.commands), machine.commands, strict=False):
        if command.program != "sudo" or (before and before.at is command.at and before.program in _USER_CHANGERS):
            continue
        path, context = command.output, command.context
        if path is None or not path.raw.startswith(_ROOT_ONLY) or context.container:
            continue
        user = context.user or _login_user(machine, command)
        if _is_taken_for_root(command, user) or _is_opened_up(machine, path):
            continue
        doubt = machine.filled_in(user) if user and user.known else Doubt("the provisioner may log in as root")
        message = (
            f"the shell opens {path} as {(user and user.known) or 'the log-in user'}, before sudo runs, and is refused"
        )
        yield Finding(path, message, "pipe the output into `sudo tee`", doubt=doubt)


def _is_taken_for_root(command: Command, user: Text | None) -> bool:
    """Only a provisioner is likely to run as another user without saying so."""
    context = command.context
    if user is None:
        return context.stage is not Stage.PROVISIONERS or context.remote
    return user.known in ("root", "0") or (context.user is not None and user.known is None)


def _login_user(machine: Machine, command: Command) -> Text | None:
    """Of the provisioner that runs it."""
    script = command.context.script
    if script is None or command.context.remote:
        return None
    while script.parent:
        script = script.parent
    return machine.instance.login_user(script.text)


def _is_opened_up(machine: Machine, path: Text) -> bool:
    """It, or a folder above it, may have been given to the user."""
    changes = machine.running("chown", "chgrp", "chmod", "setfacl")[:_MOST_CHANGES]
    targets = [word for command in changes for word in command.operands[1:]]
    installs = (command for command in machine.running("install")[:_MOST_CHANGES] if command.flag("o", "owner"))
    targets += [word for command in installs for word in command.operands[-1:]]
    if any(word[:1].known is None or path.raw.startswith(word.raw.rstrip("/*")) for word in targets):
        return True
    files = (machine.file(path.raw[: slash.start()]) for slash in re.finditer("(?<=.)(?:/|$)", path.raw))
    return any(file and file.owner and file.owner.raw not in ("root", "root:root", "0", "0:0") for file in files)


@rule(Severity.WARNING)
def accidental_failure(machine: Machine) -> Iterator[Finding]:
    """A line fails although nothing is wrong, and the script fails with it.

    `[ -f x ] && command` has the status of the test. As a script's last line it makes cloud-init report an error, or
    a unit fail; at the end of a function or a subshell, `set -e` ends the script. So it does at `((n++))` from 0, at
    `read -d ''`, and with pipefail at `yes |` and `tr … < /dev/urandom | head`.

    A test is a warning where it is false on a healthy machine: by its values, a variable that nothing sets, a file
    such as /run/reboot-required, a path that nothing makes, or an `exit 1` behind it. Any other test is info.

    Bad (user-data):
        #!/bin/sh -e
        [ -f /run/reboot-required ] && shutdown -r +1

    Good (user-data):
        #!/bin/sh -e
        if [ -f /run/reboot-required ]; then shutdown -r +1; fi
    """
    failing = [script for script in machine.scripts if script.failures]
    if not failing:
        return
    first_commands = {command.context.script: command for command in reversed(machine.commands)}
    trapped = {trap.context.script for trap in machine.running("trap") if re.search(r"\bexit 0", trap.at.raw)}
    for script in failing:
        for failure in script.failures:
            at, stops_at = failure.at, failure.stops_at
            if stops_at is not None:
                message = f"{failure.cause}, so `set -e` ends the script"
            elif script not in trapped and (outcome := _on_failure(machine, script, first_commands[script])):
                message = f"{failure.cause}; that is the script's last status, so {outcome}"
            else:
                continue
            related = [] if stops_at is None or stops_at is at else [(stops_at, "the script ends here")]
            if failure.expected or (failure.sought and machine.inventory.lacks_path(*failure.sought)):
                yield Finding(at, message, failure.advice, related=related, fix=failure.fix)
            else:  # it may be an assertion, which the fix would switch off
                yield Finding(at, message, failure.advice, related=related, doubt=Doubt("the test may always be true"))


def _on_failure(machine: Machine, script: Script, command: Command) -> str | None:
    """What follows when a script that no other script of the user's runs exits with 1."""
    if script.parent:
        return "the build fails" if machine.instance.fails_with(script.text) else None
    if script.started_by == "cloud-init":
        return None if command.when.stage is Stage.BOOTHOOK else "cloud-init reports an error"
    unit, directive = machine.unit(command.context.unit or ""), command.context.directive
    if unit is None or directive not in ("ExecStartPre", "ExecStart", "ExecStartPost"):
        return None
    ignores_status = any("-" in line.prefixes for setting, line in unit.exec_lines if setting.key.raw == directive)
    # A test is a usual way to keep a service from starting.
    is_gate = directive == "ExecStartPre" or unit.value("Service", "Restart") is not None
    return None if ignores_status or is_gate or unit.value("Service", "SuccessExitStatus") else f"{unit.name} fails"
