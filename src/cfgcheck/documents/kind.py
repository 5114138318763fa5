"""The kinds of document. Recognising a file needs these and no parser."""

from enum import Enum


class DocumentKind(Enum):
    """What a document was meant to be, even where its header is wrong. The values appear in reports."""

    CLOUD_CONFIG = "cloud-config"
    COREOS = "coreos-cloud-config"
    AUTOINSTALL = "autoinstall"
    NETWORK_CONFIG = "network-config"
    BUTANE = "butane"
    CONTAINER_LINUX = "container-linux-config"
    IGNITION = "ignition"
    SCRIPT = "script"
    BOOTHOOK = "boothook"
    UNIT = "systemd-unit"
    MIME = "mime"
    ARCHIVE = "cloud-config-archive"
    OPAQUE = "opaque"
    """Valid, and beyond us: an #include, a part handler, PowerShell, a hole."""
    UNKNOWN = "unknown"
    """User-data of no type that a machine would act on."""
    NODE_CONFIG = "nodeadm"
    BOTTLEROCKET = "bottlerocket"


FOR_EKS = (DocumentKind.NODE_CONFIG, DocumentKind.BOTTLEROCKET)
