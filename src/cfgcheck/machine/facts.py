"""The facts about a machine, other than its units and commands. Every Text in them knows where it was written."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, IntEnum
from functools import cached_property
from typing import NamedTuple

from cfgcheck.machine.endpoint import is_loopback
from cfgcheck.syntax.nodes import Node
from cfgcheck.text.mapped import Text

SETUP = "setup"
"""The agent of what cfn-init or kubeadm's bootstrap does."""
GUEST_AGENT = "Google's guest agent"
"""The agent of a start-up script, which works beside cloud-init. Azure's is the same in all but its name."""
USER_SCRIPTS = "/var/lib/cloud/instance/scripts"
SCRIPT_FOLDERS = (
    *(f"/var/lib/cloud/scripts/{name}" for name in ("per-once", "per-boot", "per-instance")),
    USER_SCRIPTS,
)
"""Those whose programs cloud-init runs, in the order that it does."""


class Stage(IntEnum):
    """In boot order: Ignition, then the modules of cloud-init's default cloud.cfg, then what comes after cloud-init."""

    IGNITION = 0
    BOOTHOOK = 1
    BOOTCMD = 2
    WRITE_FILES = 3
    MOUNTS = 4
    USERS = 5
    PACKAGES = 6
    DEFERRED_FILES = 7
    SCRIPTS = 8
    """cloud-init's script folders, runcmd among them; then cfn-init and Google's start-up script."""
    PROVISIONERS = 9
    UNITS = 10
    LATER = 11
    """Scripts that are on the machine, and that nothing we can see runs."""


class Moment(NamedTuple):
    stage: Stage
    step: int
    agent: str = ""
    """What is at work, where that does not take its turn with cloud-init. `Machine.is_before` allows for it."""

    @property
    def within_cloud_init(self) -> bool:
        """It is over once cloud-init is."""
        return self.stage < Stage.PROVISIONERS and self.agent != GUEST_AGENT


class Writer(Enum):
    WRITE_FILES = "write_files"
    IGNITION = "Ignition"
    WRAPPER = "wrapper"
    """cfn-init, a provisioner, kubeadm's bootstrap."""
    COMMAND = "command"


class Mode(NamedTuple):
    bits: int | None
    """None where unknown."""
    at: Text
    """The mode as written, or the file's path where it is the default."""
    stated: bool = True
    decimal: bool = False
    """Written without a leading zero, so not read as octal, and not as a usual mode either, as 420 is for 0644."""

    def allows(self, bits: int) -> bool:
        return self.bits is not None and bool(self.bits & bits)

    def denies(self, bits: int) -> bool:
        return self.bits is not None and not self.bits & bits

    def __str__(self) -> str:
        return "unknown" if self.bits is None else f"{self.bits:04o}"


class Ownership(NamedTuple):
    user: str | None = None
    """A name or a number; None where unknown."""
    group: str | None = None


@dataclass(frozen=True, eq=False)
class File:
    path: Text
    content: Text | None
    """Decoded. None where it is unknown, as for a download."""
    mode: Mode
    """After every chmod."""
    when: Moment
    writer: Writer
    owner: Text | None = None
    """`user` or `user:group`, as it was created."""
    append: bool = False
    directory: bool = False
    conditional: bool = False
    removed: bool = False
    """A later command deletes or moves it."""
    edited: bool = False
    """A later command changes it in a way that we cannot follow, so `content` is only how it began."""
    url: Text | None = None
    node: Node | None = None
    """The entry that declares it."""
    ownership: Ownership = Ownership()  # noqa: RUF009
    """After every chown."""

    @cached_property
    def location(self) -> str:
        """The normalised path, with holes shown by name: the key of `Machine.file`."""
        return location_of(self.path)

    @property
    def name(self) -> str:
        return posixpath.basename(self.location)

    @property
    def run_by_cloud_init(self) -> bool:
        """It lies in one of the folders whose programs cloud-init starts."""
        return self.location.rpartition("/")[0] in SCRIPT_FOLDERS


class Append(NamedTuple):
    """An entry of write_files that adds to a file."""

    entry: File
    before: File | None
    """The file as the configuration had left it."""


def location_of(path: Text) -> str:
    return posixpath.normpath(str(path))


@dataclass(frozen=True, eq=False)
class User:
    name: Text
    when: Moment
    groups: tuple[Text, ...] = ()
    primary_group: Text | None = None
    password_hash: Text | None = None
    plain_password: Text | None = None
    locked: bool | None = None
    sudo: tuple[Text, ...] = ()
    shell: Text | None = None
    node: Node | None = None
    home: str | None = None
    """None where unknown."""
    makes_home: bool | None = None
    """None where it is unknown or depends on the distribution."""
    system: bool = False
    own_group: bool = True
    """It is made with a group of its name, where the distribution does that."""


def home_of(name: Text, stated: Text | None = None, base: Text | None = None) -> str | None:
    """The home that useradd gives a user; None where it is unknown."""
    if name.raw == "root":
        return "/root"
    if stated:
        return stated.known and location_of(stated)
    folder = base.known if base else "/home"
    return posixpath.normpath(f"{folder}/{name}") if folder and name.known else None


class Group(NamedTuple):
    name: Text
    when: Moment


class SshKey(NamedTuple):
    text: Text
    user: Text | None = None
    """None for the default user."""


class Package(NamedTuple):
    name: Text
    manager: str
    """The program that installs it; empty for cloud-init's `packages`."""
    when: Moment
    version: Text | None = None


class Mount(NamedTuple):
    device: Text
    where: Text
    when: Moment


@dataclass(frozen=True, eq=False)
class Container:
    image: Text
    at: Text
    name: Text | None
    environment: Mapping[str, Text]
    volumes: tuple[tuple[Text, Text], ...] = ()
    """Each a path on the machine and the path that it has inside."""
    published: tuple[Text, ...] = ()
    """Values of `-p`."""
    host_network: bool = False
    unit: str | None = None
    stays: bool = True
    """It is certain to be started, and goes on running."""
    service: str = ""
    """For one that Compose starts, its project and its service, as in `shop-web`."""
    read_only: tuple[Text, ...] = ()
    """Those paths on the machine in `volumes` that it is known not to write to."""


class Listener(NamedTuple):
    port: int
    address: str
    """As written, with holes shown by name; empty for every interface."""
    at: Text
    service: str
    """What answers: docker, etcd, etcd-peer, kubelet, kube-apiserver, or the name of a unit or an image."""
    owner: str
    """The unit or program, for messages."""
    tls: bool = False
    authenticated: bool | None = None
    """Whether a client must prove who it is; None where unknown."""
    protocol: str = "tcp"
    conditional: bool = False

    @property
    def loopback(self) -> bool:
        return is_loopback(self.address)

    @property
    def everywhere(self) -> bool:
        return self.address in ("", "0.0.0.0", "::")
