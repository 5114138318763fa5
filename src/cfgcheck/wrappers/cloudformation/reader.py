"""CloudFormation's entry point: from a template to its machines and firewall rules."""

from cfgcheck.core.reading import Reading
from cfgcheck.syntax.nodes import Mapping
from cfgcheck.wrappers.cloudformation.instances import read_instances
from cfgcheck.wrappers.cloudformation.security_groups import read_ingress
from cfgcheck.wrappers.cloudformation.template import Template
from cfgcheck.wrappers.model import Deployment


def read_template(root: Mapping, reading: Reading) -> Deployment:
    reading.checked(root.written, "cloudformation")
    template = Template(root, reading)
    return Deployment(tuple(read_instances(template)), tuple(read_ingress(template)))
