"""User-data in several parts."""

from __future__ import annotations

from collections.abc import Iterator

from cfgcheck.api import Finding, Severity, Stack, rule


@rule(Severity.ERROR)
def wrong_content_type(stack: Stack) -> Iterator[Finding]:
    """A part's content type makes cloud-init misread it or skip it.

    Only `text/plain` and `text/x-shellscript` parts are typed again by their first line. Any other type is believed.

    Bad (user-data):
        MIME-Version: 1.0
        Content-Type: multipart/mixed; boundary="PART"

        --PART
        Content-Type: text/cloud-config

        #!/bin/sh -e
        touch /var/tmp/booted
        --PART--

    Good (user-data):
        MIME-Version: 1.0
        Content-Type: multipart/mixed; boundary="PART"

        --PART
        Content-Type: text/x-shellscript

        #!/bin/sh -e
        touch /var/tmp/booted
        --PART--
    """
    yield from stack.reported("wrong-content-type")


@rule(Severity.ERROR)
def part_overwrites_list(stack: Stack) -> Iterator[Finding]:
    """Two cloud-config parts set one list, and one of the lists is lost.

    By default a later part's key replaces an earlier one's. A merge rule holds only for the part that carries it, so
    it belongs on the later part.

    Bad (user-data):
        #cloud-config-archive
        - content: |
            packages: [git]
        - content: |
            packages: [jq]

    Good (user-data):
        #cloud-config-archive
        - content: |
            packages: [git]
        - content: |
            merge_how: list(append)+dict(no_replace,recurse_list)+str()
            packages: [jq]
    """
    yield from stack.reported("part-overwrites-list")


@rule(Severity.ERROR)
def part_overwrites_script(stack: Stack) -> Iterator[Finding]:
    """Two scripts have one file name, so the earlier one never runs.

    cloud-init saves each script under its part's file name, and runs them later in the order of those names. `runcmd`
    is saved among them, as runcmd.

    Bad (user-data):
        #cloud-config-archive
        - filename: setup.sh
          content: "#!/bin/sh\\nmkdir /srv/shop"
        - filename: setup.sh
          content: "#!/bin/sh\\nmkdir /srv/mail"

    Good (user-data):
        #cloud-config-archive
        - filename: 10-shop.sh
          content: "#!/bin/sh\\nmkdir /srv/shop"
        - filename: 20-mail.sh
          content: "#!/bin/sh\\nmkdir /srv/mail"
    """
    yield from stack.reported("part-overwrites-script")


@rule(Severity.ERROR)
def invalid_merge_rule(stack: Stack) -> Iterator[Finding]:
    """A merge rule makes cloud-init drop the cloud-config that carries it.

    A rule replaces the default one, and is applied even where there is only one part. Without a `dict` merger nothing
    is taken from the part, and neither is it where a merger is not `dict(…)`, `list(…)` or `str(…)`.

    Bad (user-data):
        #cloud-config
        merge_how: list(append)
        packages: [jq]

    Good (user-data):
        #cloud-config
        merge_how: list(append)+dict(no_replace,recurse_list)
        packages: [jq]
    """
    yield from stack.reported("invalid-merge-rule")
