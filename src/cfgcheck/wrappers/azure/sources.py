"""The files beyond the one that is deployed. An ARM template has none; Bicep's reader knows how to open them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from cfgcheck.core.finding import Finding
from cfgcheck.syntax.azure import nodes as n
from cfgcheck.text.mapped import Text
from cfgcheck.wrappers.azure.functions.call import Function


class Sources:
    @property
    def functions(self) -> Mapping[str, Function]:
        """Those that read files."""
        return {}

    def template(self, path: Text) -> n.Template | None:
        """Of a module or an import. None for one that is remote, or cannot be read."""
        return None

    def not_filled_in(self, user_data: Text) -> Iterator[Finding]:
        """Names of the template's that reach the machine as they are written."""
        return iter(())

    def template_of(self, declaration: n.Declaration) -> n.Template | None:
        module = declaration.module
        return self.template(module) if isinstance(module, Text) else module


def registry_module(path: Text) -> tuple[str, str]:
    """The name and the version of a module in Azure's public registry; both empty for any other."""
    found = re.fullmatch(r"br(?:/public:|:mcr\.microsoft\.com/bicep/)([\w/-]++):([\w.-]++)", path.raw)
    return (found[1], found[2]) if found else ("", "")
