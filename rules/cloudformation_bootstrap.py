"""cfn-init and cfn-signal against the resources, config sets and policies of their template."""

from collections.abc import Iterator

from cfgcheck.api import Doubt, Finding, Fix, Machine, Severity, Stack, closest, rule

_NEVER_FAILS = ("echo", "printf", "sleep", "true", "date", "logger")
_SYSTEM_DIRECTORIES = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/opt/aws/bin/")


def _may_call(machine: Machine, helper: str) -> Doubt | None:
    """What we cannot read, such as a script of the image's own, may call a helper."""
    for command in machine.commands:
        path = command.argv[0].raw if command.argv else ""
        if "/" in path and not command.file and not path.startswith(_SYSTEM_DIRECTORIES):
            return Doubt(f"{command.program} may run {helper}")
    return machine.doubt("commands", helper, f"run {helper}")


@rule(Severity.ERROR)
def wrong_cfn_resource(machine: Machine) -> Iterator[Finding]:
    """cfn-init or cfn-signal names a resource that does not exist, has no metadata to apply, or is not the one waiting.

    cfn-init fails, and a signal is lost while the stack waits for it until it times out and rolls back.

    Bad (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            CreationPolicy: {ResourceSignal: {Timeout: PT10M}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  cfn-signal -e 0 --stack ${AWS::StackName} --resource Server --region ${AWS::Region}

    Good (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            CreationPolicy: {ResourceSignal: {Timeout: PT10M}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  cfn-signal -e 0 --stack ${AWS::StackName} --resource Web --region ${AWS::Region}
    """
    bootstrap = machine.instance.bootstrap
    doubt = Doubt("a macro may add or change resources") if bootstrap and bootstrap.transformed else None
    yield from (finding._replace(doubt=doubt) for finding in _wrong_resources(machine))


def _wrong_resources(machine: Machine) -> Iterator[Finding]:
    if (bootstrap := machine.instance.bootstrap) is None:
        return
    resources, owners = bootstrap.resources, bootstrap.owners
    calls = [(each, bootstrap.call(each.program, each.arguments)) for each in machine.running("cfn-init", "cfn-signal")]
    signalled = {str(call.options.get("resource")) for command, call in calls if command.program == "cfn-signal"}
    for command, call in calls:
        name, signals = call.options.get("resource"), command.program == "cfn-signal"
        if name is None or name.known is None or not call.in_own_stack:
            continue
        if name.raw not in resources and name.raw in bootstrap.generated:
            continue
        fitting = [o for o in owners if (resources[o].waits and o not in signalled if signals else resources[o].init)]
        named = resources.get(name.raw)
        meant = fitting[0] if fitting else None if named else closest(name.raw, resources)
        help, fix = (f"write {meant}", Fix.replace(name, meant, safe=False)) if meant else ("", None)
        if named is None:
            yield Finding(name, f"the template has no resource {name}, so {command.program} fails", help, fix=fix)
        elif signals and meant and not named.waits:
            message = f"{name} waits for no signal; {meant} does, and times out"
            yield Finding(name, message, help, related=[(resources[meant].name, "waits")], fix=fix)
        elif not signals and not named.init:
            message = f"{name} has no AWS::CloudFormation::Init metadata, so cfn-init has nothing to apply"
            yield Finding(name, message, help or "remove the call", None if meant else Severity.WARNING, fix=fix)


@rule(Severity.ERROR)
def undefined_cfn_config(stack: Stack) -> Iterator[Finding]:
    """A config set lists a config that is not defined, or cfn-init is asked for a config set that is not.

    cfn-init fails before it does anything. Without `--configsets` it looks for a set named `default`.

    Bad (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            Metadata:
              AWS::CloudFormation::Init:
                configSets: {default: [install, start]}
                install: {packages: {yum: {nginx: []}}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  cfn-init --stack ${AWS::StackName} --resource Web --region ${AWS::Region}

    Good (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            Metadata:
              AWS::CloudFormation::Init:
                configSets: {default: [install]}
                install: {packages: {yum: {nginx: []}}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  cfn-init --stack ${AWS::StackName} --resource Web --region ${AWS::Region}
    """
    yield from stack.reported("undefined-cfn-config")
    runs = ((machine.instance.bootstrap, each) for machine in stack.machines for each in machine.running("cfn-init"))
    for bootstrap, command in runs:
        if bootstrap is None:
            continue
        call = bootstrap.call(command.program, command.arguments)
        resource = bootstrap.resources.get(str(call.options.get("resource"))) if call.in_own_stack else None
        if resource and resource.init and (sets := resource.init.config_sets) is not None:
            yield from resource.init.undefined_sets(call.config_sets)
            if not call.config_sets and "default" not in sets and not call.operands:
                message = "without --configsets cfn-init runs the set named default, and there is none"
                help = f"add --configsets {next(iter(sets), 'NAME')}"
                yield Finding(command.argv[0], message, help, related=[(resource.init.at, "its sets are here")])


@rule(Severity.WARNING)
def ignored_cfn_config(stack: Stack) -> Iterator[Finding]:
    """AWS::CloudFormation::Init metadata is never applied.

    Metadata does nothing until user-data runs cfn-init. Without configSets only the config named `config` is run, and
    a misspelt section is skipped.

    Bad (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            Metadata:
              AWS::CloudFormation::Init:
                config: {packages: {yum: {nginx: []}}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  echo ready

    Good (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            Metadata:
              AWS::CloudFormation::Init:
                config: {packages: {yum: {nginx: []}}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  cfn-init --stack ${AWS::StackName} --resource Web --region ${AWS::Region}
    """
    yield from stack.reported("ignored-cfn-config")
    for machine in stack.machines:
        bootstrap = machine.instance.bootstrap
        for init in (bootstrap.resources[owner].init for owner in bootstrap.owners) if bootstrap else ():
            if bootstrap and init and "cfn-init" not in bootstrap.mentioned:
                message = "nothing runs cfn-init, so this is never applied"
                yield Finding(init.at, message, "call cfn-init in UserData", doubt=_may_call(machine, "cfn-init"))
            elif init and init.implicit and init.configs and "config" not in init.configs:
                message = f"without configSets cfn-init runs only `config`, so {init.configs[0]} is never applied"
                is_section = init.configs[0] in "packages groups users sources files commands services".split()
                hint = "nest it under `config`" if is_section else "list the configs in configSets, under `default`"
                yield Finding(init.at, message, hint)


@rule(Severity.WARNING)
def missing_cfn_signal(machine: Machine) -> Iterator[Finding]:
    """A resource waits for a signal that nothing sends.

    The stack waits until the timeout, then rolls back. It is info where an unread script may signal.

    Bad (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            CreationPolicy: {ResourceSignal: {Timeout: PT10M}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  yum install -y nginx

    Good (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            CreationPolicy: {ResourceSignal: {Timeout: PT10M}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  yum install -y nginx
                  cfn-signal -e $? --stack ${AWS::StackName} --resource Web --region ${AWS::Region}
    """
    bootstrap = machine.instance.bootstrap
    if bootstrap is None or bootstrap.mentioned - {"cfn-init"} or machine.running("cfn-signal"):
        return
    for owner in bootstrap.owners if machine.instance.primary else ():
        if waits := bootstrap.resources[owner].waits:
            message = f"{owner} waits for a signal and nothing runs cfn-signal, so the stack times out and rolls back"
            hint = f"end the user-data with cfn-signal --resource {owner}"
            yield Finding(waits, message, hint, doubt=_may_call(machine, "cfn-signal"))


@rule(Severity.WARNING)
def failure_never_signalled(machine: Machine) -> Iterator[Finding]:
    """`cfn-signal -e $?` can only ever report success.

    After a command such as `echo`, `$?` is that command's status, and a broken machine is reported as sound. Under
    `set -e` a failure ends the script before the signal; the stack still fails, only at its timeout, so that is info.

    Bad (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            CreationPolicy: {ResourceSignal: {Timeout: PT10M}}
            Metadata:
              AWS::CloudFormation::Init:
                config: {packages: {yum: {nginx: []}}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  set -e
                  cfn-init --stack ${AWS::StackName} --resource Web --region ${AWS::Region}
                  cfn-signal -e $? --stack ${AWS::StackName} --resource Web --region ${AWS::Region}

    Good (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            CreationPolicy: {ResourceSignal: {Timeout: PT10M}}
            Metadata:
              AWS::CloudFormation::Init:
                config: {packages: {yum: {nginx: []}}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  set -e
                  status=0
                  cfn-init --stack ${AWS::StackName} --resource Web --region ${AWS::Region} || status=$?
                  cfn-signal -e $status --stack ${AWS::StackName} --resource Web --region ${AWS::Region}
    """
    bootstrap, signals = machine.instance.bootstrap, machine.running("cfn-signal")
    if bootstrap is None or len(signals) != 1 or machine.running("trap"):
        return
    command = signals[0]
    status, context = bootstrap.call(command.program, command.arguments).options.get("exit-code"), command.context
    earlier = [c for c in machine.commands if c.context.script is context.script and c.when < command.when and c.argv]
    if status is None or str(status) != "$?" or not earlier or context.conditional:
        return
    last = earlier[-1]
    if context.errexit and last.context.errexit and not (last.context.tolerated or last.context.conditional):
        message = "with -e a failure ends the script before this line, so the stack hangs until its timeout"
        help = "keep the status (`cfn-init … || status=$?`), or signal from a `trap … EXIT`"
        yield Finding(status, message, help, Severity.INFO)
    elif last.program in _NEVER_FAILS and not last.context.conditional and machine.running("cfn-init"):
        message = f"$? is the status of {last.program}, so success is signalled even when cfn-init has failed"
        yield Finding(
            status, message, "keep cfn-init's status in a variable", related=[(last.at, "it comes from here")]
        )


@rule(Severity.WARNING)
def cfn_helper_without_region(machine: Machine) -> Iterator[Finding]:
    """cfn-init or cfn-signal is not told the region.

    The helpers then ask us-east-1, and fail for a stack anywhere else.

    Bad (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            CreationPolicy: {ResourceSignal: {Timeout: PT10M}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  cfn-signal -e 0 --stack ${AWS::StackName} --resource Web

    Good (stack.yaml):
        Resources:
          Web:
            Type: AWS::EC2::Instance
            CreationPolicy: {ResourceSignal: {Timeout: PT10M}}
            Properties:
              UserData:
                Fn::Base64: !Sub |
                  #!/bin/bash
                  cfn-signal -e 0 --stack ${AWS::StackName} --resource Web --region ${AWS::Region}
    """
    if (bootstrap := machine.instance.bootstrap) is None:
        return
    for command in machine.running("cfn-init", "cfn-signal"):
        call = bootstrap.call(command.program, command.arguments)
        if call.in_own_stack and not call.operands and call.options.keys().isdisjoint(("region", "url")):
            message = f"{command.program} looks for the stack in us-east-1, and fails in any other region"
            yield Finding(command.argv[0], message, "add --region ${AWS::Region}")
