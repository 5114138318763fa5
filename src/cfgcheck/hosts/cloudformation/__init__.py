"""CloudFormation templates, evaluated as far as user-data, cfn-init and security groups need."""

from cfgcheck.core.reading import Reading
from cfgcheck.hosts.cloudformation.instances import read_instances
from cfgcheck.hosts.cloudformation.security_groups import read_ingress
from cfgcheck.hosts.cloudformation.template import Template
from cfgcheck.hosts.model import Deployment
from cfgcheck.syntax.nodes import Mapping


def read_template(root: Mapping, reading: Reading) -> Deployment:
    reading.checked(root.written, "cloudformation")
    template = Template(root, reading)
    return Deployment(tuple(read_instances(template)), tuple(read_ingress(template)))
