"""Files that are not written where they were meant to be, or that nothing can use once they are."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from cfgcheck.api import (
    HOLE,
    DocumentKind,
    File,
    Finding,
    Fix,
    Machine,
    Mapping,
    Severity,
    Writer,
    get,
    rule,
    text_of,
    value_of,
)

# Each folder, the names that are read in it, who reads them, and what the name needs.
_FOLDERS = (
    (r"/etc/sudoers\.d", r"[^.]*[^.~]", "sudo", "remove the dot"),
    (r"/etc/cron\.(?:d|hourly|daily|weekly|monthly)", r"[\w-]+", "Debian's and Ubuntu's cron", "remove the dot"),
    (r"/etc/netplan", r".*\.yaml", "netplan", ".yaml"),
    (r"/etc/ssh/sshd_config\.d", r".*\.conf", "sshd", ".conf"),
    (r"/etc/(?:sysctl|modules-load|tmpfiles)\.d|/etc/systemd/.*\.d", r".*\.conf", "systemd", ".conf"),
    (r"/etc/apt/sources\.list\.d", r".*\.(?:list|sources)", "APT", ".list"),
    (r"/etc/cloud/cloud\.cfg\.d", r".*\.cfg", "cloud-init", ".cfg"),
)
_READ_ONLY = {
    **dict.fromkeys(("coreos", "flatcar"), r"/(?:usr(?!/share/oem/)|s?bin|lib(?:64)?)/"),
    "fcos": r"/(?:usr(?!/local/)|s?bin|lib(?:64)?)/",
}


def _system(machine: Machine) -> str:
    """A file alone that names no variant may be a part for Fedora CoreOS, which lets more be written."""
    kinds = {document.kind for document in machine.documents}
    unnamed = ("coreos" if machine.instance.evaluated else "fcos") if DocumentKind.CONTAINER_LINUX in kinds else ""
    return machine.distro or ("coreos" if DocumentKind.COREOS in kinds else unnamed)


@rule(Severity.ERROR)
def unusable_path(machine: Machine) -> Iterator[Finding]:
    """A file is declared at a path that does not lead where it seems to, or that cannot be written.

    No shell reads the path, so `~` and `$HOME` name a folder in `/`. A relative path also counts from `/`, and is
    info. On CoreOS and Flatcar /usr is read-only, and so it is on Fedora CoreOS but for /usr/local.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: ~/.vimrc
            content: set number

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /root/.vimrc
            content: set number
    """
    read_only = _READ_ONLY.get(_system(machine))
    for file in machine.files:
        path, declared = file.path, file.writer in (Writer.WRITE_FILES, Writer.IGNITION)
        if file.writer is Writer.WRITE_FILES and re.match(r"~|\$HOME\b|\$\{HOME\}", path.raw):
            yield Finding(path, f"nothing expands this, so the file lands in /{path}", "write the home folder's path")
        elif file.writer is Writer.WRITE_FILES and re.match(r"[\w.]", path.raw) and not path.raw[0].isupper():
            yield Finding(path, f"this path counts from /, so the file is /{file.location}", "say so", Severity.INFO)
        elif declared and read_only and re.match(read_only, file.location) and not _is_elsewhere(machine, file):
            help = "put programs in /opt/bin, and units and settings under /etc"
            yield Finding(path, f"{path} is on a read-only file system, so writing it fails the boot", help)


def _is_elsewhere(machine: Machine, file: File) -> bool:
    """On a file system of its own."""
    mounted = (unit.value("Mount", "Where") for unit in machine.units if unit.type == "mount")
    below = any(where and file.location.startswith(f"{where}/") for where in mounted)
    return below or str(text_of(file.node, "filesystem") or "root") != "root"


@rule(Severity.WARNING)
def ignored_file_name(machine: Machine) -> Iterator[Finding]:
    """A file in a drop-in folder has a name that the folder's reader skips.

    sudo and Debian's cron skip a name with a dot; sshd, sysctl and systemd want `.conf`, and netplan `.yaml`. A file
    that something else names is left alone.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/sysctl.d/90-forward
            content: |
              net.ipv4.ip_forward = 1

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/sysctl.d/90-forward.conf
            content: |
              net.ipv4.ip_forward = 1
    """
    for file in machine.files:
        folder, _, name = file.location.rpartition("/")
        for where, read, reader, need in _FOLDERS if ".d" in folder or "cron" in folder or "netplan" in folder else ():
            if not re.fullmatch(where, folder) or re.fullmatch(read, name):
                continue
            if file.content is not None and not re.search(r"(?m)^[ \t]*+[^#\s]", file.content.raw):
                continue  # nothing is lost
            cronie = "cron" in reader and (
                machine.distro not in ("", "debian", "ubuntu") or machine.running("yum", "dnf")
            )
            if (
                file.path.known
                and "$" not in name
                and not (file.directory or file.removed or cronie or machine.is_used(file))
            ):
                help = f"end its name in {need}" if need.startswith(".") else need
                yield Finding(file.path, f"{reader} skips {name} in {folder}, because of its name", help)


@rule(Severity.ERROR)
def bad_shebang(machine: Machine) -> Iterator[Finding]:
    r"""A script on the machine cannot be executed, because of its first line.

    systemd and cloud-init start a program without a shell, so a script needs `#!` as its first two bytes. With CRLF
    line ends the kernel looks for `bash\r`: cloud-init converts a user-data script, but no file that it writes.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /var/lib/cloud/scripts/per-boot/greet
            permissions: "0755"
            content: |
              echo hello

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /var/lib/cloud/scripts/per-boot/greet
            permissions: "0755"
            content: |
              #!/bin/sh
              echo hello
    """
    by_systemd = (command for command in machine.commands if command.context.unit and not command.context.script)
    started = {str(command.argv[0]) for command in by_systemd if command.argv and not command.context.container}
    for file in machine.last_writes:
        content = file.content
        if file.append or file.edited or content is None or not content.raw.strip():
            continue
        first = content.without_bom().strip().partition("\n")[0].strip()
        is_text = first[:1].known and not first.raw.startswith("\x7fELF") and "\ufffd" not in first.raw
        by_cloud_init = file.run_by_cloud_init and not (file.mode.denies(0o111) or machine.runs_scripts_in_a_shell)
        direct = file.location in started or by_cloud_init
        if re.match(r"#![^\n]*\r\n", content.raw) and file.mode.allows(0o111) and not _is_converted(machine, file):
            message = f"{file.name} has CRLF line ends, so the kernel does not find its interpreter"
            yield Finding(first, message, "save it with LF line ends")
        elif direct and is_text and not content.raw.startswith("#!"):
            late = first.raw.startswith("#!")
            fix = Fix.replace(content[: content.raw.index("#!")], "") if late else None
            message = f"{file.name} does not begin with `#!`, so starting it fails with `Exec format error`"
            yield Finding(first, message, "remove what stands before it" if late else "add `#!/bin/sh`", fix=fix)


def _is_converted(machine: Machine, file: File) -> bool:
    words = (word.raw.replace(HOLE, "*") for command in machine.running("dos2unix") for word in command.operands)
    return any(fnmatchcase(file.name, word.rpartition("/")[2]) for word in words)


@rule(Severity.ERROR)
def missing_overwrite(machine: Machine) -> Iterator[Finding]:
    """Ignition is to write a file that the image already has, without `overwrite: true`.

    Since specification 3 it refuses, and the machine stops in the initramfs. It is a warning for a link, which may
    already be the same, and for a file that nearly every image has.

    Bad (node.bu):
        variant: fcos
        version: 1.5.0
        storage:
          files:
            - path: /etc/chrony.conf
              contents:
                inline: pool ntp.example.org iburst

    Good (node.bu):
        variant: fcos
        version: 1.5.0
        storage:
          files:
            - path: /etc/chrony.conf
              overwrite: true
              contents:
                inline: pool ntp.example.org iburst
    """
    versions = [
        (str(text_of(each.root, "variant")), str(text_of(each.root, "ignition", "version")))
        for each in machine.documents
    ]
    third = any(variant in ("fcos", "flatcar") or version.startswith("3.") for variant, version in versions)
    for file in machine.files if third else ():
        node, path = file.node, file.location
        replaces = any(text_of(node, "contents", key) is not None for key in ("inline", "source", "local"))
        if not (replaces or get(node, "target")) or value_of(node, "overwrite") not in (None, False):
            continue
        known = machine.image.has_file(path)
        if isinstance(node, Mapping) and (known or machine.image.usually_has_file(path)):
            message = f"the image {'' if known else 'very likely '}has {path} already, so Ignition fails the boot"
            severity = None if known and replaces else Severity.WARNING
            yield Finding(file.path, message, "add `overwrite: true`", severity, fix=_overwrite(node))


def _overwrite(entry: Mapping) -> Fix | None:
    if entry.flow and "overwrite" not in entry.by_key:
        return Fix.wrap(entry.entries[0].key.written, '"overwrite": true, ')
    # The second key of a list item begins a line, and so shows the indentation.
    indent = re.search(rf"\n( +){re.escape(entry.entries[1].key.written.raw)}:", entry.written.raw)
    if indent is None or "overwrite" in entry.by_key:
        return None
    return Fix.wrap(entry.entries[1].key.written, f"overwrite: true\n{indent[1]}")
