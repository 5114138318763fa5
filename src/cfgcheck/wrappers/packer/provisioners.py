"""What a build's provisioners do on one of its machines."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from cfgcheck.core.files import Unreadable
from cfgcheck.core.finding import Doubt
from cfgcheck.core.reading import UPLOADED
from cfgcheck.schemas.packer import packer
from cfgcheck.syntax.shell.parser import as_unix
from cfgcheck.text.mapped import HOLE, LimitExceeded, Text, concat, join, substitute
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.blocks import Body
from cfgcheck.wrappers.hcl.values import Kind, Value
from cfgcheck.wrappers.model import PutFile, PutFolder, RunProgram, RunScript, Step
from cfgcheck.wrappers.packer import paths
from cfgcheck.wrappers.packer.builds import Labelled, Source, labelled_blocks, text_at, texts_at
from cfgcheck.wrappers.packer.go_templates import filled

_INLINE_SHEBANG = "/bin/sh -e"
_EXECUTE_COMMAND = "{{.Vars}} {{.Path}}"
_ALWAYS_SET = ("PACKER_BUILD_NAME", "PACKER_BUILDER_TYPE", "PACKER_HTTP_ADDR", "PACKER_HTTP_IP", "PACKER_HTTP_PORT")
_STEPS_FOR_A_PROVISIONER = 20
_ALLOW_FAILURE = ("valid_exit_codes", "continue_on_error")
_MAY_BE_BUILT = Doubt("what is uploaded may be built before Packer runs")
_LONGEST_UPLOAD = 20_000
"""A longer file is data, and would use up what the machine's other files may take."""


class _Overridden(NamedTuple):
    """A provisioner's settings, with those that its `override` has for one source."""

    body: Body
    override: Value

    def member(self, name: str) -> Value | None:
        return self.override.get(name) or self.body.member(name)

    def names(self) -> None:
        return None


class Provisioning:
    def __init__(self, build: Body, source: Source) -> None:
        self._build = build
        self._source = source
        self._evaluation = build.scope.evaluation
        self._numbers = count(1)
        self._unread: set[str] = set()
        self._user = text_at(source.body.value, "ssh_username")
        if source.type in packer().for_macos:
            self._user = None
        elif source.type in packer().run_as_root and not source.body.member("exec_user"):
            self._user = source.body.header.becomes("root")

    def steps(self) -> Iterator[Step]:
        if pause := text_at(self._source.body.value, "pause_before_connecting"):
            yield _sleep(pause)
        for provisioner in labelled_blocks(self._build, "provisioner", self._source.sees_itself(self._build.scope)):
            self._evaluation.budget.spend(provisioner.body.header, _STEPS_FOR_A_PROVISIONER)
            runs = self._runs(provisioner.body.value)
            if runs is not False:
                yield from self._steps_of(provisioner, is_certain=bool(runs) and provisioner.is_certain)

    def _runs(self, provisioner: Value) -> bool | None:
        """By `only` and `except`. None where that is not known."""
        for setting, if_listed in (("only", True), ("except", False)):
            names = [name.raw for name in texts_at(provisioner, setting)]
            if any(HOLE in name or HOLE in self._source.address for name in names):
                return None
            if names:
                return (self._source.address in names) is if_listed
        return True

    def _steps_of(self, provisioner: Labelled, *, is_certain: bool) -> Iterator[Step]:
        kind, at, settings = str(provisioner.label), provisioner.body.header, self._settings(provisioner.body)
        if pause := text_at(settings, "pause_before"):
            yield _sleep(pause)
        if kind in packer().change_nothing:
            return
        if reason := self._why_unread(kind, is_certain=is_certain):
            if kind not in packer().run_on_the_host and reason not in self._unread:
                self._unread.add(reason)
                self._evaluation.unchecked(at, reason)
            yield RunScript(at.unknown(f"${{the {kind} provisioner}}"))
        elif kind == "shell":
            yield from self._shell(settings)
        else:
            yield from self._upload(settings)

    def _why_unread(self, kind: str, *, is_certain: bool) -> str | None:
        if kind not in ("shell", "file"):
            return f"cfgcheck does not read {kind} provisioners"
        if kind == "shell" and is_windows(self._source):
            return "provisioners for Windows are not read"
        return None if is_certain else "whether this provisioner runs is not known until the build"

    def _settings(self, body: Body) -> Value:
        overrides = body.member("override")
        override = overrides.get(self._source.name) if overrides else None
        return v.lazy(body.header, _Overridden(body, override)) if override else body.value

    def _shell(self, settings: Value) -> Iterator[Step]:
        for script in self._scripts(settings):
            if script.raw == HOLE:
                yield RunScript(script, self._user)
            else:
                yield self._run(script, settings)
        if pause := text_at(settings, "pause_after"):
            yield _sleep(pause)

    def _scripts(self, settings: Value) -> Iterator[Text]:
        if lines := texts_at(settings, "inline"):
            script, shebang = filled(join("\n", lines)), text_at(settings, "inline_shebang")
            if shebang or not script.raw.startswith("#!"):
                line = shebang or settings.text.becomes(_INLINE_SHEBANG)
                script = join("\n", [line[:0].becomes("#!") + line, script])
            yield script.within("inline")
        for path in (*texts_at(settings, "script"), *texts_at(settings, "scripts")):
            if path.raw:
                yield paths.read(self._evaluation, path)

    def _run(self, script: Text, settings: Value) -> RunScript:
        """Packer uploads the script, and has the user's shell run `execute_command`."""
        at = settings.text
        remote = at.becomes(f"/tmp/script_{next(self._numbers)}.sh")
        content = script if str(text_at(settings, "binary")) == "true" else as_unix(script)
        if not content.without_bom().raw.startswith("#!"):  # the shell that starts it then runs it, whichever that is
            content = content[:0].becomes("#!\n") + content
        variables, are_all_known = _variables(settings)
        command = text_at(settings, "execute_command")
        is_followed = command is None or ".Path" in command.raw
        launcher = command if command and is_followed else at.becomes(_EXECUTE_COMMAND)
        ends_with_script = re.search(r"""\.Path *+\}\}["' ]*+\Z""", launcher.raw) is not None
        return RunScript(
            filled(launcher, {"Path": remote, "Vars": variables}).within("execute_command"),
            self._user if is_followed else None,
            uploaded=PutFile(remote, content),
            unseen_environment=not (are_all_known and is_followed),
            must_succeed=is_followed and ends_with_script and not any(map(settings.get, _ALLOW_FAILURE)),
        )

    def _upload(self, settings: Value) -> Iterator[Step]:
        destination = text_at(settings, "destination")
        if destination is None or str(text_at(settings, "direction")) == "download":
            return
        destination = filled(destination)
        if content := text_at(settings, "content"):
            yield PutFile(destination, None if content.raw == HOLE else filled(content), uploader=self._user)
        for source in (*texts_at(settings, "source"), *texts_at(settings, "sources")):
            found = paths.find(self._evaluation, source)
            if found is None and paths.is_definite(source) and source.raw and not _is_generated(settings):
                paths.report_missing(self._evaluation, source, _MAY_BE_BUILT)
            if found is None or paths.is_folder(self._evaluation.reading, found):
                yield PutFolder(destination)
                continue
            name = source.becomes(posixpath.basename(source.raw) if destination.raw.endswith("/") else "")
            yield PutFile(destination + name, self._content(found, source), uploader=self._user)

    def _content(self, file: Path, named_by: Text) -> Text | None:
        reading = self._evaluation.reading
        try:
            text = reading.read(file)
        except (Unreadable, LimitExceeded):
            return None
        if len(text) > _LONGEST_UPLOAD or text.source.encoding != "utf-8" or "\0" in text.raw:
            return None
        reading.checked(text, UPLOADED)
        return text.through(named_by)


def is_windows(source: Source) -> bool:
    return str(text_at(source.body.value, "communicator")) == "winrm"


def _is_generated(upload: Value) -> bool:
    """Packer looks for the other files that it is to upload before it builds anything."""
    generated, direction = text_at(upload, "generated"), text_at(upload, "direction")
    return (generated is not None and generated.raw != "false") or (direction is not None and direction.known is None)


def _sleep(duration: Text) -> RunProgram:
    return RunProgram((duration.becomes("sleep"), duration))


def _variables(settings: Value) -> tuple[Text, bool]:
    """What `{{ .Vars }}` stands for, and whether the script gets no other variables."""
    at = settings.text
    pairs = [(at.becomes(name), at.unknown(f"${{{name}}}")) for name in _ALWAYS_SET]
    entries = [filled(entry).partition("=") for entry in texts_at(settings, "environment_vars")]
    pairs += [(name, value) for name, value in entries if name.known and value is not None]
    is_complete = len(pairs) == len(_ALWAYS_SET) + len(entries)
    if (env := v.first(settings, "env")) and env.kind is Kind.MAP and not env.partial:
        pairs += [(key.text, _as_text(value)) for key, value in env.pairs()]
    elif env:
        is_complete = False
    if settings.get("use_env_var_file") or settings.get("env_var_format"):
        is_complete = False
    words = (concat([name, at.becomes("='"), _in_quotes(value), at.becomes("' ")]) for name, value in pairs)
    return concat(words), is_complete


def _as_text(value: Value) -> Text:
    return filled(value.text) if value.kind in (*v.PRIMITIVE, *v.OPAQUE) else value.text.unknown()


def _in_quotes(value: Text) -> Text:
    return substitute(value, "'", lambda _: "'\"'\"'")
