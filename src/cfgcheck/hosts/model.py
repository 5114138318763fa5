"""What every wrapper is evaluated into. Nothing here says which wrapper it was."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import TYPE_CHECKING, NamedTuple

from cfgcheck.documents.model import DocumentKind
from cfgcheck.text.mapped import Text

if TYPE_CHECKING:
    from cfgcheck.hosts.bootstrap import Bootstrap


class Role(Enum):
    """Who reads a payload."""

    USER_DATA = "user-data"
    """Told apart by its content: cloud-config, script, MIME, Ignition, Butane, perhaps in base64 or gzip."""
    STARTUP_SCRIPT = "start-up script"
    """Run by a shell whatever it holds."""
    NETWORK_CONFIG = "network-config"
    BUTANE = "Butane"
    """Butane or a Container Linux Config, on its way to becoming Ignition JSON."""
    FILE = "file"
    """A file linted alone, which nothing says is user-data."""


class Payload(NamedTuple):
    text: Text
    """As the machine receives it: the base64 that the provider undoes is undone. Marked `.within` its attribute."""
    role: Role = Role.USER_DATA
    gzipped: bool = False
    """It travels compressed, and `text` is what it decompresses to."""
    kind: DocumentKind | None = None
    """Set where a file's name or `--type` decides what it is."""


class PutFile(NamedTuple):
    path: Text
    content: Text | None = None
    mode: Text | None = None
    """Octal digits."""
    owner: Text | None = None


class RunScript(NamedTuple):
    text: Text
    """Run by /bin/sh unless it begins with #!. A hole stands for a script that cannot be read."""


class RunProgram(NamedTuple):
    argv: tuple[Text, ...]


class InstallPackage(NamedTuple):
    name: Text
    manager: str


class RunService(NamedTuple):
    name: Text
    enable: bool
    start: bool


class AddUser(NamedTuple):
    name: Text


Step = PutFile | RunScript | RunProgram | InstallPackage | RunService | AddUser


@dataclass(frozen=True, slots=True, eq=False)
class Instance:
    """One machine, or one variant of it where a condition could go either way."""

    name: str
    at: Text
    payloads: tuple[Payload, ...] = ()
    setup: tuple[Step, ...] = ()
    """Done as root on the machine's own behalf, as by cfn-init or kubeadm's bootstrap."""
    provisioning: tuple[Step, ...] = ()
    """Done over SSH as the log-in user, who has a HOME."""
    provider: str = ""
    limit: int | None = None
    """The most bytes of user-data that the provider takes."""
    image: Text | None = None
    """Whatever names the image: it may tell the distribution."""
    groups: frozenset[str] = frozenset()
    """The `Ingress.group` of each firewall that is known to cover it."""
    imdsv1: bool | None = None
    """Whether EC2's metadata service answers without a token; None where unknown or not EC2."""
    primary: bool = True
    """False for a variant that the values at hand do not select."""
    evaluated: bool = True
    """False where the payload may still be a template that something else fills in."""
    bootstrap: Bootstrap | None = None
    tags: frozenset[str] = frozenset()
    """What `Ingress.targets` may name it by."""
    public: bool = True
    """False where it is known to have no public address."""
    limit_encoded: bool = False
    """`limit` counts the user-data after base64."""


class Certainty(IntEnum):
    OFF_BY_DEFAULT = 0
    BY_DEFAULT = 1
    LITERAL = 2


@dataclass(frozen=True, slots=True, eq=False)
class Ingress:
    """Inbound traffic from one address block to one range of ports. Egress and groups as sources are left out."""

    group: str
    """Names the firewall in messages, and joins the rule to instances."""
    at: Text
    """Where the rule names its source, which may be a reference."""
    source: Text
    """A CIDR block or address; a provider's word for everywhere becomes 0.0.0.0/0. It may be a hole."""
    protocol: str
    """tcp, udp, all, or another name."""
    ports: range
    certainty: Certainty = Certainty.LITERAL
    allow: bool = True
    priority: int | None = None
    """Within a group or a network, the lowest number that matches decides; at a tie, a denial."""
    network: str = ""
    """Where rules of different groups are ranked together, as Google's are: the network that they share."""
    targets: frozenset[str] = frozenset()
    """The only destinations that it applies to; empty for all."""
    ports_at: Text | None = None
    """Where its ports are written."""


class Deployment(NamedTuple):
    instances: tuple[Instance, ...] = ()
    ingress: tuple[Ingress, ...] = ()
