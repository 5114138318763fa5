"""Write schemas/systemd.json by asking a real systemd what it takes.

    python benchmarks/systemd_table.py ROOT --systemd PROGRAM --analyze PROGRAM --older PROGRAM...

ROOT is an unpacked systemd and udev package, with its manual pages. Names come from
`systemd --dump-configuration-items`; each directive's type is found by offering it sample values
through `systemd-analyze verify`; versions come from the manual's "Added in version" notes, unless
NEWS or an older systemd knows the name earlier.
"""

from __future__ import annotations

import argparse
import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

SHARED = {"exec": "WorkingDirectory", "cgroup": "Slice", "kill": "SendSIGKILL"}
OWN = ("Unit", "Service", "Socket", "Mount", "Automount", "Swap", "Timer", "Path", "Slice")
SAMPLES = ("zz/q~!", "yes", "5min", "5", "5G", "50%", "infinity", "/a/b", "-1", "ab", "/a%F")
TYPE_BY_ACCEPTED = {
    "": "choice",
    "yes": "boolean",
    "5": "unsigned",
    "5 -1": "integer",
    "5 5G": "size",
    "5 5G infinity": "size-limit",
    "5 infinity": "count-limit",
    "5 50% infinity": "tasks",
    "5 5G 50% infinity": "memory",
    "50%": "percent",
    "5min 5 infinity": "time",
    "/a/b": "path",
}
# Where the samples cannot tell a type, the manual does. The first match holds.
TYPE_BY_NAME = {
    r"Exec(Condition|Start|Reload|Stop).*": "command",
    r"Requi(res|site)(Overridable)?|Wants|Binds?To|Upholds|Conflicts|Before|After|PartOf|Sockets"
    r"|On(Success|Failure)|Propagate.*|.*PropagatedFrom|JoinsNamespaceOf|Unit|Service|Slice"
    r"|Alias|Also|.*edBy|UpheldBy": "units",
    r"Environment": "environment",
    r"Documentation": "urls",
    r"OnCalendar": "calendar",
    r"Listen(Stream|Datagram)": "listen",
    r"(Socket)?(User|Group)": "account",
    r"UMask|.*(Directory|Socket)Mode": "mode",
    r"(Reload|(Restart|Final)?Kill|Watchdog)Signal": "signal",
    r"Standard(Input|Output|Error)": "stream",
    r"(Runtime|State|Cache|Logs|Configuration)Directory": "relative-paths",
    r".*MountsFor|(ReadWrite|ReadOnly|Inaccessible|Exec|NoExec)(Paths|Directories)": "paths",
    r"Nice": "nice",
    r"IOSchedulingClass": "io-class",
    r"SyslogLevel|LogLevelMax": "log-level",
    r"(Startup)?CPUWeight": "cpu-weight",
    r"IPAddress(Allow|Deny)": "addresses",
    r"BusName": "bus-name",
    r"OOMScoreAdjust": "oom-score",
    r"(Startup)?IOWeight": "weight",
    r"(Success|RestartPrevent|RestartForce)ExitStatus": "statuses",
    r"CapabilityBoundingSet|AmbientCapabilities": "capabilities",
    r"RestrictAddressFamilies": "families",
    r"SystemCall(Filter|Log)": "system-calls",
    r"SystemCallArchitectures": "architectures",
    r"SystemCallErrorNumber": "errno",
    r"RestrictNamespaces": "namespaces",
    r"ProtectHostname": "host-protection",
    r"DeviceAllow": "device",
    r"SyslogFacility": "facility",
    r"CPUSchedulingPolicy": "scheduler",
    r"CPUAffinity|(Startup)?Allowed(CPUs|MemoryNodes)": "cpus",
    r"LimitCPU|LimitRTTIME": "time-limit",
    r"PassEnvironment": "variables",
    r"Listen(FIFO|Special)": "path",
    r"LimitNICE|TimerSlackNSec|IPTOS|.*CPUs|NUMA.*|SocketBind.*"
    r"|.*Policy(?<!OOMPolicy)(?<!DevicePolicy)|.*Namespaces|Delegate|Listen.*"
    r"|Set(Credential.*)|IO(Device|Read|Write).*|BPF.*|NFTSet"
    r"|XAttr.*|DisableControllers|.*Images|LogExtraFields|Bind.*Paths|OpenFile"
    r"|TemporaryFileSystem|Extension.*|Symlinks|RootHash.*|RefreshOnReload|Personality|MountFlags"
    r"|ExecSearchPath|ManagedOOMMemoryPressureLimit": "text",
}
LISTS = (
    r"Documentation|(Condition|Assert).*|Exec.*|.*ExitStatus(?<!ActionExitStatus)|Listen.*|Symlinks"
    r"|On(Calendar|.*Sec)|Path.*|DirectoryNotEmpty|.*Environment(?<!LoginEnvironment)|.*Paths"
    r"|EnvironmentFile|.*Directories|(Runtime|State|Cache|Logs|Configuration)Directory|OpenFile"
    r"|SupplementaryGroups|.*Capabilit.*|SecureBits|SystemCall(Filter|Log|Architectures)|.*Images"
    r"|Restrict(AddressFamilies|Namespaces|FileSystems|NetworkInterfaces)|NFTSet"
    r"|(Set|Load|Import)Credential.*"
    r"|Log(ExtraFields|FilterPatterns)|StandardInput(Text|Data)|TemporaryFileSystem|DeviceAllow"
    r"|IO(Device|Read|Write).*|IP(Address|.*gressFilter).*|SocketBind.*|BPFProgram|CPUAffinity"
    r"|Delegate|DisableControllers|CoredumpFilter|Alias|.*edBy|UpheldBy"
)
# Superseded names, from NEWS. "removed" is the first version known to ignore the directive.
RETIRED: dict[str, dict[str, dict[str, object]]] = {
    "Unit": {
        "BindTo": {"use": "BindsTo="},
        "PropagateReloadTo": {"use": "PropagatesReloadTo="},
        "PropagateReloadFrom": {"use": "ReloadPropagatedFrom="},
        "RequiresOverridable": {"use": "Requires="},
        "RequisiteOverridable": {"use": "Requisite="},
        "OnFailureIsolate": {"use": "OnFailureJobMode=isolate"},
        "StartLimitInterval": {"use": "StartLimitIntervalSec="},
        "IgnoreOnSnapshot": {"removed": 252},
    },
    "Service": {
        "StartLimitInterval": {"use": "StartLimitIntervalSec= in [Unit]", "deprecated": 229},
        "StartLimitBurst": {"use": "StartLimitBurst= in [Unit]", "deprecated": 229},
        "StartLimitAction": {"use": "StartLimitAction= in [Unit]", "deprecated": 229},
        "FailureAction": {"use": "FailureAction= in [Unit]", "deprecated": 236},
        "RebootArgument": {"use": "RebootArgument= in [Unit]", "deprecated": 229},
        "PermissionsStartOnly": {"use": "a + before each privileged command", "deprecated": 240},
        "SysVStartPriority": {"removed": 252},
        "BusPolicy": {"removed": 252},
    },
    "exec": {
        "ReadWriteDirectories": {"use": "ReadWritePaths=", "deprecated": 231},
        "ReadOnlyDirectories": {"use": "ReadOnlyPaths=", "deprecated": 231},
        "InaccessibleDirectories": {"use": "InaccessiblePaths=", "deprecated": 231},
        "Capabilities": {"use": "AmbientCapabilities=", "removed": 230},
    },
    "cgroup": {
        "NetClass": {"removed": 229},
        "CPUAccounting": {"removed": 262},
        "DefaultMemoryMin": {"use": "MemoryMin=", "removed": 262},
        "DefaultMemoryLow": {"use": "MemoryLow=", "removed": 262},
        "DefaultStartupMemoryLow": {"use": "StartupMemoryLow=", "removed": 262},
        **{
            old: {"use": f"{new}=", "deprecated": 252, "removed": 258}
            for old, new in {
                "CPUShares": "CPUWeight",
                "StartupCPUShares": "StartupCPUWeight",
                "MemoryLimit": "MemoryMax",
                "BlockIOAccounting": "IOAccounting",
                "BlockIOWeight": "IOWeight",
                "StartupBlockIOWeight": "StartupIOWeight",
                "BlockIODeviceWeight": "IODeviceWeight",
                "BlockIOReadBandwidth": "IOReadBandwidthMax",
                "BlockIOWriteBandwidth": "IOWriteBandwidthMax",
            }.items()
        },
    },
}
OLDEST_NOTED = 219
CONDITIONS_REWRITTEN = 244
Entry = dict[str, object]
Groups = dict[str, dict[str, Entry]]


def output(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def version_of(systemd: str) -> int:
    return int(output(systemd, "--version").split()[1])


def dump(systemd: str) -> dict[str, list[str]]:
    blocks = re.findall(r"\[(\w+)\]\n((?:\w+=.*\n)*)", output(systemd, "--dump-configuration-items"))
    return {name: re.findall(r"^(\w+)=", body, re.M) for name, body in blocks}


def manual(root: Path, page: str) -> str:
    with gzip.open(root / f"usr/share/man/man5/systemd.{page}.5.gz", "rt") as file:
        return file.read().replace("\\-", "-")


def manual_entries(text: str) -> Iterator[tuple[str, str, int]]:
    """Each (heading, directive, version); the version is 0 unless it closes the entry itself."""
    for chapter in text.split('\n.SH "')[1:]:
        for entry in re.split(r"\n\.PP\n(?=\\fI\w+=.*\n\.RS 4)", chapter)[1:]:
            depth = since = 0
            for line in entry.splitlines()[1:]:
                if line.startswith(".RS"):
                    depth += 1
                elif line.startswith(".RE"):
                    depth -= 1
                if depth == 0:
                    break
                if depth == 1 and (added := re.match(r"Added in version (\d+)", line)):
                    since = int(added[1])
            for name in re.findall(r"\\fI(\w+)=", entry.partition("\n")[0]):
                yield chapter.partition('"')[0], name, since


@cache
def first_mentions(root: Path) -> dict[str, int]:
    with gzip.open(root / "usr/share/doc/systemd/NEWS.gz", "rt") as file:
        releases = re.findall(r"(?ms)^CHANGES WITH (\d+)(.*?)(?=^CHANGES WITH|\Z)", file.read())
    return {name: int(version) for version, news in releases for name in re.findall(r"(\w+)=", news)}


def added_in(root: Path, key: str, documented: int) -> int:
    """The manual dates an entry by when it took its present form, which may be long after the directive came."""
    if key.startswith("Condition") and documented == CONDITIONS_REWRITTEN:
        documented = first_mentions(root).get(key, 0)
    return min(documented, first_mentions(root).get(key, documented))


def offer(analyze: str, names: Sequence[tuple[str, str]], values: Sequence[str]) -> list[str]:
    """What systemd says of each directive, given one line for each value from line 2 on."""
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for index, (section, key) in enumerate(names):
            path = Path(folder, f"u{index}.{'service' if section == 'Unit' else section.lower()}")
            path.write_text(f"[{section}]\n" + "".join(f"{key}={value}\n" for value in values))
            paths.append(str(path))
        report = output(analyze, "verify", "--man=no", "--generators=no", *paths)
    answers: list[list[str]] = [[] for _ in names]
    for match in re.finditer(r"\bu(\d+)\.[a-z]+(:.*)", report):
        answers[int(match[1])].append(match[2])
    return ["\n".join(lines) for lines in answers]


def describe(key: str, answers: dict[str, str]) -> Entry:
    """A directive's row, from what systemd answered to each sample value."""
    accepted = " ".join(value for value in SAMPLES if ":2: " not in answers[value])
    kind = TYPE_BY_ACCEPTED.get(accepted, "text")
    kind = next((named_type for name, named_type in TYPE_BY_NAME.items() if re.fullmatch(name, key)), kind)
    entry: Entry = {"type": kind}
    if re.fullmatch(LISTS, key):
        entry["list"] = "resets"
    elif key.endswith("MountsFor") or (kind == "units" and key not in ("Unit", "Service", "Slice")):
        entry["list"] = "grows"
    if re.search(r"specifier|Invalid slot", answers["/a%F"]) and kind not in ("choice", "boolean"):
        entry["specifiers"] = True
    if "fatal error" in answers["/a%F"]:
        entry["fatal"] = True
    if ":2: " in answers[""] and kind != "text":
        entry["needs_value"] = True
    return entry


def group_members(known: dict[str, list[str]]) -> dict[str, list[str]]:
    """The directives of each group. Those that several types of unit share come last in the dump of [Service]."""
    service = known["Service"]
    starts = [service.index(first) for first in SHARED.values()]
    ends = [*starts[1:], len(service)]
    shared = {name: service[start:end] for name, start, end in zip(SHARED, starts, ends, strict=True)}
    common = set(service[starts[0] :])
    members = {name: [key for key in known[name] if key not in common] for name in OWN} | shared
    members["Service"] += ["StartLimitInterval", "StartLimitBurst"]
    return members


def section_of(group: str) -> str:
    """A section that takes the group's directives."""
    return "Service" if group in SHARED else group


def describe_groups(analyze: str, members: dict[str, list[str]]) -> Groups:
    names = [(group, key) for group, keys in members.items() for key in dict.fromkeys(keys)]
    asked = [(section_of(group), key) for group, key in names]
    answers = {value: offer(analyze, asked, [value]) for value in (*SAMPLES, "")}
    groups: Groups = {group: {} for group in members}
    for index, (group, key) in enumerate(names):
        groups[group][key] = describe(key, {value: answers[value][index] for value in answers})
    return groups


def add_versions(groups: Groups, root: Path, manuals: dict[str, str], older: list[str]) -> None:
    """The version that added each directive, unless an older systemd has it already."""
    older_dumps = {version_of(program): dump(program) for program in older}
    for group, entries in groups.items():
        documented = {key: since for _, key, since in manual_entries(manuals[group])}
        for key, entry in entries.items():
            since = added_in(root, key, documented.get(key, 0))
            refuted = any(version < since and key in keys[section_of(group)] for version, keys in older_dumps.items())
            if since > OLDEST_NOTED and not refuted:
                entry["since"] = since


def add_words(groups: Groups, analyze: str, manuals: dict[str, str]) -> None:
    """The words that each choice takes, found by offering it every word that the manuals quote."""
    words = sorted(set(re.findall(r'(?:\\fB|")([a-z][a-z0-9+-]*)', "".join(manuals.values()))))
    choices = [
        (group, key)
        for group, entries in groups.items()
        for key, entry in entries.items()
        if entry["type"] in ("choice", "boolean") and "fatal" not in entry
    ]
    answers = offer(analyze, [(section_of(group), key) for group, key in choices], words)
    for (group, key), answer in zip(choices, answers, strict=True):
        entry = groups[group][key]
        refused_lines = {int(line) for line in re.findall(r"^:(\d+): (?!Unit uses)", answer, re.M)}
        taken = [word for line, word in enumerate(words, 2) if line not in refused_lines]
        if entry["type"] == "boolean":
            taken = [word for word in taken if not re.fullmatch("y|yes|t|true|on|n|no|f|false|off", word)]
        if taken:
            entry["words"] = taken


def unit_groups(root: Path, systemd: str, analyze: str, older: list[str]) -> dict[str, object]:
    known = dump(systemd)
    groups = describe_groups(analyze, group_members(known))
    manuals = {group: manual(root, "resource-control" if group == "cgroup" else group.lower()) for group in groups}
    add_versions(groups, root, manuals, older)
    add_words(groups, analyze, manuals)
    no_answers = dict.fromkeys((*SAMPLES, ""), "")
    groups["Install"] = {key: describe(key, no_answers) for key in known["Install"]}
    for group, retired in RETIRED.items():
        for key, facts in retired.items():
            groups[group].setdefault(key, {"type": "text"}).update(facts)
    sections = {
        name: [name, *(group for group, first in SHARED.items() if first in known[name])] for name in (*OWN, "Install")
    }
    return {"sections": sections, "directives": groups}


def keys_in(program: Path) -> set[tuple[str, str]]:
    """The `Section.Key` strings of a program's parser table."""
    pairs = re.findall(rb"\0([A-Z][\w-]+)\.([A-Z]\w+)(?=\0)", program.read_bytes())
    return {(section.decode(), key.decode()) for section, key in pairs}


def network_sections(root: Path, page: str, program: str, older: list[str]) -> dict[str, dict[str, int]]:
    """Each section's keys, with the version that added each or 0, from the manual and the program's table."""
    older_programs = {Path(systemd).with_name(Path(program).name): version_of(systemd) for systemd in older}
    seen_in = {pair: version for path, version in older_programs.items() if path.exists() for pair in keys_in(path)}
    table = keys_in(root / program) | set(seen_in)
    text = manual(root, page)
    documented = {(title.split()[0], key): since for title, key, since in manual_entries(text)}
    titles = set(re.findall(r'\.SH "\[(.+)\]', text))
    sections = {section for section, _ in table if section.upper() in titles}
    if page == "network":
        sections |= {"PIE", "DHCP", "IPv6PrefixDelegation", "DHCPv6PrefixDelegation"}
        sections.add("TrafficControlQueueingDiscipline")
    versions: dict[str, dict[str, int]] = {section: {} for section in sorted(sections)}
    for section in versions:
        for key in section_keys(section, table, documented):
            since = added_in(root, key, documented.get((heading(section), key), 0))
            refuted = seen_in.get((section, key), since) < since
            versions[section][key] = since if since > OLDEST_NOTED and not refuted else 0
    return versions


def heading(section: str) -> str:
    """How the manual's chapter on a section begins."""
    return f"[{section.upper()}]"


def section_keys(section: str, table: set[tuple[str, str]], documented: dict[tuple[str, str], int]) -> list[str]:
    # The linker stores a string that ends another one only once.
    keys = {key for owner, key in table if owner.endswith(section) and (heading(owner), key) not in documented}
    return sorted(keys | {key for title, key in documented if title == heading(section)})


def layout(value: object, depth: int = 0) -> str:
    """JSON with one line for each directive of a unit, and for each section of networkd."""
    if not isinstance(value, dict) or depth == 3:
        return json.dumps(value)
    pad = " " * (depth + 1)
    rows = (f"{pad}{json.dumps(key)}: {layout(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(rows) + f"\n{pad[1:]}}}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--systemd", required=True)
    parser.add_argument("--analyze", required=True)
    parser.add_argument("--older", nargs="*", default=[])
    given = parser.parse_args()
    version = output(given.systemd, "--version").splitlines()[0]
    specifiers = set(re.findall(r'^"%(\w)"', manual(given.root, "unit"), re.M)) | set("crR")
    networkd = "usr/lib/systemd/systemd-networkd"
    table = {
        "source": f"{version}: its directive dump, its answers to sample values and its manual; "
        "written by benchmarks/systemd_table.py",
        "specifiers": "".join(sorted(specifiers)),
        **unit_groups(given.root, given.systemd, given.analyze, given.older),
        "targets": sorted(path.name for path in (given.root / "usr/lib/systemd/system").glob("*.target")),
        "networkd": {
            "network": network_sections(given.root, "network", networkd, given.older),
            "netdev": network_sections(given.root, "netdev", networkd, given.older),
            "link": network_sections(given.root, "link", "usr/bin/udevadm", given.older),
        },
    }
    sys.stdout.write(layout(table) + "\n")


if __name__ == "__main__":
    main()
