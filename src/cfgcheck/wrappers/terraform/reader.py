"""Terraform and OpenTofu modules, evaluated without running either and without reading state."""

from __future__ import annotations

from pathlib import Path

from cfgcheck.core.reading import Reading
from cfgcheck.wrappers.model import Deployment, Ingress, Instance
from cfgcheck.wrappers.terraform.eval.walker import Survey
from cfgcheck.wrappers.terraform.project import Project
from cfgcheck.wrappers.terraform.resources.firewalls import Topology, read_ingress
from cfgcheck.wrappers.terraform.resources.instances import read_machines
from cfgcheck.wrappers.terraform.resources.launch_templates import check_mime_consumers
from cfgcheck.wrappers.terraform.resources.unattached import read_strays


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
