"""Terraform and OpenTofu modules, evaluated without running either and without reading state."""

from __future__ import annotations

from pathlib import Path

from cfgcheck.core.reading import Reading
from cfgcheck.hosts.model import Deployment, Ingress, Instance
from cfgcheck.hosts.terraform.firewalls import Topology, read_ingress
from cfgcheck.hosts.terraform.machines import read_machines
from cfgcheck.hosts.terraform.mime_consumers import check_mime_consumers
from cfgcheck.hosts.terraform.project import Project
from cfgcheck.hosts.terraform.strays import read_strays
from cfgcheck.hosts.terraform.survey import Survey


def read_module(directory: Path, reading: Reading) -> Deployment:
    """The machines and firewall rules of the module in `directory` and of the local modules that it calls."""
    survey = Survey(Project(directory, reading))
    ingress: list[Ingress] = []
    instances: list[Instance] = []
    with reading.tolerating():  # past the limit of work, what was read until then is still checked
        topology = Topology(survey)
        ingress += read_ingress(survey, topology)
        instances += read_machines(survey, topology, ingress)
        check_mime_consumers(survey, topology, instances)
        instances += read_strays(survey, tuple(instances))
    for at in filter(None, survey.root.world.directives.values()):
        reading.unchecked(at, "no variant decides this directive, so what it holds is not checked")
    return Deployment(tuple(instances), tuple(ingress))
