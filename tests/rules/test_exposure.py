"""Inbound rules of every cloud, what overrules them, and the chains that end on a machine."""

import pytest

WORLD = '"0.0.0.0/0"'


def block(header, *nested, **arguments):
    lines = [f'{key} = "{value}"' if str(value)[0] not in '["<' and not str(value).endswith((".id", ".name")) else f"{key} = {value}" for key, value in arguments.items()]  # fmt: skip
    return "\n".join([f"{header} {{", *lines, *nested, "}\n"])


def resource(address, *nested, **arguments):
    return block('resource "{}" "{}"'.format(*address.split(".")), *nested, **arguments)


def aws(port, source=WORLD, **changed):
    rule = {"protocol": "tcp", "from_port": port, "to_port": port, "cidr_blocks": f"[{source}]"}
    return resource("aws_security_group.fw", block("ingress", **rule | changed))


def google(port, source=WORLD, verb="allow", name="fw", **more):
    service = block(verb, protocol="tcp", ports=f'["{port}"]')
    return resource(f"google_compute_firewall.{name}", service, network="default", source_ranges=f"[{source}]", **more)


def azure_rule(port, source=WORLD, **changed):
    rule = {"direction": "Inbound", "access": "Allow", "protocol": "Tcp", "priority": 200}
    return rule | {"source_address_prefix": source, "destination_port_range": port} | changed


def azure(*rules, name="fw"):
    return resource(f"azurerm_network_security_group.{name}", *(block("security_rule", **rule) for rule in rules))


def openstack(**rule):
    group = "openstack_networking_secgroup_v2.fw"
    common = {"direction": "ingress", "security_group_id": f"{group}.id"}
    return resource(group, name="web") + resource("openstack_networking_secgroup_rule_v2.a", **common | rule)


def aws_instance(user_data, *nested, **more):
    groups = "[aws_security_group.fw.id]"
    return resource("aws_instance.web", *nested, **{"vpc_security_group_ids": groups, "user_data": user_data} | more)


def google_instance(user_data, public=True, **more):
    interface = block("network_interface", block("access_config") * public, network="default")
    return resource("google_compute_instance.web", interface, f"metadata = {{ user-data = {user_data} }}", **more)


def azure_instance(user_data):
    nic = "azurerm_network_interface.nic"
    return (
        resource("azurerm_linux_virtual_machine.web", f"custom_data = base64encode({user_data})", network_interface_ids=f"[{nic}.id]")
        + resource(nic, block("ip_configuration", subnet_id="azurerm_subnet.a.id", public_ip_address_id="azurerm_public_ip.a.id"))
        + resource("azurerm_network_interface_security_group_association.a", network_interface_id=f"{nic}.id", network_security_group_id="azurerm_network_security_group.fw.id")
    )  # fmt: skip


# Each cloud's firewall for a port and a source, and a machine behind it.
CLOUDS = {
    "aws": (aws, aws_instance),
    "aws rule": (
        lambda port, source: resource("aws_security_group.fw") + resource("aws_security_group_rule.a", type="ingress", security_group_id="aws_security_group.fw.id", protocol="6", from_port=port, to_port=port, cidr_blocks=f"[{source}]"),
        lambda data: resource("aws_launch_template.web", block("network_interfaces", security_groups="[aws_security_group.fw.id]"), f"user_data = base64encode({data})"),
    ),
    "aws vpc rule": (
        lambda port, source: resource("aws_vpc_security_group_ingress_rule.a", security_group_id="aws_security_group.fw.id", ip_protocol="tcp", from_port=port, to_port=port, cidr_ipv4=source),
        aws_instance,
    ),
    "google": (google, google_instance),
    "azure": (lambda port, source: azure(azure_rule(port, source)), azure_instance),
    "azure rule": (
        lambda port, source: resource("azurerm_network_security_group.fw", name="web") + resource("azurerm_network_security_rule.a", network_security_group_name="azurerm_network_security_group.fw.name", **azure_rule(port, source)),
        azure_instance,
    ),
    "openstack": (
        lambda port, source: openstack(protocol="tcp", port_range_min=port, port_range_max=port, remote_ip_prefix=source),
        lambda data: resource("openstack_compute_instance_v2.web", security_groups='["web"]', user_data=data),
    ),
    "digitalocean": (
        lambda port, source: resource("digitalocean_firewall.fw", block("inbound_rule", protocol="tcp", port_range=port, source_addresses=f"[{source}]"), tags='["web"]'),
        lambda data: resource("digitalocean_droplet.web", tags='["web"]', user_data=data),
    ),
    "hetzner": (
        lambda port, source: resource("hcloud_firewall.fw", block("rule", direction="in", protocol="tcp", port=port, source_ips=f"[{source}]")),
        lambda data: resource("hcloud_server.web", firewall_ids="[hcloud_firewall.fw.id]", user_data=data),
    ),
}  # fmt: skip
DOCKER = '"#!/bin/sh\\ndockerd -H tcp://0.0.0.0:2375 &\\n"'
PASSWORDS = '"#cloud-config\\nssh_pwauth: true\\npassword: ${var.password}\\n"'
each_cloud = pytest.mark.parametrize(("firewall", "machine"), CLOUDS.values(), ids=CLOUDS)


def found(lint, text, *flags, name="main.tf"):
    result = lint({name: text}, "--select", "exposure", *flags)
    return [f"{each['severity']} {each['rule']}" for each in result.findings if each["rule"] != "imdsv1-allowed"]


@each_cloud
@pytest.mark.parametrize(
    ("port", "source", "expected"),
    [
        (22, WORLD, ["error ssh-open-to-world"]),
        (3389, '"::/0"', ["error admin-port-open-to-world"]),
        (5432, '"128.0.0.0/1"', ["warning admin-port-open-to-world"]),
        (22, '"10.0.0.0/8"', []),
        (443, WORLD, []),
    ],
)
def test_open_ports(lint, firewall, machine, port, source, expected):
    assert found(lint, firewall(port, source)) == expected


@each_cloud
def test_a_whole_chain_is_said_once(lint, firewall, machine):
    result = lint({"main.tf": firewall(2375, WORLD) + machine(DOCKER)})
    assert result.shown == ["service-open-to-world"]
    (finding,) = result.of("service-open-to-world")
    assert finding["severity"] == "error"
    assert finding["message"].startswith("0.0.0.0/0 → ")
    assert finding["message"].endswith(" → port 2375 → dockerd: root for anyone")


@each_cloud
def test_passwords_behind_open_ssh(lint, firewall, machine):
    assert found(lint, firewall(22, WORLD) + machine(PASSWORDS)) == ["error password-login-open-to-world"]


SSH, ADMIN = ["error ssh-open-to-world"], ["warning admin-port-open-to-world"]
DENY = {"access": "Deny", "priority": 100}
BALANCER = resource("aws_lb.front", security_groups="[aws_security_group.fw.id]")
OPEN_BY = 'variable "cidr" {{ {} }}\n' + aws(22, "var.cidr").replace("{", "{{").replace("}", "}}")
RULES = {
    "range": (aws(0, to_port=1024), SSH),
    "every protocol": (aws(0, protocol="-1"), SSH),
    "both families are one fault": (aws(22, ipv6_cidr_blocks='["::/0"]'), SSH),
    "udp": (aws(22, protocol="udp"), []),
    "egress": (aws(22).replace("ingress", "egress"), []),
    "a group as the source": (aws(22, "", security_groups="[aws_security_group.b.id]"), []),
    "default": (OPEN_BY.format(f"default = {WORLD}"), ["warning ssh-open-to-world"]),
    "no default": (OPEN_BY.format(""), []),
    "off by default": (aws(22).replace("ingress {", "count = var.on ? 1 : 0\ningress {") + 'variable "on" { default = false }', ["info ssh-open-to-world"]),
    "every port of a load balancer": (aws(0, protocol="-1") + BALANCER, []),
    "ssh through a load balancer": (aws(22) + BALANCER, SSH),
    "a load balancer and a machine": (aws(0, protocol="-1") + BALANCER + aws_instance("[]"), SSH),
    "azure's word for everywhere": (azure(azure_rule("20-25", "Internet")), SSH),
    "azure's own network": (azure(azure_rule(22, "VirtualNetwork")), []),
    "azure outbound": (azure(azure_rule(22, direction="Outbound")), []),
    "azure denial first": (azure(azure_rule(22), azure_rule("*", "*", **DENY)), []),
    "azure denial last": (azure(azure_rule(22), azure_rule("*", "*", access="Deny", priority=4000)), SSH),
    "azure denial of one block": (azure(azure_rule(22), azure_rule(22, "192.0.2.0/24", **DENY)), SSH),
    "azure denial of another port": (azure(azure_rule(22), azure_rule(23, **DENY)), SSH),
    "azure denial in another group": (azure(azure_rule(22)) + azure(azure_rule(22, **DENY), name="b"), SSH),
    "google denial wins a tie": (google(22) + google(22, verb="deny", name="b"), []),
    "google denial of lower rank": (google(22) + google(22, verb="deny", name="b", priority=2000), SSH),
    "google denial for some machines": (google(22) + google(22, verb="deny", name="b", target_tags='["db"]'), SSH),
    "google disabled": (google(22, disabled="true"), []),
    "google egress": (google(22, direction="EGRESS"), []),
    "openstack without a source": (openstack(protocol="tcp", port_range_min=22, port_range_max=22), SSH),
    "openstack from a group": (openstack(remote_group_id="a.b.id"), []),
    "loopback": (aws(2375) + aws_instance(DOCKER.replace("0.0.0.0", "127.0.0.1")), ADMIN),
    "client certificates": (aws(2375) + aws_instance(DOCKER.replace(" &", " --tlsverify &")), ADMIN),
    "another group": (aws(2375) + aws_instance(DOCKER, vpc_security_group_ids="[aws_security_group.b.id]"), ADMIN),
    "no public address": (aws(2375) + aws_instance(DOCKER, associate_public_ip_address="false"), ADMIN),
    "host firewall": (aws(2375) + aws_instance(DOCKER.replace("dockerd", "ufw enable\\ndockerd")), ADMIN),
    "google without a public address": (google(2375) + google_instance(DOCKER, public=False), ADMIN),
    "google other tags": (google(2375, target_tags='["db"]') + google_instance(DOCKER, tags='["web"]'), ADMIN),
    "google own tags": (google(2375, target_tags='["web"]') + google_instance(DOCKER, tags='["web"]'), ["error service-open-to-world"]),
    "azure subnet's group is shut": (azure(azure_rule(2375)) + azure_instance(DOCKER) + azure(azure_rule(443), name="b") + resource("azurerm_subnet_network_security_group_association.a", subnet_id="azurerm_subnet.a.id", network_security_group_id="azurerm_network_security_group.b.id"), ADMIN),
    "every port and a listener": (aws(0, protocol="-1") + aws_instance(DOCKER), ["error service-open-to-world"]),
    "passwords allowed, none set": (aws(22) + aws_instance('"#cloud-config\\nssh_pwauth: true\\n"'), SSH),
    "passwords allowed by sed": (aws(22) + aws_instance('"#!/bin/sh\\necho a:${var.p} | chpasswd\\nsed -i \'s/^PasswordAuthentication no/PasswordAuthentication yes/\' /etc/ssh/sshd_config\\n"'), ["error password-login-open-to-world"]),
    "passwords forbidden by sed": (aws(22) + aws_instance('"#!/bin/sh\\necho a:${var.p} | chpasswd\\nsed -i \'s/^PasswordAuthentication yes/PasswordAuthentication no/\' /etc/ssh/sshd_config\\n"'), SSH),
}  # fmt: skip


@pytest.mark.parametrize(("text", "expected"), RULES.values(), ids=RULES)
def test_what_decides_a_rule(lint, text, expected):
    assert found(lint, text) == expected


def stack(ports, *users):
    rule = f"{{CidrIp: 0.0.0.0/0, {ports}}}"
    return f"Resources:\n  Fw:\n    Type: AWS::EC2::SecurityGroup\n    Properties: {{SecurityGroupIngress: [{rule}]}}\n" + "".join(users)  # fmt: skip


FRONT = "  Front: {Type: AWS::ElasticLoadBalancingV2::LoadBalancer, Properties: {SecurityGroups: [!Ref Fw]}}\n"
WEB = "  Web: {Type: AWS::EC2::Instance, Properties: {SecurityGroupIds: [!GetAtt Fw.GroupId], UserData: !Base64 @}}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (stack("IpProtocol: -1", FRONT), []),
        (stack("IpProtocol: -1", FRONT, WEB.replace("@", "''")), SSH),
        (stack("IpProtocol: tcp, FromPort: 22, ToPort: 22", FRONT), SSH),
        (stack("IpProtocol: tcp, FromPort: 2375, ToPort: 2375", WEB.replace("@", DOCKER)), ["error service-open-to-world"]),
    ],
)  # fmt: skip
def test_cloudformation(lint, text, expected):
    assert found(lint, text, name="stack.yaml") == expected


KEY = "-----BEGIN PRIVATE KEY-----\\n" + "TUlJRXZRSUJBREFOQmdrcQ" * 3 + "\\n-----END PRIVATE KEY-----\\n"
WITH_KEY = f'"#cloud-config\\n${{yamlencode({{ write_files = [{{ path = "/etc/a.key", permissions = "0600", content = "{KEY}" }}] }})}}"'
WITH_PASSWORD = '"#cloud-config\\nusers: [{name: a, lock_passwd: false, plain_text_passwd: v8Kq-tarn-2291}]\\n"'
OPTIONAL, REQUIRED = (block("metadata_options", http_tokens=word) for word in ("optional", "required"))
BY_PROVISIONER = block('provisioner "file"', destination="/etc/a.key", content=f'"{KEY}"')


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (aws_instance(WITH_KEY, OPTIONAL), ["error imdsv1-exposes-secret"]),
        (aws_instance(WITH_PASSWORD, OPTIONAL), ["error imdsv1-exposes-secret"]),
        (aws_instance(WITH_KEY), ["warning imdsv1-exposes-secret"]),
        (aws_instance(WITH_PASSWORD), ["info imdsv1-allowed"]),
        (aws_instance('"#!/bin/sh\\n"', OPTIONAL, BY_PROVISIONER), ["info imdsv1-allowed"]),
        (aws_instance(WITH_KEY, REQUIRED), []),
        (aws_instance(WITH_KEY, block("launch_template", id="a.b.id")), []),
    ],
)
def test_imdsv1_beside_a_secret(lint, text, expected):
    result = lint({"main.tf": text}, "--select", "exposure")
    assert [f"{each['severity']} {each['rule']}" for each in result.findings] == expected
