"""The configuration of Docker, Compose, k3s, RKE2, kubeadm and the kubelet, as each of them reads it."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.api import Finding, Machine, Severity, Unchecked, rule


@rule(Severity.WARNING)
def unknown_setting(machine: Machine) -> Iterator[Finding]:
    """A program's configuration has a key that the program does not know.

    Docker, Compose and Bottlerocket then refuse to start. k3s, RKE2, kubeadm, nodeadm and the kubelet go on without the
    setting. These programs gain keys in every release, so a key that is neither a typo of a known one nor misplaced is
    info.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/docker/daemon.json
            content: |
              {"data_root": "/srv/docker"}

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/docker/daemon.json
            content: |
              {"data-root": "/srv/docker"}
    """
    yield from machine.program_settings.unknown()


@rule(Severity.ERROR)
def invalid_setting(machine: Machine) -> Iterator[Finding | Unchecked]:
    """A program's configuration has a value of a type or a form that the program refuses or misreads.

    The files of Docker, Compose, k3s, RKE2, kubeadm and the kubelet are read, and Cluster API's kubeadm objects.
    So is the user-data of an EKS node, for nodeadm or Bottlerocket.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/docker/daemon.json
            content: |
              {"log-opts": {"max-size": "10m", "max-file": 3}}

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /etc/docker/daemon.json
            content: |
              {"log-opts": {"max-size": "10m", "max-file": "3"}}
    """
    yield from machine.program_settings.invalid()


@rule(Severity.ERROR)
def invalid_compose_project(machine: Machine) -> Iterator[Finding]:
    """A Compose service needs a service, network, volume, secret or config that its project does not define.

    Compose then starts nothing. It also refuses a service with no image, services that wait for each other,
    `network_mode` beside `networks`, and one container name for two services.

    Bad (user-data.yaml):
        #cloud-config
        write_files:
          - path: /opt/shop/compose.yaml
            content: |
              services:
                db:
                  image: redis:7.4
                  volumes: ["data:/data"]
        runcmd:
          - docker compose -f /opt/shop/compose.yaml up -d

    Good (user-data.yaml):
        #cloud-config
        write_files:
          - path: /opt/shop/compose.yaml
            content: |
              services:
                db:
                  image: redis:7.4
                  volumes: ["data:/data"]
              volumes:
                data:
        runcmd:
          - docker compose -f /opt/shop/compose.yaml up -d
    """
    yield from machine.program_settings.in_compose_projects()


@rule(Severity.ERROR)
def misused_installer(machine: Machine) -> Iterator[Finding]:
    """k3s's or RKE2's installer does not get what it is told, or refuses it.

    A variable is misspelt, stands in front of `curl`, is not exported or is cleared by sudo: these are warnings. The
    shell takes the installer's arguments for its own. `K3S_URL` lacks `https://` or a token, or the version is no tag.

    Bad (user-data):
        #!/bin/sh -e
        curl -sfL https://get.k3s.io | sh - server --disable=traefik

    Good (user-data):
        #!/bin/sh -e
        curl -sfL https://get.k3s.io | sh -s - server --disable=traefik
    """
    yield from machine.program_settings.in_installers()
