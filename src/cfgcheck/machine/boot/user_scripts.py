"""The scripts that cloud-init runs in its last stage: folder by folder, and in each by file name (`subp.runparts`)."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.documents.kind import DocumentKind
from cfgcheck.documents.model import Document
from cfgcheck.machine.command import CLOUD_INIT, Context
from cfgcheck.machine.facts import SCRIPT_FOLDERS, USER_SCRIPTS, File, Stage
from cfgcheck.machine.programs import shebang
from cfgcheck.machine.shell.launch import run_file, run_script
from cfgcheck.machine.state import Boot
from cfgcheck.text.mapped import HOLE, Text

_CONTEXT = Context(Stage.SCRIPTS, home_unset=True, started_by=CLOUD_INIT)


class UserScript(NamedTuple):
    folder: str
    name: str
    text: Text
    named_at: Text | None = None
    """None where cloud-init chooses the name."""


def script_parts(documents: Sequence[Document]) -> Iterator[UserScript]:
    """The scripts among the documents of one user-data, as cloud-init saves them."""
    parts = (document for document in documents if document.kind not in (DocumentKind.MIME, DocumentKind.ARCHIVE))
    for number, part in enumerate(parts, 1):
        if part.kind is not DocumentKind.SCRIPT or not part.delivered:
            continue
        frequency = str(part.content_type).lower().removeprefix("text/x-shellscript-")
        folder = next((folder for folder in SCRIPT_FOLDERS if folder.endswith(f"/{frequency}")), USER_SCRIPTS)
        name = part.file_name.raw if part.file_name else f"part-{number:03}"
        name = name.replace("/", "_") if folder == USER_SCRIPTS else posixpath.basename(name)
        yield UserScript(folder, re.sub(rf"[^A-Za-z0-9_.(){HOLE}-]", "", name), part.text, part.file_name)


def schedule_user_scripts(boot: Boot, payloads: Sequence[Sequence[UserScript]], runcmd: Text | None) -> None:
    """`runcmd` is one more user script, which is saved after the parts."""
    scripts: list[UserScript] = []
    for parts in payloads:
        scripts += _not_overwritten(boot, parts, runcmd)
    if runcmd is not None:
        scripts.append(UserScript(USER_SCRIPTS, "runcmd", runcmd))
    for folder in SCRIPT_FOLDERS:
        here = [script for script in scripts if script.folder == folder]
        boot.schedule(Stage.SCRIPTS, _run_folder, boot, folder, here, runcmd)


def _not_overwritten(boot: Boot, parts: Sequence[UserScript], runcmd: Text | None) -> Iterator[UserScript]:
    last = {(script.folder, script.name): script for script in parts}
    if runcmd is not None:
        last[USER_SCRIPTS, "runcmd"] = UserScript(USER_SCRIPTS, "runcmd", runcmd)
    for script in parts:
        winner = last[script.folder, script.name]
        if winner is script or HOLE in script.name or winner.text.raw == script.text.raw:
            yield script
            continue
        other = "`runcmd`" if winner.text is runcmd else "a later part"
        finding = Finding(
            script.named_at or script.text.partition("\n")[0],
            f"cloud-init saves both this script and {other} as {script.name}, so this one never runs",
            "give each part a file name of its own",
            related=[(winner.named_at or winner.text.partition("\n")[0], "overwrites it")],
        )
        boot.reading.report(ReaderRule.PART_OVERWRITES_SCRIPT, finding)
        # What is wrong inside it still matters once it has a name of its own.
        yield script


def _run_folder(boot: Boot, folder: str, scripts: Sequence[UserScript], runcmd: Text | None) -> None:
    listed: list[tuple[str, UserScript | File]] = [(script.name, script) for script in scripts]
    listed += [(file.name, file) for file in boot.disk.in_folder(folder) if _is_executable(file)]
    for index, (name, script) in enumerate(sorted(listed, key=lambda entry: entry[0])):
        # Where its name is unknown, so is its turn.
        with boot.reading.tolerating(), boot.acting_as(f"script {index}" if HOLE in name else ""):
            if isinstance(script, File):
                run_file(boot, script, _CONTEXT)
            elif script.text is runcmd:
                run_script(boot, script.text, "runcmd", _CONTEXT, shell="sh")
            else:
                run_script(boot, script.text, "script", _CONTEXT, shell=None if shebang(script.text) else "")


def _is_executable(file: File) -> bool:
    return not file.directory and not file.mode.denies(0o111)
