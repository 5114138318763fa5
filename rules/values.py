"""Values of the right type that the program behind the key refuses."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.api import (
    HOLE,
    Finding,
    Fix,
    Kind,
    Machine,
    Node,
    Scalar,
    Severity,
    Text,
    check_file,
    closest,
    entries_of,
    get,
    items_of,
    placeholder_signs,
    rule,
    text_of,
)


def _is_placeholder(machine: Machine, value: Text) -> bool:
    """Whether the value is unknown, or is reported by the rule for placeholders or for look-alike characters."""
    signs = placeholder_signs(value, evaluated=machine.instance.evaluated)
    return (
        value.known is None
        or value.raw[:1] in "\u201c\u201d\u2018\u2019\u00a0"
        or signs.marker
        or bool(signs.placeholder)
    )


def _strings(machine: Machine, node: Node | None, *keys: str) -> Iterator[Text]:
    """The known strings at a path of keys, whether one or a list."""
    value = get(node, *keys)
    for item in items_of(value) or (value,):
        if (
            isinstance(item, Scalar)
            and item.kind is Kind.STRING
            and item.text
            and not _is_placeholder(machine, item.text)
        ):
            yield item.text


@rule(Severity.ERROR)
def invalid_timezone(machine: Machine) -> Iterator[Finding]:
    """A time zone that is not in the tz database.

    cloud-init looks for a file of exactly that name under /usr/share/zoneinfo, and fails where there is none. A name
    that is like no known one may be newer than our table, and is a warning.

    Bad (user-data.yaml):
        #cloud-config
        timezone: America/New York

    Good (user-data.yaml):
        #cloud-config
        timezone: America/New_York
    """
    for zone in _strings(machine, machine.config, "timezone"):
        names = machine.image.timezones
        name = re.sub(r"^(/usr/share/zoneinfo/)?((posix|right)/)?", "", zone.raw)
        if name in names or name in ("localtime", "posixrules"):
            continue
        city = "/" + name.rpartition("/")[2].lower().replace(" ", "_")
        meant = closest(name, names, 2 if "/" in name else 0)
        meant = meant or next((known for known in names if known.lower().endswith(city)), None)
        help = f"did you mean `{meant}`?" if meant else "pick one from `timedatectl list-timezones`"
        fix = Fix.replace(zone, meant, safe=meant.lower() == name.lower().replace(" ", "_")) if meant else None
        message = f"`{zone}` is not a time zone; cloud-init fails to set it"
        yield Finding(zone, message, help, None if meant else Severity.WARNING, fix=fix)


@rule(Severity.WARNING)
def invalid_hostname(machine: Machine) -> Iterator[Finding]:
    """A host name with characters that a host name cannot have, or a part that is empty or longer than 63.

    No shell reads the value, so `$(...)` and `$VAR` stay as they are. The name is refused or stripped.

    Bad (user-data.yaml):
        #cloud-config
        hostname: build server

    Good (user-data.yaml):
        #cloud-config
        hostname: build-server
    """
    for key in ("hostname", "fqdn"):
        for name in _strings(machine, machine.config, key):
            if stray := re.search(r"[^A-Za-z0-9._-]", name.raw.strip()):
                what = "a space" if stray[0].isspace() else f"`{stray[0]}`"
                yield Finding(name, f"`{key}` holds {what}, which no host name can", "use letters, digits and `-`")
            elif any(len(label) > 63 for label in name.raw.split(".")):
                yield Finding(name, f"a part of `{key}` is longer than 63 characters", "shorten it")
            elif re.search(r"^[.-]|\.[.-]|-\.|-$", name.raw.strip()):
                message = f"a part of `{key}` is empty, or begins or ends with `-`"
                yield Finding(name, message, "begin and end each part with a letter or a digit")


@rule(Severity.ERROR)
def invalid_sudo_rule(machine: Machine) -> Iterator[Finding]:
    """A user's `sudo` value that is not a sudoers rule.

    cloud-init writes the user's name and then the value into /etc/sudoers.d without checking it. sudo rejects the
    line, and the user cannot become root.

    Bad (user-data.yaml):
        #cloud-config
        users:
          - default
          - name: ops
            sudo: ALL=(ALL) NOPASSWD ALL

    Good (user-data.yaml):
        #cloud-config
        users:
          - default
          - name: ops
            sudo: ALL=(ALL) NOPASSWD:ALL
    """
    for user in (*items_of(machine.config, "users"), get(machine.config, "user")):
        for value in _strings(machine, user, "sudo"):
            line, name = value.raw.strip().partition("\n")[0], text_of(user, "name") or "the user"
            if not line or not any(check_file("sudoers", value[:0].becomes("name ") + value)):
                continue
            help = "write it like `ALL=(ALL) NOPASSWD:ALL`; a command needs its full path"
            if line.startswith(f"{name} "):
                help = "leave out the name, which cloud-init adds"
            yield Finding(value, f"sudo cannot parse this rule, so {name} gets no rights from it", help)


@rule(Severity.ERROR)
def invalid_mount(machine: Machine) -> Iterator[Finding]:
    """An entry of `mounts` that does not make a valid fstab line.

    Inside `[...]` every comma begins a new field, so options such as `defaults,nofail` must be in quotes.

    Bad (user-data.yaml):
        #cloud-config
        mounts:
          - [/dev/sdb, /data, ext4, defaults,nofail, "0", "2"]

    Good (user-data.yaml):
        #cloud-config
        mounts:
          - [/dev/sdb, /data, ext4, "defaults,nofail", "0", "2"]
    """
    for entry in items_of(machine.config, "mounts"):
        fields = [text_of(item) for item in items_of(entry)]
        known = {index: text for index, text in enumerate(fields) if text and not _is_placeholder(machine, text)}
        word = next((known[index] for index in (4, 5) if index in known and not known[index].raw.isdigit()), None)
        if word:
            message = f"`{word}` lands in a numeric field of fstab, so the line is invalid"
            yield Finding(word, message, "put the mount options in one pair of quotes")
        elif 6 in known:
            yield Finding(known[6], "an fstab line has only six fields", "remove the rest", Severity.WARNING)
        elif len(fields) == 1 and 0 in known and " " in known[0].raw:
            yield Finding(
                known[0], "all of this is taken as the device, so nothing is mounted", "separate it with commas"
            )
        elif 3 in known and " " in known[3].raw.strip():
            yield Finding(known[3], "a space splits the mount options in fstab", "join them with commas alone")
        elif 1 in known and not re.match(r"/|(none|swap|None)$", known[1].raw) and str(known.get(2)) != "swap":
            message = f"the mount point `{known[1]}` is not an absolute path, so cloud-init does not create it"
            yield Finding(known[1], message, "begin it with `/`", Severity.WARNING)


@rule(Severity.ERROR)
def invalid_apt_source(machine: Machine) -> Iterator[Finding]:
    """An entry of `apt.sources` that APT cannot read.

    The text goes into a .list file with only `$RELEASE`, `$MIRROR`, `$KEY_FILE` and their like filled in; no shell
    runs. Such a source makes `apt-get update` fail, and gives no packages; other packages still install, unless APT
    cannot even parse the line.

    Bad (user-data.yaml):
        #cloud-config
        apt:
          sources:
            tools:
              source: deb https://apt.example.org $(lsb_release -cs) main

    Good (user-data.yaml):
        #cloud-config
        apt:
          sources:
            tools:
              source: deb https://apt.example.org $RELEASE main
    """
    if get(machine.config, "apt", "add_apt_repo_match") is not None:
        return
    for _, entry in entries_of(machine.config, "apt", "sources"):
        source = text_of(entry, "source")
        if source is None or re.match(rf"[\w-]+:\w|## *template|{HOLE}", source.raw):
            continue
        keyless = text_of(entry, "key") is None and text_of(entry, "keyid") is None
        findings = (_invalid_source(machine, line, keyless) for line in source.lines())
        if finding := next(filter(None, findings), None):
            yield finding


def _invalid_source(machine: Machine, line: Text, keyless: bool) -> Finding | None:
    raw = line.raw.partition("#")[0].strip()
    if shell := re.search(r"\$\([^()]{0,80}\)|`", raw):
        help = "write $RELEASE for the release's name; APT itself knows $(ARCH)"
        message = f"no shell runs `{shell[0]}` here, so `apt-get update` fails and this source gives no packages"
        return None if shell[0] == "$(ARCH)" else Finding(line, message, help)
    if keyless and "$KEY_FILE" in raw:
        doubt = machine.doubt("config", "apt", "add the key")
        return Finding(line, "there is no key for $KEY_FILE to name", "add `key` or `keyid`", doubt=doubt)
    words = re.sub(r"\[[^\][]*\]", " ", raw).split()
    if not raw or HOLE in raw:
        return None
    if words[:1] in (["deb"], ["deb-src"]) and (len(words) > 3 or (len(words) == 3 and words[2].endswith("/"))):
        return None
    return Finding(
        line, "APT cannot parse this source, so it reads no source at all", "write `deb URL SUITE COMPONENT`"
    )


@rule(Severity.ERROR)
def invalid_package_name(machine: Machine) -> Iterator[Finding]:
    """One item of `packages` holds several names.

    The package manager gets the item as one argument and finds no such package. A missing `-` has the same effect.

    Bad (user-data.yaml):
        #cloud-config
        packages:
          - git curl

    Good (user-data.yaml):
        #cloud-config
        packages:
          - git
          - curl
    """
    for name in _strings(machine, machine.config, "packages"):
        if re.fullmatch(r"[a-z0-9][a-z0-9.+_-]*+(?:(?:, *+| ++)(?:- ?)?[a-z][a-z0-9.+_-]*+)++", name.raw.strip()):
            yield Finding(name, f"`{name.strip()}` is taken as the name of one package", "give each its own `- ` line")
