"""Services that take a launch template only if its user-data is MIME."""

from __future__ import annotations

from collections.abc import Sequence

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.schemas import tables
from cfgcheck.text.mapped import HOLE
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.model import Instance
from cfgcheck.wrappers.terraform.eval.objects import Resource
from cfgcheck.wrappers.terraform.eval.walker import Walker
from cfgcheck.wrappers.terraform.resources.topology import Topology, references


def check_mime_consumers(walker: Walker, topology: Topology, instances: Sequence[Instance]) -> None:
    """EKS and Batch add their own part to a launch template's user-data, which they can do only if it is MIME."""
    by_name: dict[str, list[Instance]] = {}
    for instance in instances:
        if instance.primary:
            by_name.setdefault(instance.name, []).append(instance)
    rows = tables.providers().needs_mime
    for consumer in walker.primary_resources(rows):
        row, block = rows[consumer.type], consumer.body.value
        image_type = v.first(block, row["image_type"]) if "image_type" in row else None
        if image_type and not image_type.text.raw.startswith("AL2"):
            continue
        names = {topology.resolved(name) for path in row["template"] for name in references(block, path)}
        for template in (instance for name in sorted(names) for instance in by_name.get(name, ())):
            if not (row.get("unless_image") and template.image is not None):
                _check_mime(walker, template, consumer, row["service"])


def _check_mime(walker: Walker, template: Instance, consumer: Resource, service: str) -> None:
    for payload in template.payloads:
        first_line = payload.text.strip().partition("\n")[0]
        if first_line.raw.startswith(("#!", "#cloud-", "apiVersion:", "---")) and HOLE not in first_line.raw[:2]:
            message = (
                f"{service} can add its own boot script only to MIME user-data, so {consumer.address} fails to create"
            )
            hint = "wrap it in a multipart/mixed document, as cloudinit_config with gzip = false does"
            related = ((consumer.header, "uses this launch template"),)
            walker.reading.report(
                ReaderRule.EKS_USER_DATA_NOT_MIME, Finding(first_line, message, hint, related=related)
            )
