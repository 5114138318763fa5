"""Cloud-configs that a shell script writes, for a machine that it then starts."""

from __future__ import annotations

import re
from collections.abc import Iterator

from cfgcheck.syntax.shell.nodes import Literal
from cfgcheck.syntax.shell.parser import as_unix, parse_shell
from cfgcheck.text.locate import locate
from cfgcheck.text.mapped import Text, concat

_APPENDS = r">>.{0,200}<<|<<.{0,200}>>|\btee +-a\b|\}\s*+>"


def embedded_configs(script: Text) -> Iterator[tuple[Text, Text]]:
    """Each as it is written, and as the shell expands it, with holes. Raises ParseError."""
    for body in parse_shell(as_unix(script)).here_documents:
        if body.written.raw.startswith("#cloud-config\n") and not _configures_the_image(body.written):
            parts = [part.text if isinstance(part, Literal) else part.written.unknown() for part in body.parts]
            if re.search(_APPENDS, script.raw.replace(body.written.raw, "")):
                parts.append(body.written[-1:].unknown("${what the script adds}"))
            yield body.written, concat(parts).within("here-document")


def _configures_the_image(body: Text) -> bool:
    """It goes to /etc/cloud, where other keys hold than in user-data."""
    source, start, _ = locate(body[:1])
    return "cloud.cfg" in source.line(source.position(start)[0] - 1)
