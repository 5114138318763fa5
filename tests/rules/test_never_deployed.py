"""What is true of a file as it stands and never reaches a machine, each beside its twin that does."""

import pytest
from boot_files import config, script, security_group, service

HASH = "#cloud-config\nusers:\n  - name: shop\n    lock_passwd: false\n    passwd: fillmein\n"
SSH = security_group(name="web", low=22, high=22)
ETCD = "#cloud-config\ncoreos:\n  etcd2:\n    advertise-client-urls: {0}://$private_ipv4:2379\n    listen-client-urls: {0}://0.0.0.0:2379\n"


@pytest.mark.parametrize(
    "marker", ["###ADDRESS###", "%%address%%", "__myAddress__", "%ADDRESS%", "<<ADDRESS>>", "[[ADDRESS]]"]
)
def test_a_marker_is_a_hole(lint, marker):
    unit = "[Match]\n          Name=eth0\n          [Network]\n          Gateway="
    text = f"variant: flatcar\nversion: 1.0.0\nstorage:\n  files:\n    - path: /etc/systemd/network/a.network\n      contents:\n        inline: |\n          {unit}"
    assert lint({"a.bu": f"{text}{marker}\n"}).shown == []
    assert lint({"a.bu": f"{text}router\n"}).shown == ["invalid-unit-value"]


def test_a_heading_in_hashes_stays_a_comment(lint):
    assert lint("#cloud-config\n###USERS###\npassword: a\nusers:\n  - name: shop\n").of("default-user-omitted")


@pytest.mark.parametrize(("word", "shown"), [("~address", []), ("~other", ["invalid-etcd-flags"])])
def test_a_word_that_the_machine_replaces_in_a_unit(lint, word, shown):
    unit = "[Service]\nExecStart=/opt/etcd-v3.5.9/etcd --advertise-client-urls http://a:1 --listen-client-urls http://~address:2379"
    path = "/etc/systemd/system/a.service"
    files = script(f"cat > {path} <<'E'\n{unit}\nE", f'sed -e "s/{word}/$(hostname -i)/g" -i {path}')
    assert lint(files, "--target", "etcd=3.5").shown == shown


@pytest.mark.parametrize(
    ("caller", "argument", "shown"),
    [
        ("main.tf", 'from = "10.0.0.0/8"', []),
        ("main.tf", "", ["ssh-open-to-world"]),
        ("examples/main.tf", 'from = "10.0.0.0/8"', ["ssh-open-to-world"]),
    ],
)
def test_a_default_that_every_caller_overrides(lint, caller, argument, shown):
    source = "../net" if "/" in caller else "./net"
    files = {".git/HEAD": "", "net/main.tf": SSH, caller: f'module "a" {{\n  source = "{source}"\n  {argument}\n}}\n'}
    assert lint(files).shown == lint(files, "net/main.tf").shown == shown


@pytest.mark.parametrize(("folder", "shown"), [("examples/small", []), ("envs/small", ["ssh-open-to-world"])])
def test_the_default_of_an_example(lint, folder, shown):
    assert lint({f"{folder}/main.tf": SSH}).shown == shown


@pytest.mark.parametrize(("name", "shown"), [('"%H"', []), ("c", ["etcd-name-not-in-cluster"])])
def test_a_specifier_in_a_coreos_setting(lint, name, shown):
    section = f"coreos:\n  etcd2:\n    name: {name}\n    initial-cluster: a=http://10.0.0.1:2380,b=http://10.0.0.2:2380"
    assert lint(config(section)).shown == shown


@pytest.mark.parametrize(("switch", "shown"), [("false", []), ("true", ["ssh-open-to-world"])])
def test_a_rule_that_every_caller_switches_off(lint, switch, shown):
    module = 'variable "on" {}\n' + SSH.replace("var.from", '"0.0.0.0/0"').replace(
        "{\n  ingress", "{\n  count = var.on ? 1 : 0\n  ingress"
    )
    files = {
        ".git/HEAD": "",
        "net/main.tf": module,
        "main.tf": f'module "a" {{\n  source = "./net"\n  on = {switch}\n}}\n',
    }
    assert lint(files).shown == shown


@pytest.mark.parametrize(("tool", "shown"), [("multipass launch --cloud-init", []), ("cat", ["bad-header"])])
def test_multipass_adds_the_header(lint, tool, shown):
    assert lint({"cloud-init.yaml": "packages: [git]\n", "Makefile": f"up:\n\t{tool} cloud-init.yaml\n"}).shown == shown


@pytest.mark.parametrize(("path", "shown"), [("/usr/local/bin/a", []), ("/usr/bin/a", ["unusable-path"])])
def test_a_part_of_a_butane_config(lint, path, shown):
    text = f"storage:\n  files:\n    - path: {path}\n      append:\n        - inline: a\n"
    assert lint({"part.bu": text}).shown == shown


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("meta-data.j2", "#cloud-config\ninstance-id: {{ name }}\n"),
        ("shop.network", "[Network]\nNetworkName=shop\nSubnet=10.1.0.0/24\n"),
    ],
)
def test_files_for_another_reader_are_passed_over(lint, name, text):
    assert lint({name: text}).files == {}


@pytest.mark.parametrize(("image", "shown"), [("amzn2-ami-hvm-*", []), ("al2023-ami-*", ["bad-header"])])
def test_amazon_linux_2_needs_no_shebang_in_front(lint, image, shown):
    module = f"""
data "aws_ami" "a" {{
  filter {{
    name   = "name"
    values = ["{image}"]
  }}
}}
resource "aws_instance" "a" {{
  ami       = data.aws_ami.a.id
  user_data = "  #!/bin/bash\\nls\\n"
}}
"""
    assert lint({"main.tf": module}).shown == shown


USER = "users:\n  - name: shop\n    {}"
FILE = "users: [default, {{name: shop}}]\nwrite_files:\n  - {{path: /a, content: a}}\n  - path: {}"
START = "ExecStart=/bin/a"
ONLINE = "[Unit]\nAfter=network-online.target"
PARTS = "Content-Type: multipart/mixed; boundary=b\nMIME-Version: 1.0\n\n--b\n{}\nContent-Type: text/cloud-config\n\n#cloud-config\n--b--\n"
WANTS = "[Unit]\nWants=network-online.target\n[Install]\nWantedBy=multi-user.target"
DATABASE = (
    security_group(name="a", low=3306, high=3306)
    + 'resource "aws_db_instance" "a" {\n  vpc_security_group_ids = [aws_security_group.a.id]\n  publicly_accessible = %s\n}\n'
)
STACK = """
Resources:
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 3306, ToPort: 3306, CidrIp: 0.0.0.0/0}]
  Database:
    Type: AWS::RDS::DBInstance
    Properties: {VPCSecurityGroups: [!Ref Group], DBSubnetGroupName: private, PubliclyAccessible: %s}
"""
OLD_TRIAL = "variant: fcos\nversion: 1.6.0-experimental\n"
IGNITION = '{"ignition": {"version": "3.1.0"}, "storage": {"files": [{"path": "/a", "filesystem": "%s"}]}}'
ANSWERS = "autoinstall:\n  version: 1\n  identity: {{hostname: a, username: {}, password: '*'}}\n  user-data:\n    users:\n      - {{name: shop, plain_text_passwd: shop}}"


@pytest.mark.parametrize(
    ("rule", "quiet", "guilty"),
    [
        ("unknown-key", config(USER.format("home: /home/shop")), config(USER.format("home: /srv/shop"))),
        ("unknown-key", config("apt: {preserve_sources_list: true}\npreserve_sources_list: true"), config("apt: {preserve_sources_list: false}\npreserve_sources_list: true")),
        ("unknown-directive", service(START, "StartLimitIntervalSec=10"), service(START, "StartLimitIntervalSec=0")),
        ("network-online-not-wanted", service(START, "Restart=always", ONLINE), service(START, ONLINE)),
        ("braced-variable-joins-flags", service('Environment="A=--title=My shop"', START + " ${A}"), service('Environment="A=--title=a --port=1"', START + " ${A}")),
        ("owner-not-yet-created", config(FILE.format("/b\n    owner: shop\n    defer: ${on}")), config(FILE.format("/b\n    owner: shop\n    defer: false"))),
        ("path-written-twice", config(FILE.format("/a\n    append: ${on}")), config(FILE.format("/a\n    append: false"))),
        ("firewall-blocks-ssh", script("systemctl disable ssh", "ufw enable"), script("# no tailscale here", "ufw enable")),
        ("hardcoded-secret", script("echo shop:k3Jd92mXq7 | chpasswd", "passwd -e shop"), script("echo shop:k3Jd92mXq7 | chpasswd")),
        ("hardcoded-secret", script("sshpass -p agent ssh agent@a ls"), script("sshpass -p k3Jd92mX ssh agent@a ls")),
        ("hardcoded-secret", script("ANSIBLE_PASSWD=ansible"), script("ANSIBLE_PASSWD=k3Jd92mX")),
        ("invalid-password-hash", config(USER.format("passwd: _PASSWORD_HASH_")), config(USER.format("passwd: k3Jd92mX"))),
        ("password-left-locked", config(ANSWERS.format("shop")), config(ANSWERS.format("other"))),
        ("hardcoded-secret", config("password: orchard\nchpasswd: {expire: false}"), config("password: orchard-92-kx\nchpasswd: {expire: false}")),
        ("shell-syntax-without-shell", service(START + " --label=rule=Host(`shop.example.com`)"), service(START + " --name=`hostname`")),
        ("requires-without-after", service(START, "Restart=always", WANTS), service(START, WANTS)),
        ("ignored-key", config("datasource: {Ec2: {strict_id: false}}"), config("datasource: {Ec2: {timeout: 5}}")),
        ("admin-port-open-to-world", {"a.tf": security_group(name="a", low=1024, high=65535)}, {"a.tf": security_group(name="a", low=2000, high=4000)}),
        ("admin-port-open-to-world", {"a.tf": DATABASE % "false"}, {"a.tf": DATABASE % "true"}),
        ("admin-port-open-to-world", {"a.yaml": STACK % "false"}, {"a.yaml": STACK % "true"}),
        ("hardcoded-secret", script("SHOP_PASSWORD=shop_password"), script("SHOP_PASSWORD=shop_2931")),
        ("hardcoded-secret", script("cat > /a.py <<E\npassword = file.read()\nE"), script("cat > /a.py <<E\npassword = 'k3Jd92mX'\nE")),
        ("hardcoded-secret", script("QUEUE_PASS=queuepass"), script("QUEUE_PASS=queue7pass")),
        ("unknown-key", config(USER.format("chpasswd: {expire: false}")), config(USER.format("chpasswd: {expire: true}"))),
        ("conflicting-keys", config("hostname: a\npreserve_hostname: true\nruncmd: [hostnamectl hostname b]"), config("hostname: a\npreserve_hostname: true")),
        ("template-unit-without-instance", script('systemctl start "$@"'), script('systemctl start "$1@"')),
        ("unknown-directive", service(START, "RestartSec=30", "StartLimitIntervalSec=0"), service(START, "RestartSec=1", "StartLimitIntervalSec=0")),
        ("unknown-key", config("apt: {package_update: true}", "packages: [git]"), config("apt: {package_update: true}")),
        ("invalid-value", {"a.bu": OLD_TRIAL + "attestation: {url: a}"}, {"a.bu": OLD_TRIAL + "sytemd: {}"}),
        ("command-waits-for-input", script("apt-get install stress"), script("apt-get install stress jq")),
        ("admin-port-open-to-world", {"a.tf": security_group(name="a", low=2376, high=2376)}, {"a.tf": security_group(name="a", low=2375, high=2375)}),
        ("hardcoded-secret", script("docker login --password oci secrets get"), script("docker login --password k3Jd92mX")),
        ("world-readable-secret", script("echo PASSWORD=$1 > /a", "chmod a+r /a"), script("echo PASSWORD=$1 > /a", "chmod 644 /a")),
        ("unknown-key", {"a.ign": IGNITION % "root"}, {"a.ign": IGNITION % "data"}),
        ("conflicting-keys", config("password: ${a}", "chpasswd:\n  list: |\n    ubuntu:${a}"), config("password: ${a}", "chpasswd:\n  list: |\n    root:${b}")),
        ("network-online-not-wanted", service(START, ONLINE, name="systemd/user/a.service"), service(START, ONLINE, name="systemd/system/a.service")),
        ("etcd-insecure-listener", {"a.yaml": ETCD.format("http").replace("$private_ipv4", "192.168.1.5")}, {"a.yaml": ETCD.format("http")}),
        ("bad-header", {"user-data.j2": PARTS.format("{% for a in b %}")}, {"user-data.j2": PARTS.format("")}),
        ("bashism-in-sh", script("touch /a{b,c}", shell="/bin/sh"), script("apt-get update", "touch /a{b,c}", shell="/bin/sh")),
    ],
)  # fmt: skip
def test_harmless_beside_harmful(lint, rule, quiet, guilty):
    assert rule not in lint(quiet).shown
    assert rule in lint(guilty).shown


def test_a_hidden_parameter_is_named_once(lint):
    machine = '{Type: AWS::EC2::Instance, Properties: {UserData: {Fn::Base64: !Sub "#!/bin/sh\\na ${A}\\nb ${A}"}}}'
    template = f"Parameters:\n  A: {{Type: String, NoEcho: true}}\nResources:\n  Web: {machine}\n"
    assert [len(each["related"]) for each in lint({"a.yaml": template}).of("noecho-in-user-data")] == [1]


def test_an_unknown_enable_may_start_a_unit(lint):
    unit = 'coreos:\n  units:\n    - name: a.service\n      enable: {}\n      content: "[Service]\\nExecStart=/bin/a\\n[Install]\\nWantedBy=multi-user.target"'
    assert "nothing enables" not in lint(config(unit.format("${on}"))).out
    assert "nothing enables" in lint(config(unit.format("false"))).out
