"""Which files are ours, by name and content, without parsing. Every run pays for this, so it imports little."""

from __future__ import annotations

import re
from enum import Enum
from pathlib import Path

from cfgcheck.documents import detect as sniff
from cfgcheck.documents.conflicts import has_markers, without_markers
from cfgcheck.documents.model import DocumentKind
from cfgcheck.text.source import BOM, Source
from cfgcheck.wrappers.unread import UNREAD_ENDINGS, unread_format


class FileType(Enum):
    """The values are those of `--type`."""

    TERRAFORM = "terraform"
    CLOUDFORMATION = "cloudformation"
    KUBERNETES = "kubernetes"
    ARM = "arm"
    USER_DATA = "user-data"
    CLOUD_CONFIG = "cloud-config"
    CLOUD_CFG = "cloud-cfg"
    NETWORK_CONFIG = "network-config"
    BUTANE = "butane"
    IGNITION = "ignition"
    SCRIPT = "script"
    UNIT = "systemd-unit"


TERRAFORM_SUFFIXES = (".tf", ".tofu", ".tfvars", ".tf.json", ".tofu.json", ".tfvars.json")
_UNIT_SUFFIXES = frozenset("service socket timer mount automount swap path target slice network netdev link".split())
_STRUCTURED_SUFFIXES = frozenset(["yaml", "yml", "json", "cfn", ""])
_FOREIGN_SUFFIXES = frozenset(
    """7z a adoc avi bat bin bmp bz2 c cc class cpp cs css csv dart db diff dll dylib eot exe gif go golden
    groovy h hcl hpp htm html ico ipynb jar java jpeg jpg js jsx kt less lock log lua map markdown md mdx mjs mo
    mov mp3 mp4 nix o orig otf patch pdf php pl png po proto ps1 psm1 py pyc pyi rb rs rst sass scala scss snap
    so sql svg swift tar tex tfplan tfstate tgz toml ts tsv tsx ttf vue war wasm wav webm webp whl woff woff2
    xls xlsx xml xz zip zst""".split()
)
# One of these is in every file that is recognised by content alone; looking for them is far cheaper than sniffing.
_SIGNS = (
    b"cloud", b"Cloud", b"CLOUD", b"AWS::", b"systemctl", b"[Service]", b"etcdctl", b"ubeadm", b"ignition",
    b"variant:", b"runcmd", b"bootcmd", b"write_files", b"autoinstall", b"ethernets", b"physical", b"wifis",
    b"units:", b"storage:", b"passwd:", b"cfn-", b"omData", b"erData", b"erdata", b"I2Nsb3VkLWNvbmZp", b"shellscript",
    b"\0c\0l\0o\0u\0d", b"\0W\0S\0:\0:", b"AWSTemplate", b"eploymentTemplate", b"kubevirt.io/",
)  # fmt: skip
_EMBEDDED = (
    r"#cloud-config|I2Nsb3VkLWNvbmZp|cloudInit(?:NoCloud|ConfigDrive)|[kK]ubeadmConfig|(?m:^ +user[dD]ata:)"
    r"|apiVersion: kubevirt\.io/v1\s++kind: VirtualMachine"
)
_PROVISIONING = (
    r"systemctl +(?:-\S+ +){0,3}(?:enable|start|restart|daemon-reload)|\[Service\]"
    r"|\betcdctl |kubeadm +(?:init|join)|cfn-(?:init|signal)"
)
_FORMAT_VERSION_FIRST = r"""\ufeff?(?:\s|---|#.*+)*+\{?\s*+["']?AWSTemplateFormatVersion["']? *:"""
_USER_DATA_NAME = r"(?:user|custom|vendor)[-_]?data|cloud[-_]?(?:init|config)"


def suffix_of(name: str) -> str:
    """The suffix that says what a file holds: `sh` for `boot.sh.tftpl`."""
    parts = name.lower().split(".")[1:]
    while parts and parts[-1] in sniff.TEMPLATE_SUFFIXES:
        parts.pop()
    return parts[-1] if parts else ""


def is_foreign(name: str) -> bool:
    """Source code, prose and media are passed over unopened."""
    return suffix_of(name) in _FOREIGN_SUFFIXES and not name.endswith(UNREAD_ENDINGS)


def unit_path(path: Path) -> Path:
    """The unit's own file, for that file or for one of its drop-ins."""
    return path.parent.with_suffix("") if path.suffix == ".conf" and path.parent.suffix == ".d" else path


def recognise(path: str, data: bytes) -> FileType | None:
    folder, _, name = path.lower().rpartition("/")
    if name.endswith(TERRAFORM_SUFFIXES):
        return FileType.TERRAFORM
    suffix = suffix_of(name)
    if name.endswith(UNREAD_ENDINGS) and suffix != "network":
        return None
    named = ("data" in name or "cloud" in name) and re.search(_USER_DATA_NAME, name) is not None
    unit_name = suffix in _UNIT_SUFFIXES or (
        suffix == "conf" and folder.endswith(".d") and suffix_of(folder[:-2]) in _UNIT_SUFFIXES
    )
    if not (
        named
        or unit_name
        or folder.endswith("data")
        or name.startswith("network-config")
        or any(sign in data for sign in _SIGNS)
    ):
        return None
    if data.startswith(b"\x1f\x8b"):
        return FileType.USER_DATA if named and not name.endswith(".tar.gz") else None
    raw = Source.decode(path, data).text
    if "\0" in raw[:4096] and not raw.startswith("#cloud-config"):
        return None
    if has_markers(raw):
        raw = without_markers(raw)
    if re.match(r"meta[-_]?data(?:\.|$)", name) and sniff.has_key(raw, "instance[-_]id|local[-_]hostname"):
        return None
    if suffix == "network" and "[Match]" not in raw and unread_format(name, raw):  # Podman's, not networkd's
        return None
    if unit_name and (sniff.is_unit(raw) or re.search(r"(?m)^(?:ExecStart|WantedBy)=", raw)):
        return FileType.UNIT
    if re.match(r"\ufeff?\s*#! */", raw) or (suffix in ("sh", "bash") and not sniff.meant_as_cloud_config(raw)):
        return _script(raw, named or re.search(r"user[-_]?data$", folder) is not None)
    return _document(path.lower(), raw, named) or _wrapper(raw, suffix)


def _script(raw: str, named: bool) -> FileType | None:
    if not re.match(r"\ufeff?\s*(?:#!.*\b(?:ba|da|a)?sh\b|(?!#!)\S)", raw):
        return None
    # A script that makes user-data, or that someone runs with arguments, is not itself user-data.
    if (
        named
        and "#!" in raw[:200]
        and not re.search(r"#cloud-config|\busage\b|getopts|\bqm |virt-install|cloud-localds", raw, re.IGNORECASE)
    ):
        return FileType.USER_DATA
    return FileType.SCRIPT if named or re.search(_PROVISIONING, raw) or writes_cloud_config(raw) else None


def writes_cloud_config(script: str) -> bool:
    return "#cloud-config" in script and re.search(r"<<.{1,300}+\n\t*+#cloud-config\r?\n", script) is not None


def _document(path: str, raw: str, named: bool) -> FileType | None:
    name = path.rpartition("/")[2]
    kind = sniff.by_keys(raw, delivered=named and ("cloud" in name or "." not in name))
    headed = sniff.meant_as_cloud_config(raw)
    if (headed or kind) and ("cloud.cfg" in path or sniff.has_key(raw, "datasource_list|cloud_init_modules")):
        return FileType.CLOUD_CFG
    if kind is DocumentKind.NETWORK_CONFIG and sniff.has_key(raw, "instance[-_]id|local[-_]hostname"):
        return None  # meta-data
    if kind is DocumentKind.IGNITION and not (named or name.endswith(".ign") or _may_be_ignition(raw)):
        return None
    if named and raw.startswith(("I2Nsb3VkLWNvbmZp", "H4sI")):  # base64 of a cloud-config, and of gzip
        return FileType.USER_DATA
    if (kind is DocumentKind.NETWORK_CONFIG and (not headed or "network" in name)) or name == "network-config":
        return FileType.NETWORK_CONFIG
    # Other programs have a network-config.yaml too, and one of ours may be too broken for its keys to show.
    if name.startswith("network-config.y") and not kind and re.search(r"(?m)^ {0,4}version: *[12]\s*$", raw):
        return FileType.NETWORK_CONFIG
    if re.match(sniff.JINJA_HEADER, raw) or re.match(r"\s*#cloud-boothook", raw):
        return FileType.USER_DATA
    if re.search(r"(?im)^content-type: *text/(?:cloud-|x-shellscript)", raw) and re.match(
        r"(?i)\s*(?:--|content-|mime-|from)", raw
    ):
        return FileType.USER_DATA
    if named and (headed or kind or (name in ("user-data", "user_data", "userdata") and _might_be_user_data(raw))):
        return FileType.USER_DATA
    if kind is DocumentKind.IGNITION:
        return FileType.IGNITION
    if headed or (kind and sniff.opens_as_yaml(raw) and not sniff.has_key(raw, "apiVersion|Resources|hosts|jobs|k3os")):
        return (
            FileType.BUTANE
            if kind in (DocumentKind.BUTANE, DocumentKind.CONTAINER_LINUX) and not headed
            else FileType.CLOUD_CONFIG
        )
    return None


def _may_be_ignition(raw: str) -> bool:
    """Other JSON has an `ignition` key too, but not at its top and with a version."""
    import json

    try:
        section = json.loads(raw.removeprefix(BOM)).get("ignition")
    except (ValueError, RecursionError):
        return re.search(r'"ignition"\s*:\s*\{[^{}]{0,200}?"(?:version|config)"', raw) is not None
    return isinstance(section, dict) and "version" in section


def _might_be_user_data(raw: str) -> bool:
    return any(
        line.strip() and not line.startswith("#") for line in raw[:4096].splitlines()
    ) and not sniff.is_for_another_system(raw)


def _wrapper(raw: str, suffix: str) -> FileType | None:
    if "AWS::" in raw and re.search(r"""(?m)^\ufeff?["']?Resources["']?:|"Resources"\s*:\s*\{""", raw):
        return FileType.CLOUDFORMATION
    if suffix in _STRUCTURED_SUFFIXES and re.match(_FORMAT_VERSION_FIRST, raw):
        return FileType.CLOUDFORMATION
    if suffix == "json" and "deploymenttemplate.json" in raw[:1000].lower():
        may_be_cut_off = raw.count("{") > raw.count("}")
        return FileType.ARM if may_be_cut_off or re.search(r'(?i)"(?:custom|user)Data"\s*:', raw) else None
    return FileType.KUBERNETES if suffix in _STRUCTURED_SUFFIXES and re.search(_EMBEDDED, raw) else None
