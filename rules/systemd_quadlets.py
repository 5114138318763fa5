"""The services that Podman generates from Quadlets, which are not enabled or loaded as other units are."""

from collections.abc import Iterator

from cfgcheck.api import Finding, Machine, Severity, rule


@rule(Severity.ERROR)
def generated_unit_enabled(machine: Machine) -> Iterator[Finding]:
    """The service of a Quadlet is enabled with systemctl, which refuses a generated unit.

    With `--now` it is not started either. The generator applies the Quadlet's own [Install] section at each boot. It is
    a warning where the script goes on and nothing was to be started, and info where the script expects the failure.

    Bad (user-data.yaml):
        #cloud-config
        packages: [podman]
        write_files:
          - path: /etc/containers/systemd/data.volume
            content: |
              [Volume]
              [Install]
              WantedBy=multi-user.target
        runcmd:
          - systemctl daemon-reload
          - systemctl enable --now data-volume.service

    Good (user-data.yaml):
        #cloud-config
        packages: [podman]
        write_files:
          - path: /etc/containers/systemd/data.volume
            content: |
              [Volume]
              [Install]
              WantedBy=multi-user.target
        runcmd:
          - systemctl daemon-reload
          - systemctl start data-volume.service
    """
    yield from machine.quadlet_findings("generated-unit-enabled")


@rule(Severity.WARNING)
def missing_daemon_reload(machine: Machine) -> Iterator[Finding]:
    """The service of a Quadlet is started before systemd has run Podman's generator again, and so is not found.

    systemd finds a new unit file by itself, and a new Quadlet only at a reload. Installing a package or enabling
    another unit in between counts as one.

    Bad (user-data):
        #!/bin/sh -e
        apt-get update
        apt-get install -y podman
        printf '[Volume]\\n' > /etc/containers/systemd/data.volume
        systemctl start data-volume.service

    Good (user-data):
        #!/bin/sh -e
        apt-get update
        apt-get install -y podman
        printf '[Volume]\\n' > /etc/containers/systemd/data.volume
        systemctl daemon-reload
        systemctl start data-volume.service
    """
    yield from machine.quadlet_findings("missing-daemon-reload")
