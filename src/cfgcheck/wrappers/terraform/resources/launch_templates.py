"""Services that launch a template: they choose its image, and take it only if its user-data is MIME."""

from __future__ import annotations

from collections.abc import Sequence

from cfgcheck.core.finding import Finding
from cfgcheck.core.reader_rules import ReaderRule
from cfgcheck.schemas import tables
from cfgcheck.text.mapped import HOLE
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.model import ImageName, Instance
from cfgcheck.wrappers.terraform.eval.objects import Resource
from cfgcheck.wrappers.terraform.eval.walker import Walker
from cfgcheck.wrappers.terraform.resources.topology import Topology, references


def images_from_consumers(walker: Walker, topology: Topology) -> dict[str, list[ImageName]]:
    """By a launch template's address: what each node group that uses it boots, unless the template names an image."""
    images: dict[str, list[ImageName]] = {}
    rows = {type_: row for type_, row in tables.providers().needs_mime.items() if "image_names" in row}
    for consumer in walker.primary_resources(rows):
        row, block = rows[consumer.type], consumer.body.value
        chosen = v.first(block, row["image_type"])
        at = chosen.text if chosen else consumer.header
        names = (at.becomes(name) for start, name in row["image_names"].items() if at.raw.startswith(start))
        image = ImageName(next(names, at.unknown()))
        for template in _templates(consumer, topology):
            images.setdefault(template, []).append(image)
    return images


def _templates(consumer: Resource, topology: Topology) -> list[str]:
    paths = tables.providers().needs_mime[consumer.type]["template"]
    return sorted({topology.resolved(name) for path in paths for name in references(consumer.body.value, path)})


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
        for template in (instance for name in _templates(consumer, topology) for instance in by_name.get(name, ())):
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
