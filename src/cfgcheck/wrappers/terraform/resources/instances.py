"""Instances from the resources that take user-data or run provisioners."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from cfgcheck.documents.model import DocumentKind
from cfgcheck.schemas import tables
from cfgcheck.text.mapped import FileText, Text, join
from cfgcheck.wrappers.hcl import values as v
from cfgcheck.wrappers.hcl.values import Value
from cfgcheck.wrappers.model import Ingress, Instance, Role, RunScript, steps_to_check
from cfgcheck.wrappers.terraform.eval.objects import Resource
from cfgcheck.wrappers.terraform.eval.walker import Sighting, Survey
from cfgcheck.wrappers.terraform.resources.addresses import Addresses
from cfgcheck.wrappers.terraform.resources.firewalls import Topology, handles
from cfgcheck.wrappers.terraform.resources.providers import MachineRow, section
from cfgcheck.wrappers.terraform.resources.provisioners import read_steps, remote_provisioners
from cfgcheck.wrappers.terraform.resources.user_data import fetched_scripts, read_payloads

_VARIANTS_AS_THEY_COME = 16
"""After these, a variant is checked only if it has a line that no earlier one had."""


def _content(instance: Instance) -> tuple[str, ...]:
    scripts = (step.text for step in instance.provisioning if isinstance(step, RunScript))
    return tuple(text.raw for text in (*(payload.text for payload in instance.payloads), *scripts))


def _lines(content: tuple[str, ...]) -> set[str]:
    return {line for text in content for line in text.split("\n")}


def distinct(survey: Survey, outcomes: Iterable[Sighting[Instance]]) -> Iterator[Instance]:
    """The instances that the values at hand give, and those of other worlds whose user-data differs."""
    seen: set[tuple[str, ...]] = set()
    lines: set[str] = set()
    variants = 0
    for outcome in outcomes:
        for instance in outcome.found:
            content = _content(instance)
            if not outcome.is_primary:
                if content in seen or (variants >= _VARIANTS_AS_THEY_COME and _lines(content) <= lines):
                    continue
                variants += 1
            if not seen or survey.affords(instance.at, steps_to_check("".join(content))):
                yield instance if outcome.is_primary else replace(instance, primary=False)
            seen.add(content)
            lines |= _lines(content)
        for note in outcome.notes if outcome.found else ():
            if isinstance(note, FileText):
                survey.reading.checked(note, "template")


def read_machines(survey: Survey, topology: Topology, ingress: Sequence[Ingress]) -> Iterator[Instance]:
    ranked = [rule for rule in ingress if rule.network]
    groups = {rule.group for rule in ingress}
    groups.update(each.address for each in survey.at_hand(tables.providers().filters.__contains__))
    names, addresses = _image_names(survey), Addresses(survey)

    def covering(resource: Resource, tags: frozenset[str]) -> frozenset[str]:
        around = topology.around(resource)
        by_target = (
            rule.group for rule in ranked if rule.network in around and (not rule.targets or rule.targets & tags)
        )
        return frozenset((*groups.intersection(name.removeprefix("name:") for name in around), *by_target))

    def look(later: str | None, resource: Resource) -> list[Instance]:
        found = (_as_delivered(survey, resource, each) for each in _instances(resource, later, names, addresses))
        return [replace(each, groups=covering(resource, each.tags)) for each in found]

    for place in survey.places:
        resources = place.config.resources
        machines = {address for address in resources if address.rpartition(".")[0] in section("machines")}
        others = [each for each in resources if each not in machines and remote_provisioners(resources[each].block)]
        read, wanted = partial(look, others[0] if others else None), machines.union(others)
        for address in resources:
            if address in wanted:
                yield from distinct(survey, survey.each_instance(place, address, read))


def _as_delivered(survey: Survey, resource: Resource, instance: Instance) -> Instance:
    """A snippet's script is user-data only where a machine takes it as that."""
    takers = section("machines")[resource.type].get("script_if_named_by") if instance.provider else None
    if not takers or not any(payload.text.raw.lstrip().startswith("#!") for payload in instance.payloads):
        return instance
    for taker in survey.at_hand(takers.__contains__):
        if any(resource.address in handles(taker.body.value, path) for path in takers[taker.type]):
            return instance
    scripts = tuple(payload._replace(role=Role.FILE, kind=DocumentKind.SCRIPT) for payload in instance.payloads)
    return replace(instance, payloads=scripts)


def _image_names(survey: Survey) -> dict[str, list[Text]]:
    """What each data source that looks an image up asks for, by its address."""
    paths = section("images")
    return {
        each.address: [found.text for path in paths[f"data.{each.type}"] for found in v.select(each.body.value, path)]
        for each in survey.at_hand(paths.__contains__)
    }


def _instances(
    resource: Resource, later: str | None, image_names: Mapping[str, list[Text]], addresses: Addresses
) -> Iterator[Instance]:
    """`later` is a resource beside this one whose provisioners may go on setting the machine up."""
    row, steps = section("machines").get(resource.type), tuple(read_steps(resource))
    if row is None:
        # Provisioners of a null_resource run on a machine that was set up somewhere else.
        earlier = RunScript(resource.header.unknown("${whatever set the machine up}"))
        if steps:
            yield Instance(resource.address, resource.header, provisioning=(earlier, *steps))
        return
    if later:
        steps += (RunScript(resource.header.unknown(f"${{whatever {later} runs here}}")),)
    provider = section("providers")[row["provider"]]
    for owner in v.select(resource.body.value, row.get("each", "")):
        payloads = tuple(read_payloads(resource.body.scope.world, owner, row))
        if (
            not payloads
            and all(attribute.get("shared") for attribute in row["user_data"].values())
            and "image" not in row
        ):
            continue
        images = [
            text
            for path in row.get("image", ())
            if (found := v.first(owner, path)) and found.kind in (v.Kind.STRING, *v.OPAQUE)
            for text in (found.text, *image_names.get(str(found.symbol and found.symbol.owner), ()))
        ]
        tokens = v.first(owner, f"{row['imds']}/http_tokens") if "imds" in row else None
        versions = addresses.public_versions(resource, owner, row)
        yield Instance(
            resource.address,
            resource.header,
            payloads,
            provisioning=(*fetched_scripts(resource.body.scope.world, owner, row), *steps),
            provider=row["provider"],
            limit=provider.get("limit"),
            limit_encoded=provider.get("limit_encoded", False),
            image=join(" ", images) if images else None,
            imdsv1=_allows_imdsv1(owner, row),
            tokens_optional=tokens.text if tokens and tokens.text.raw == "optional" else None,
            tags=frozenset(str(tag.text) for path in row.get("tags", ()) for tag in v.select(owner, path)),
            public=bool(versions),
            ip_versions=versions,
        )


def _allows_imdsv1(owner: Value, row: MachineRow) -> bool | None:
    if "imds" not in row:
        return None
    tokens, endpoint = (v.first(owner, f"{row['imds']}/{name}") for name in ("http_tokens", "http_endpoint"))
    if (tokens and tokens.text.raw == "required") or (endpoint and endpoint.text.raw == "disabled"):
        return False
    inherits = tokens is None and "template" in row and v.first(owner, row["template"]) is not None
    return None if inherits or any(found and found.is_vague for found in (tokens, endpoint)) else True
