"""One team's own rule. Try it: cfgcheck lint --rules examples/own-rules/acme.py examples/own-rules"""

from collections.abc import Iterator

from cfgcheck.api import Finding, Fix, Machine, Severity, rule

MIRROR = "registry.acme.example"


@rule(Severity.WARNING)
def image_not_from_mirror(machine: Machine) -> Iterator[Finding]:
    """A container's image is pulled from somewhere other than our mirror.

    Our machines have no route to public registries, so the pull times out and the service never starts.

    Bad (user-data):
        #cloud-config
        runcmd:
          - docker run -d nginx:1.27

    Good (user-data):
        #cloud-config
        runcmd:
          - docker run -d registry.acme.example/nginx:1.27
    """
    for container in machine.containers:
        image = container.image.known  # None where a template or a variable may still supply the registry
        if image and not image.startswith(f"{MIRROR}/"):
            yield Finding(
                container.image,
                f"{image} is not pulled from {MIRROR}, so the pull times out",
                f"write {MIRROR}/{image}",
                fix=Fix.wrap(container.image, before=f"{MIRROR}/", safe=False),
            )
