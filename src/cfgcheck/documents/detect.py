"""What a text is meant to be, judged by its first lines and its keys. Cheap enough to ask of every file."""

from __future__ import annotations

import re

from cfgcheck.documents.kind import DocumentKind

HEADERS = (
    ("#cloud-config-archive", DocumentKind.ARCHIVE),
    ("#cloud-config-jsonp", DocumentKind.OPAQUE),
    ("#cloud-config", DocumentKind.CLOUD_CONFIG),
    ("#cloud-boothook", DocumentKind.BOOTHOOK),
    ("#include", DocumentKind.OPAQUE),
    ("#part-handler", DocumentKind.OPAQUE),
    ("#!", DocumentKind.SCRIPT),
)
TEMPLATE_SUFFIXES = frozenset("tpl tftpl pkrtpl tmpl template j2 jinja jinja2 erb in example sample dist".split())
JINJA_HEADER = r"(?i)\s*## template: jinja[^\n]*\n?"
_USER_DATA_NAME = r"(?:user|custom|vendor)[-_]?data|cloud[-_]?(?:init|config)"
_MEANT_AS_HEADER = (
    r"(?im)^\ufeff?[ \t]*(?:#[#! ]*cloud[-_ ]?(?:config|init|conf|cfg)s?[ \t:\"']*(?:#.*|\r)?$"
    r"|#cloud-config\b|cloud-config\r?$)"
)
_TELLING_KEYS = "runcmd|bootcmd|write[-_]files|coreos|ssh_pwauth|package_upd?(?:ate|grade)|chpasswd|autoinstall"
_WEAKER_KEYS = (
    "packages|users|hostname|ssh[-_]authorized[-_]keys|timezone|apt|mounts|fqdn|password|manage_etc_hosts|ntp"
)
_UNIT_SECTION = (
    r"(?m)^\ufeff?[ \t]*\[(?:Unit|Service|Socket|Timer|Mount|Automount|Swap|Path|Install|Match|Network|NetDev)\]"
)
_QUADLET_SECTION = r"(?mi)^\ufeff?[ \t]*\[(?:Container|Volume|Pod|Kube|Image|Build|Artifact|Quadlet)\]"
_ONLY_FOR_PODMAN = (
    r"(?m)^[ \t]*+(?:\[(?:Unit|Service|Install|Quadlet)\]|(?:NetworkName|NetworkDeleteOnStop|InterfaceName|Subnet"
    r"|Driver|Internal|DisableDNS|IPRange|IPAMDriver|IPv6|Label|Options|PodmanArgs|GlobalArgs|ServiceName) *=)"
)

# How the first line of content begins. A script may write any of these further down.
_OTHER_SYSTEMS = (
    r"<[?!\w]|rem cmd",  # EC2Launch's <powershell>, and other XML
    r"""\[++[\w."'-]++\]|[\w"-]++(?:\.[\w."-]++ *=| += )""",  # TOML and INI
    r"""\{\s*+["'}]|\[\s*+(?:\{|"[^"\n]*+"\s*+[,\]])""",  # JSON
    r"""(?:---\s*+)?(?:version: *["']?(?:1\.[01]|v1alpha1)|apiversion:)""",  # EC2Launch v2, Talos, nodeadm
)

_SHELL_LINE = (
    r"(?m)^[ \t]*+(?:(?:apk|zypper|systemctl|curl|wget|docker|useradd|export) [A-Za-z-]|set -[a-z]|\w++=.?\$\("
    r"|(?:cat|cd|chmod|chown|mkdir|tee|touch) [-/>$<\d+]|echo .*[>|]|(?:if )?\[ .* \])"
)


def is_template_name(path: str) -> bool:
    return path.lower().replace(".pkrtpl.hcl", ".pkrtpl").rpartition(".")[2] in TEMPLATE_SUFFIXES


def is_named_as_user_data(name: str) -> bool:
    return ("data" in name or "cloud" in name) and re.search(_USER_DATA_NAME, name) is not None


def has_key(raw: str, names: str) -> bool:
    """Whether one of `a|b|c` looks like a top-level key."""
    return _has_line(raw, rf"""["']?(?:{names})["']?:(?!\S)""")


def _has_line(raw: str, start: str) -> bool:
    """A line break to skip to makes this several times as fast as `^`."""
    return re.search(f"\n(?:{start})", "\n" + raw.removeprefix("\ufeff")) is not None


def by_header(raw: str) -> DocumentKind | None:
    """As cloud-init decides: by prefix, after white space and whatever the case."""
    start = raw[:4096].lstrip().lower()
    return next((kind for prefix, kind in HEADERS if start.startswith(prefix)), None)


def is_mime(raw: str) -> bool:
    return "mime-version:" in raw[:4096].lower() and re.match(r"[!-9;-~]+:[ \t]", raw) is not None


def meant_as_cloud_config(raw: str) -> bool:
    """A header, right or nearly so, stands before any content."""
    preamble = re.match(
        r"\ufeff?(?:[ \t]*(?:(?:#|---|%YAML|cloud-config|\{[{%#]|%\{|<%).*|\r)?(?:\n|\Z)){0,60}", raw[:8192]
    )
    if not preamble or not re.search(_MEANT_AS_HEADER, preamble[0]):
        return False
    exact = re.search(r"(?im)^\ufeff?[ \t]*#!?cloud-config\b", preamble[0]) and not re.match(r"#! */", raw)
    return bool(exact) or has_key(raw, f"{_TELLING_KEYS}|{_WEAKER_KEYS}")


def by_keys(raw: str, *, delivered: bool) -> DocumentKind | None:
    """For text without a header. Weak signs count only where it is known to be user-data."""
    if raw.lstrip("\ufeff \t\r\n").startswith("{") and re.search(r'"ignition"\s*:\s*\{', raw):
        return None if "AWS::" in raw or '"apiVersion"' in raw or '"$schema"' in raw else DocumentKind.IGNITION
    if _has_line(raw, r"variant: *[\"']?(?:fcos|flatcar|openshift|r4e|fiot|rhcos)\b"):
        return DocumentKind.BUTANE
    if _has_line(raw, r"(?:systemd|passwd|storage|networkd):\s*\n +(?:units|users|files|filesystems|disks):"):
        return DocumentKind.CONTAINER_LINUX
    if _has_line(raw, r" *+(?:(?:ethernets|wifis|bonds|bridges|vlans):|- +type: *[\"']?physical)") and (
        re.search(r"(?m)^(?:\ufeff?|network:\s*\n(?: .*\n){0,60}? +)version: *[12]\b", raw)
        and not has_key(raw, f"{_TELLING_KEYS}|{_WEAKER_KEYS}")
    ):
        return DocumentKind.NETWORK_CONFIG
    if has_key(raw, f"{_TELLING_KEYS}|{_WEAKER_KEYS}" if delivered else "runcmd|bootcmd|write_files|autoinstall"):
        return DocumentKind.CLOUD_CONFIG
    return None


def opens_as_yaml(raw: str) -> bool:
    """The first line of content is a key. A file in another language may hold YAML too, in a here-document."""
    lines = (line.strip("\ufeff \t") for line in raw[:16384].splitlines())
    first = next((line for line in lines if line and not line.startswith(("#", "---", "%", "{", "<%", "$"))), "")
    return re.match(r"""["']?[\w.-]++["']? *:""", first) is not None


def has_shell_line(raw: str) -> bool:
    return re.search(_SHELL_LINE, raw) is not None and not re.search(r"(?im)^[ \t]*content-type:", raw[:4096])


def is_unit(raw: str) -> bool:
    return re.search(_UNIT_SECTION, raw) is not None


def has_quadlet_section(raw: str) -> bool:
    return re.search(_QUADLET_SECTION, raw) is not None


def is_podman_network(raw: str) -> bool:
    """networkd's files end in .network too, and have that section. Only Podman's may leave it empty."""
    sections = set(re.findall(r"(?m)^\ufeff?[ \t]*+\[(?!X-)(\w++)\]", raw))
    if not sections <= {"Network", "Unit", "Service", "Install", "Quadlet"}:
        return False
    return re.search(_ONLY_FOR_PODMAN, raw) is not None or not re.search(r"(?m)^[ \t]*+\w", raw)


def is_for_windows(raw: str) -> bool:
    """A cloud-config for cloudbase-init, whose keys, paths and shell are not cloud-init's."""
    sign = r"""(?mi)^[ -]*+(?:path: *+["']?[a-z]:[\\/]|["']?(?:powershell\.exe|cmd\.exe|cmd /c) )"""
    return (":\\" in raw or ".exe" in raw or "C:/" in raw) and re.search(sign, raw) is not None


def is_for_another_system(raw: str) -> bool:
    """User-data for Windows, Bottlerocket, Talos, EKS's nodeadm, network appliances and the like."""
    start = raw[:4096].lstrip("\ufeff \t\r\n").lower()
    content = re.sub(r"(?m)^[ \t]*+#.*", "", start).lstrip()
    return start.startswith("#ps1") or re.match("|".join(_OTHER_SYSTEMS), content) is not None
