"""Whether Jinja can parse a template. Nothing is compiled or rendered."""

from __future__ import annotations

import re

from cfgcheck.syntax.template.blocks import EXPRESSION, STATEMENT
from cfgcheck.text import limits
from cfgcheck.text.mapped import HOLE, LimitExceeded, ParseError, Text

IGNORED = "cloud-init ignores the whole template"


def check_tags(text: Text) -> None:
    """Raises ParseError for the common mistakes that we can point at more exactly than Jinja does."""
    outside_raw = r"\{%-? *raw *-?%\}[\s\S]*?(?:\{%-? *endraw *-?%\}|\Z)"
    for match in re.finditer(
        rf"{outside_raw}|(?P<go>\{{\{{-? *\.\w+)|{EXPRESSION}|{STATEMENT}|(?P<open>\{{[{{%#])", text.raw
    ):
        if match["go"] or (match["open"] and text.raw.find(match["open"][1].replace("{", "}") + "}", match.end()) < 0):
            what = "is no Jinja expression" if match["go"] else "opens a Jinja tag that is never closed"
            help = "put literal text between {% raw %} and {% endraw %}"
            raise ParseError(text.group(match), f"`{match[0]}` {what}, so {IGNORED}", help)


def jinja_error(text: Text, *extensions: str) -> tuple[Text, str] | None:
    """The line that Jinja refuses and why, unless another tool has yet to fill that line in."""
    from jinja2 import Environment, TemplateSyntaxError

    try:
        Environment(extensions=extensions).parse(text.raw)
    except RecursionError:
        raise LimitExceeded(text[:1], f"nested deeper than {limits.NESTING} levels") from None
    except TemplateSyntaxError as error:
        line = text.lines()[: error.lineno][-1]
        if not re.search(rf"\{{[{{%][^}}]{{0,500}}?(?:{HOLE}|\$\{{)", line.raw):
            return line.strip(), str(error.message).partition(". ")[0].removesuffix(".")
    return None
