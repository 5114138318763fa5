"""Starting a program: through sudo, env, ssh, `sh -c` and `docker run`, and into the scripts that it names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from cfgcheck.machine.command import Command, Context, Script, Use, absolute
from cfgcheck.machine.facts import File, location_of
from cfgcheck.machine.programs import SHELLS, image_program, program_name, shebang
from cfgcheck.machine.shell.containers import container_of
from cfgcheck.machine.shell.effects import download_url, has_effect, take_effect
from cfgcheck.machine.shell.fetched import runs_fetched
from cfgcheck.machine.shell.interpreter import Interpreter
from cfgcheck.machine.shell.scope import Scope
from cfgcheck.machine.shell.syntax_errors import report_refusal, report_unclosed
from cfgcheck.machine.state import Boot
from cfgcheck.machine.unseen import Unseen, powers_of, unseen_text
from cfgcheck.schemas import tables
from cfgcheck.syntax.shell.parser import as_unix, parse_shell
from cfgcheck.text import limits
from cfgcheck.text.mapped import HOLE, LimitExceeded, ParseError, Text, join

_SYSTEM_PATH = r"(?:/usr)?/s?bin/[^/]+|/opt/aws/bin/.*|/snap/bin/.*"
_NOTHING: Mapping[str, Text] = {}


def run_script(
    boot: Boot,
    text: Text,
    label: str,
    context: Context,
    *,
    shell: str | None = None,
    environment: Mapping[str, Text] = _NOTHING,
    arguments: Sequence[Text] | None = None,
    options: Sequence[Text] = (),
) -> None:
    """Follow a script. Without `shell`, its `#!` line decides, and /bin/sh runs one that has none."""
    if context.depth > limits.WRAPPING_LAYERS:
        raise LimitExceeded(text[:1], f"wrapped in more than {limits.WRAPPING_LAYERS} layers")
    if shell is None:
        shell, options = shebang(text) or ("sh", [])
    if shell and shell not in SHELLS:
        boot.unseen.append(Unseen(text, f"the {shell} script", powers_of("anything"), boot.now(context.stage)))
        return
    try:
        if text not in boot.programs:
            boot.programs[text] = parse_shell(as_unix(text).within(label))
    except ParseError as error:
        name = "the script that could not be read"
        boot.unseen.append(Unseen(text, name, powers_of("anything"), boot.now(context.stage)))
        report_refusal(boot.reading, text, shell, error)
        return
    program = boot.programs[text]
    for marker in program.unclosed:
        report_unclosed(boot.reading, text, marker)
    inherited: list[Use] = []
    script = Script(
        text, shell, label, context.home_unset, context.script, program.bashisms, inherited, context.started_by
    )
    boot.scripts.append(script)
    scope = Scope(environment, arguments, inherited, boot.unchecked)
    scope.set_options(options)
    inside = context._replace(script=script, depth=context.depth + 1, subshell=False, tolerated=False, standalone=False)
    Interpreter(boot, scope, launch).script(program.body, inside)


def run_program(boot: Boot, argv: Sequence[Text], context: Context, environment: Mapping[str, Text] = _NOTHING) -> None:
    """Start a program without a shell."""
    if argv:
        at = join(" ", argv)
        launch(boot, Command(tuple(argv), program_name(argv[0]), at, boot.now(context.stage), context, environment))


def run_file(boot: Boot, file: File, context: Context, **how: Any) -> None:
    if file.content is None or file.edited or file.append:
        boot.unseen.append(unseen_text(file.path, boot.now(context.stage)))
    if file.content is None or _is_running(file.location, context):
        return
    if file.location not in boot.followed or boot.may_repeat(file.path, context.stage):
        boot.followed.add(file.location)
        boot.spend(file.path, [file.content])
        run_script(boot, file.content, file.location, context, **how)


def _is_running(location: str, context: Context) -> bool:
    script = context.script
    while script and script.label != location:
        script = script.parent
    return script is not None


def launch(boot: Boot, command: Command) -> Command:
    """Record a command and all that it starts. Returns the innermost of a chain of wrappers."""
    for _ in range(limits.WRAPPING_LAYERS):
        command = _identified(boot, command)
        boot.commands.append(command)
        inner = _wrapped(boot, command)
        if inner is None:
            break
        command = inner
    else:
        reason = f"a command behind more than {limits.WRAPPING_LAYERS} others, such as sudo, is not followed"
        boot.give_up(command.at, command.context.stage, reason)
    _follow(boot, command)
    if not command.context.container:
        take_effect(boot, command)
    return command


def _identified(boot: Boot, command: Command) -> Command:
    programs = tables.programs()
    if len(command.argv) > 1 and (name := programs.subcommands.get(f"{command.program} {command.argv[1].raw}")):
        command = replace(command, program=name, argv=(join(" ", command.argv[:2]), *command.argv[2:]))
    if not command.argv or command.context.container:
        return command
    word = command.argv[0]
    if "/" in word.raw:
        file = boot.disk.get(location_of(absolute(word, command.context)))
    else:
        file = boot.disk.on_path(word.raw)
    return replace(command, file=file) if file else command


def _inner(
    boot: Boot, outer: Command, argv: Sequence[Text], context: Context, environment: Mapping[str, Text]
) -> Command:
    when = boot.now(context.stage)
    return Command(
        tuple(argv),
        program_name(argv[0]),
        outer.at,
        when,
        context,
        environment,
        (),
        outer.stdin,
        outer.piped_from,
        outer.output,
        words=outer.words,
    )


def _wrapped(boot: Boot, command: Command) -> Command | None:
    context = command.context
    if started := container_of(command):
        container, argv = started
        if command.program.endswith("run"):
            boot.containers.append(container)
        unseen = bool(command.flag("env-file")) or command.open
        inside = context._replace(container=container, home_unset=False, unseen_environment=unseen)
        inner = _inner(boot, command, argv, inside, container.environment)
        return replace(inner, program=image_program(container.image)) if argv[0] is container.image else inner
    skipped = tables.programs().wrappers.get(command.program)
    if skipped is None or (command.program == "command" and command.flags):
        return None
    rest, environment = list(command.operands[skipped:]), dict(command.environment)
    if command.program == "sudo":
        context = context._replace(user=command.value("u") or command.argv[0].becomes("root"), home_unset=False)
        environment = environment if command.flag("E") else {}
    elif command.program == "cloud-init-per":
        context = context._replace(conditional=context.conditional or command.verb != "always")
    elif command.program == "xargs" and rest:
        rest.append(command.argv[0].unknown())
    assignments = []
    while rest and re.match(r"\w+=", rest[0].raw):
        name, value = rest.pop(0).partition("=")
        assignments.append((name, name if value is None else value))
    environment |= {name.raw: value for name, value in assignments}
    if not rest or rest[0].raw.startswith("-"):
        return None
    context = context._replace(home_unset=context.home_unset and "HOME" not in environment)
    return replace(_inner(boot, command, rest, context, environment), assignments=tuple(assignments))


def _follow(boot: Boot, command: Command) -> None:
    """Into the script that a command runs, where it runs one."""
    if not command.argv:
        return
    context, program = command.context, command.program
    if program in SHELLS or program in (".", "source"):
        _shell(boot, command)
    elif program in ("su", "runuser", "sudo"):
        user = next((word for word in command.operands if word.raw != "-"), None)
        if (text := command.value("c") or command.stdin) is not None:
            run_script(boot, text, program, context._replace(user=user, home_unset=False, cwd=None), shell="")
    elif program == "ssh" or (program == "gcloud" and "ssh" in [word.raw for word in command.operands[:3]]):
        words = command.operands[1:] if program == "ssh" else ()
        text = join(" ", words) if words else command.value("command") or command.stdin
        if text is not None:
            run_script(
                boot, text, "ssh", context._replace(remote=True, home_unset=False, cwd=None, user=None), shell=""
            )
    elif command.file and is_shell_script(command.file):
        run_file(boot, command.file, context, environment=command.environment, arguments=command.arguments)
    elif (command.file and command.file.content is not None) or _is_opaque(boot, command):
        boot.lose_track(command, url=_script_url(command.file))


def is_shell_script(file: File) -> bool:
    """A shell script that we have the text of."""
    return file.content is not None and (shebang(file.content) or ("sh",))[0] in (*SHELLS, "")


def _script_url(file: File | None) -> Text | None:
    """Where a file was downloaded from, if that is a script that we know something of."""
    url = file.url if file else None
    return url if url and any(re.fullmatch(each, url.raw) for each in tables.effects().installers) else None


def _shell(boot: Boot, command: Command) -> None:
    context, operands = command.context, command.operands
    shell = "" if context.container else command.program
    if command.program in (".", "source"):
        shell = context.script.shell if context.script else ""
    elif command.flag("l", "login"):
        context = context._replace(home_unset=False)
    options = command.arguments[: len(command.arguments) - len(operands)]
    how: dict[str, Any] = {"shell": shell, "environment": command.environment, "options": options}
    if command.flag("c") and operands and (url := _substituted_url(boot, operands[0])):
        boot.lose_track(command, url=url)
    elif command.flag("c") and operands:
        run_script(boot, operands[0], f"{command.program} -c", context, arguments=operands[2:], **how)
    elif operands and operands[0].raw != "-" and not command.flag("s"):
        file = None if context.container else boot.disk.get(location_of(absolute(operands[0], context)))
        if file and file.content is not None:
            run_file(boot, file, context, arguments=operands[1:], **how)
        elif operands[0].raw not in ("/etc/os-release", "/etc/lsb-release", "/etc/environment"):
            boot.lose_track(command, url=_script_url(file))
    elif command.stdin is not None and command.stdin.raw.strip() == HOLE:
        source = command.piped_from
        boot.lose_track(command, url=download_url(source) if source and source.program in ("curl", "wget") else None)
    elif command.stdin is not None:
        run_script(boot, command.stdin, command.program, context, **how)


def _substituted_url(boot: Boot, script: Text) -> Text | None:
    """Where `sh -c "$(curl …)"` has its script from. The download is followed just before the shell."""
    recent = boot.commands[-limits.WRAPPING_LAYERS :] if script.raw == HOLE else []
    downloads = (each for each in recent if each.program in ("curl", "wget") and str(script) == f"$({each.at})")
    return next(map(download_url, downloads), None)


def _is_opaque(boot: Boot, command: Command) -> bool:
    container = command.context.container
    if container:
        return bool(container.volumes)
    program = command.program
    if has_effect(program):
        return False
    if _may_do_anything(program, command.argv[0].raw):
        return True
    return (
        program not in tables.programs().system_programs
        and program not in tables.programs().programs
        and runs_fetched(boot, command)
    )


@lru_cache(maxsize=1024)
def _may_do_anything(program: str, word: str) -> bool:
    if HOLE in program or re.fullmatch(tables.programs().opaque, program) or word.endswith(".sh"):
        return True
    return "/" in word and not re.fullmatch(_SYSTEM_PATH, word) and program not in tables.programs().programs
