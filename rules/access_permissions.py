"""A user who may not do what is asked of it."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.api import Finding, Machine, Severity, rule


@rule(Severity.ERROR)
def permission_denied(machine: Machine) -> Iterator[Finding]:
    """A command runs as a user who may not run, read, enter or write its file, or who may not use its program.

    The user comes from User=, `sudo -u`, `su` or `runuser`, and modes and owners are taken as they are at that point
    of the boot. Package managers, `useradd` and `systemctl start` need root, `sudo` a rule, and Docker its group. A
    path that the image or a package may have opened to the user is left alone.

    Root is refused too: by a service's ProtectSystem=, ProtectHome=, ReadOnlyPaths= and InaccessiblePaths=, and by a
    newly installed PostgreSQL, which has no role for it.

    Bad (user-data):
        #cloud-config
        users: [default, shop]
        write_files:
          - path: /opt/shop/setup
            permissions: "0700"
            content: |
              #!/bin/sh
              touch /home/shop/ready
        runcmd:
          - sudo -u shop /opt/shop/setup

    Good (user-data):
        #cloud-config
        users: [default, shop]
        write_files:
          - path: /opt/shop/setup
            permissions: "0755"
            content: |
              #!/bin/sh
              touch /home/shop/ready
        runcmd:
          - sudo -u shop /opt/shop/setup
    """
    for at, user, action, reason, remedy, set_at, doubt in machine.permissions.denials():
        related = [(set_at, "set here")] if set_at else []
        yield Finding(at, f"{user} cannot {action}, because {reason}", remedy, related=related, doubt=doubt)


@rule(Severity.WARNING)
def directory_without_search_bit(machine: Machine) -> Iterator[Finding]:
    """A directory gets a file's mode, as from `chmod -R 644`, so only root can reach what is in it.

    A directory that only root is meant to read is left alone.

    Bad (user-data):
        #cloud-config
        write_files:
          - path: /srv/shop/index.html
        runcmd:
          - chmod -R 644 /srv/shop

    Good (user-data):
        #cloud-config
        write_files:
          - path: /srv/shop/index.html
        runcmd:
          - chmod -R u=rwX,go=rX /srv/shop
    """
    for folder, doubt in machine.permissions.closed_directories():
        message = f"the directory {folder.location} gets mode {folder.mode}, so only root can reach what is in it"
        hint = "give directories the x bit: a capital X, as in u=rwX,go=rX, leaves plain files without it"
        yield Finding(folder.mode.at, message, hint, doubt=doubt)


@rule(Severity.ERROR)
def privileged_port(machine: Machine) -> Iterator[Finding]:
    """A server that does not run as root is to listen on a port below 1024.

    A machine that uses `setcap` or sets net.ipv4.ip_unprivileged_port_start, and a service with a socket unit or with
    the capability, are left alone.

    Bad (user-data):
        #cloud-config
        write_files:
          - path: /etc/systemd/system/shop.service
            content: |
              [Service]
              User=nobody
              ExecStart=/usr/bin/python3 -m http.server 80 --bind 127.0.0.1
        runcmd:
          - systemctl start shop

    Good (user-data):
        #cloud-config
        write_files:
          - path: /etc/systemd/system/shop.service
            content: |
              [Service]
              User=nobody
              AmbientCapabilities=CAP_NET_BIND_SERVICE
              ExecStart=/usr/bin/python3 -m http.server 80 --bind 127.0.0.1
        runcmd:
          - systemctl start shop
    """
    yield from machine.quadlet_findings("privileged-port")
    for at, user, action, reason, remedy, set_at, doubt in machine.permissions.low_ports():
        related = [(set_at, "runs as this user")] if set_at else []
        yield Finding(at, f"{user} cannot {action}, because {reason}", remedy, related=related, doubt=doubt)


@rule(Severity.ERROR)
def nologin_shell(machine: Machine) -> Iterator[Finding]:
    """`su`, `runuser` or `sudo -i` hands a command to a user whose shell is nologin or false, so it never runs.

    Bad (user-data):
        #cloud-config
        runcmd:
          - useradd --system --shell /usr/sbin/nologin shop
          - su shop -c 'touch /tmp/ready'

    Good (user-data):
        #cloud-config
        runcmd:
          - useradd --system --shell /usr/sbin/nologin shop
          - su shop -s /bin/sh -c 'touch /tmp/ready'
    """
    for at, user, _, reason, remedy, set_at, doubt in machine.permissions.refusing_shells():
        related = [(set_at, "set here")] if set_at else []
        yield Finding(
            at, f"this command is never run for {user}, because {reason}", remedy, related=related, doubt=doubt
        )


@rule(Severity.ERROR)
def authorized_keys_refused(machine: Machine) -> Iterator[Finding]:
    """sshd ignores a user's authorized_keys because of its owner or mode, or those of ~/.ssh.

    sshd reads the file as the user, and refuses it if it is another user's or if others may write to it.

    Bad (user-data):
        #!/bin/sh -e
        useradd -m shop
        mkdir -m 700 /home/shop/.ssh
        install -m 600 /root/.ssh/authorized_keys /home/shop/.ssh/authorized_keys

    Good (user-data):
        #!/bin/sh -e
        useradd -m shop
        mkdir -m 700 /home/shop/.ssh
        install -m 600 /root/.ssh/authorized_keys /home/shop/.ssh/authorized_keys
        chown -R shop:shop /home/shop/.ssh
    """
    for at, user, action, reason, remedy, set_at, doubt in machine.permissions.refused_keys():
        related = [(set_at, "set here")] if set_at and set_at is not at else []
        yield Finding(at, f"{user} cannot {action}: {reason}", remedy, related=related, doubt=doubt)
