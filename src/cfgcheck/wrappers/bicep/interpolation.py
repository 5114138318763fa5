"""`${name}` where Bicep does not fill it in: in a string of several lines, or in a file that is loaded."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from cfgcheck.core.finding import Finding, Severity
from cfgcheck.syntax.azure.nodes import Template
from cfgcheck.text.mapped import FileText, Text
from cfgcheck.text.source import Source

_USE = r"\$(?<![$\\]\$)\{([a-z]\w*+)\}"
_ASSIGNED = r"\b(\w++)\+?=|\bfor +(\w++)|\b(?:read|local|export|declare)\b([^\n;|&]*+)"
_MAY_BE_FILLED_AT_BOOT = r"(?m)\b(?:envsubst|sed|eval|source|EnvironmentFile|env_file)\b|(?:^|[;&-])[ \t]*+\. "


def not_interpolated(user_data: Text, owners: Mapping[Source, Template]) -> Iterator[Finding]:
    """For the names of parameters and variables that nothing on the machine sets."""
    uses = [use for use in re.finditer(_USE, user_data.raw) if _is_declared(user_data, use, owners)]
    if not uses or re.search(_MAY_BE_FILLED_AT_BOOT, user_data.raw):
        return
    done = {word for groups in re.findall(_ASSIGNED, user_data.raw) for word in " ".join(groups).split()}
    for use in uses:
        line_start = user_data.raw.rfind("\n", max(use.start() - 1000, 0), use.start()) + 1
        if use[1] not in done and not user_data.raw[line_start : line_start + 1000].lstrip().startswith("#"):
            done.add(use[1])
            message = f"Bicep does not fill in `{use[0]}` here, so the machine gets it as it is written"
            hint = "put the value in with replace() or format(); a string in ''' and a loaded file are not interpolated"
            yield Finding(user_data.group(use), message, hint, Severity.WARNING)


def _is_declared(user_data: Text, use: re.Match[str], owners: Mapping[Source, Template]) -> bool:
    """An escaped `$` does not come straight from a file."""
    file, _ = user_data.atom_at(use.start())
    owner = owners.get(file.source) if isinstance(file, FileText) else None
    return owner is not None and (use[1] in owner.parameters or use[1] in owner.variables)
