import base64
import json
from textwrap import indent

import pytest

HERE = "--stack ${AWS::StackName} --region ${AWS::Region}"
WAITS = "CreationPolicy: {ResourceSignal: {Timeout: PT5M}}"
HEAD = """\
Parameters:
  Site: {Type: String, Default: north}
  Open: {Type: String, Default: "no"}
  Mode: {Type: String}
  Source: {Type: String, Default: 0.0.0.0/0}
Conditions:
  IsOpen: !Equals [!Ref Open, "yes"]
  IsShut: !Not [!Condition IsOpen]
  IsFast: !Equals [!Ref Mode, fast]
  Never: !Equals [a, b]
Mappings:
  Sites: {north: {Block: 0.0.0.0/0}, south: {Block: 10.0.0.0/8}}
Resources:
"""


def template(user_data, extra="", more=""):
    body = f"Type: AWS::EC2::Instance\n{extra}\nProperties:\n  UserData:\n{indent(user_data, '    ')}\n"
    return f"{HEAD}  Web:\n{indent(body, '    ')}{indent(more, '  ')}"


def script(*lines, tag="!Sub"):
    return f"Fn::Base64: {tag} |\n" + indent("\n".join(("#!/bin/bash", *lines)), "  ")


def init(body):
    return f"Metadata:\n  AWS::CloudFormation::Init:\n{indent(body, '    ')}"


def joined(*parts, separator=""):
    return f"Fn::Base64: !Join {json.dumps([separator, parts])}"


CONFIG = init("config: {packages: {yum: {nginx: []}}}")
SETS = init("configSets: {all: [one, {ConfigSet: rest}], rest: [one]}\none: {}")


@pytest.mark.parametrize(
    ("user_data", "extra", "rule", "covered"),
    [
        (script("dir=/srv", "ls ${dir}"), "", "undefined-sub-variable", "${dir}"),
        (script("echo ${AWS:Region}"), "", "undefined-sub-variable", "${AWS:Region}"),
        (script("echo ${Sight}"), "", "undefined-sub-variable", "${Sight}"),
        (script("echo ${Site}", tag=""), "", "missing-sub", "${Site}"),
        (joined("#!/bin/bash", "yum install -y git\n"), "", "lost-newline", "#!/bin/bash"),
        (joined("#cloud-config\n", "packages:", "  - git\n"), "", "lost-newline", "packages:"),
        ("Fn::Base64: !Join ['\\n', ['#!/bin/bash', 'ls']]", "", "lost-newline", "\\n"),
        ("Fn::Base64: !Sub >\n  #!/bin/bash\n  ls", "", "lost-newline", ">"),
        ("!Sub |\n  #!/bin/bash\n  ls", "", "wrong-user-data-encoding", "#!/bin/bash"),
        (script("echo {{resolve:ssm-secure:/a}}"), "", "unresolved-dynamic-reference", "{{resolve:ssm-secure:/a}}"),
        (script(f"cfn-init {HERE} -r Web -c al"), SETS, "undefined-cfn-config", "al"),
        (script(f"cfn-init {HERE} -r Web"), SETS, "undefined-cfn-config", "cfn-init"),
        (
            script(f"cfn-init {HERE} -r Web -c a"),
            init("configSets: {a: [{ConfigSet: a}]}"),
            "undefined-cfn-config",
            "a",
        ),
        (script(f"cfn-init {HERE} --resource=Webb"), CONFIG, "wrong-cfn-resource", "Webb"),
        (
            script(f"cfn-init {HERE} -r Web"),
            init("config: {command: {a: {command: ls}}}"),
            "ignored-cfn-config",
            "command",
        ),
        (script(f"cfn-init {HERE} -r Web"), init("setup: {}"), "ignored-cfn-config", "AWS::CloudFormation::Init"),
        (script("ls"), WAITS, "missing-cfn-signal", "CreationPolicy"),
        (
            script(f"cfn-init {HERE} -r Web", "echo done", f"cfn-signal -e $? {HERE} --resource Web"),
            f"{WAITS}\n{CONFIG}",
            "failure-never-signalled",
            "$?",
        ),
    ],
)
def test_one_fault_gives_one_finding(lint, user_data, extra, rule, covered):
    result = lint(template(user_data, extra), "stack.yaml")
    assert set(result.shown) == {rule}
    assert result.covered(rule) == [covered]


@pytest.mark.parametrize(
    ("user_data", "extra"),
    [
        (script("dir=/srv", "ls ${!dir} $dir ${Site} ${Web.PrivateIp} ${!Site}"), ""),
        (script("Site=south", "echo ${Site} ${other}", "# ${AWS::Region}", tag=""), ""),
        ('Fn::Base64: !Sub ["#!/bin/sh\\necho ${Local}", {Local: !Ref Site}]', ""),
        (joined("#!/bin/bash", " -e\n", "sh -c '", "echo hi'\n", "cd /", "srv\n", "sudo ", "yum update -y\n"), ""),
        (joined("#!/bin/bash", "ls", separator="\n"), ""),
        ("Fn::Base64: >\n  #!/bin/bash\n\n  ls", ""),
        ("!Ref Mode", ""),
        (base64.b64encode(b"#!/bin/sh\nls\n").decode(), ""),
        (script(f"cfn-init -v {HERE} --resource Web --configset all,rest"), SETS),
        (script("cfn-init --stack other --resource Elsewhere"), ""),
        (script("/opt/image/bootstrap"), WAITS),
        (
            script(
                "set -e",
                f"trap 'cfn-signal -e 1 {HERE} --resource Web' ERR",
                "ls",
                f"cfn-signal -e $? {HERE} --resource Web",
            ),
            WAITS,
        ),
        (script(f"cfn-init {HERE} -r Web", f"cfn-signal -e $? {HERE} --resource Web"), f"{WAITS}\n{CONFIG}"),
        (
            script(f"cfn-init {HERE} -r Web"),
            init("config: {commands: {a: {command: 'echo ${Site}', env: {Site: x}, test: 'true', cwd: /srv}}}"),
        ),
    ],
)
def test_sound_templates_are_left_alone(lint, user_data, extra):
    assert not lint(template(user_data, extra), "stack.yaml").shown


@pytest.mark.parametrize(("condition", "reached"), [("IsOpen", True), ("IsFast", True), ("Never", False)])
def test_every_arm_that_can_be_chosen_is_checked(lint, condition, reached):
    user_data = f'Fn::Base64: !If [{condition}, !Sub "#!/bin/sh\\necho ${{oops}}", "#!/bin/sh"]'
    assert bool(lint(template(user_data), "stack.yaml").of("undefined-sub-variable")) is reached


def group(source, condition=""):
    rule = f"{{IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: {source}}}"
    rule = f"!If [{condition}, {rule}, !Ref AWS::NoValue]" if condition else rule
    return f"{HEAD}  Group:\n    Type: AWS::EC2::SecurityGroup\n    Properties:\n      SecurityGroupIngress:\n        - {rule}\n"


@pytest.mark.parametrize(
    ("source", "condition", "flags", "severities"),
    [
        ("0.0.0.0/0", "", (), ["error"]),
        ("!Ref Source", "", (), ["warning"]),
        ("!Ref Source", "", ("--var", "Source=10.0.0.0/8"), []),
        ("!FindInMap [Sites, !Ref Site, Block]", "", (), ["warning"]),
        ("!Select [1, !Split [' ', '10.0.0.0/8 0.0.0.0/0']]", "", (), ["error"]),
        ("!Ref Mode", "", (), []),
        ("0.0.0.0/0", "IsOpen", (), ["info"]),
        ("0.0.0.0/0", "IsShut", (), ["warning"]),
        ("0.0.0.0/0", "IsOpen", ("--var", "Open=yes"), ["error"]),
        ("0.0.0.0/0", "Never", (), []),
    ],
)
def test_ingress_is_as_certain_as_its_values(lint, source, condition, flags, severities):
    found = lint(group(source, condition), "stack.yaml", *flags).of("ssh-open-to-world")
    assert [finding["severity"] for finding in found] == severities


def test_files_of_cfn_init_are_facts(lint):
    files = "config:\n  files:\n    /etc/systemd/system/web.service:\n      content: |\n        [Service]\n        ExecStart=/usr/bin/web > /var/log/web"
    result = lint(template(script(f"cfn-init {HERE} -r Web"), init(files)), "stack.yaml")
    assert result.covered("shell-syntax-without-shell") == [">"]


def launch_template(user_data, consumer):
    data = f"LaunchTemplateData:\n  UserData:\n{indent(user_data, '    ')}"
    return f"{HEAD}  Launch:\n    Type: AWS::EC2::LaunchTemplate\n    Properties:\n{indent(data, ' ' * 6)}\n  Nodes:\n{indent(consumer, '    ')}\n"


@pytest.mark.parametrize(("named", "wrong"), [("Launch", True), ("Nodes", False)])
def test_the_group_waits_and_not_its_template(lint, named, wrong):
    consumer = f"Type: AWS::AutoScaling::AutoScalingGroup\n{WAITS}\nProperties: {{LaunchTemplate: {{LaunchTemplateId: !Ref Launch}}}}"
    result = lint(launch_template(script(f"cfn-signal -e 0 {HERE} --resource {named}"), consumer), "stack.yaml")
    assert set(result.shown) == ({"wrong-cfn-resource"} if wrong else set())


def test_a_managed_node_group_needs_mime(lint):
    consumer = "Type: AWS::EKS::Nodegroup\nProperties: {LaunchTemplate: {Id: !Ref Launch}}"
    assert lint(launch_template(script("ls"), consumer), "stack.yaml").of("eks-user-data-not-mime")


def test_conditions_that_refer_to_each_other_end(lint):
    source = group("0.0.0.0/0", "A").replace("Conditions:\n", "Conditions:\n  A: !Condition B\n  B: !Condition A\n")
    assert lint(source, "stack.yaml").of("ssh-open-to-world")
