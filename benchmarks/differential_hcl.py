"""Compare cfgcheck's HCL reader with python-hcl2, on real files and on seeded mutations of them.

    python benchmarks/differential_hcl.py DIRECTORY [--mutants N] [--seed N]

Both trees are written out in one notation, a line for each block and argument, with every operation in brackets. To
python-hcl2 a heredoc is one token, so only its extent is compared. The exit status is 1 if an unchanged file that
python-hcl2 reads is refused, or read otherwise.
"""

from __future__ import annotations

import argparse
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import hcl2
from lark import LarkError, Tree

from cfgcheck.syntax.hcl import nodes as hcl
from cfgcheck.syntax.hcl.parser import parse_file

# How each of python-hcl2's rules is written, from its children; any other is its children run together.
NOTATION = {
    "binary_op": "({}{})",
    "unary_op": "({}{})",
    "conditional": "({}{}{}{}{})",
    "short_index": "[{1}.0]",
    "object_elem": "{0}={2}",
}
SIGNS = '{}[]()",=?:.'


def theirs(node: Any) -> str:
    if not isinstance(node, Tree):
        return str(node) if node.type in ("STRING_CHARS", "TEMPLATE_STRING") else str(node).strip()
    children = [child for child in node.children if getattr(child, "data", "") != "new_line_or_comment"]
    parts = [theirs(child) for child in children if getattr(child, "type", "") != "STRIP_MARKER"]
    match node.data:
        case "expr_term" if parts[0] == "(":
            return parts[1]
        case "int_lit" | "float_lit":
            return number(float(parts[0]))
        case "tuple" | "object":
            return f"{parts[0]}{','.join(part for part in parts[1:-1] if part != ',')}{parts[-1]}"
        case "arguments":
            return "".join(parts).removesuffix(",")
        case "object_elem_key" if re.fullmatch(r"[\w-]+", parts[0]) and getattr(children[0], "children", "")[:1] != [
            "("
        ]:
            return f'"{parts[0]}"'
        case "attr_splat":
            return "[*]" + "".join(parts[1:])
    return NOTATION[node.data].format(*parts) if node.data in NOTATION else "".join(parts)


def their_lines(body: Any) -> Iterator[str]:
    for entry in body.children:
        if entry.data == "attribute":
            yield theirs(entry)
        elif entry.data == "block":
            header = (theirs(child).strip('"') for child in entry.children[:-3] if child.data != "new_line_or_comment")
            yield " ".join(header) + " {"
            yield from their_lines(entry.children[-2])
            yield "}"


def number(value: float) -> str:
    """A sign is part of the number to one reader and an operation to the other."""
    return f"(-{-value!r})" if value < 0 else repr(abs(value))


def ours(node: hcl.Expression | hcl.Part | hcl.Loop | None, text: str) -> str:
    def each(*nodes: hcl.Expression | hcl.Part | hcl.Loop | None, between: str = "") -> str:
        return between.join(ours(inner, text) for inner in nodes)

    match node:
        case None | hcl.Name(name=hcl.SPLAT_ITEM):
            return ""
        case hcl.Constant(value=bool() | None):
            return text[node.start : node.end]
        case hcl.Constant(value=int(value) | float(value)):
            return number(float(value))
        case hcl.Name():
            return node.name
        case hcl.Member():
            return f"{each(node.target)}.{node.name}"
        case hcl.Index():
            return f"{each(node.target)}[{each(node.key)}]"
        case hcl.Splat():
            return each(node.target, node.each, between="[*]")
        case hcl.Call():
            return f"{node.name}({each(*node.arguments, between=',')}{'...' * node.spread})"
        case hcl.ListOf():
            return f"[{each(*node.items, between=',')}]"
        case hcl.ObjectOf():
            return f"{{{','.join(each(*item, between='=') for item in node.items)}}}"
        case hcl.Loop():
            return f"for{node.key + ',' if node.key else ''}{node.value}in{each(node.source)}"
        case hcl.For():
            result = each(node.key, node.value, between="=>") if node.key else each(node.value)
            inside = f"{each(node.loop)}:{result}{'...' if node.grouped else ''}{'if' if node.condition else ''}"
            return f"{{{inside}{each(node.condition)}}}" if node.key else f"[{inside}{each(node.condition)}]"
        case hcl.Conditional():
            return f"({each(node.condition)}?{each(node.then)}:{each(node.otherwise)})"
        case hcl.Operation():
            return f"({each(node.left, node.right, between=node.operator)})"
        case hcl.Interpolation():
            return f"${{{each(node.value)}}}"
        case hcl.IfDirective():
            otherwise = f"%{{else}}{each(*node.otherwise)}" if node.otherwise else ""
            return f"%{{if{each(node.condition)}}}{each(*node.then)}{otherwise}%{{endif}}"
        case hcl.ForDirective():
            return f"%{{{each(node.loop)}}}{each(*node.body)}%{{endfor}}"
        case hcl.Template(form=hcl.Form.QUOTED):
            return f'"{each(*node.parts)}"'
        case hcl.Template():
            return text[node.start : node.end].strip()
    return text[node.start : node.end]


def our_lines(block: hcl.Block, text: str) -> Iterator[str]:
    entries: list[hcl.Attribute | hcl.Block] = [*block.attributes, *block.blocks]
    for entry in sorted(entries, key=lambda entry: entry.start):
        if isinstance(entry, hcl.Attribute):
            yield f"{entry.name}={ours(entry.value, text)}"
        else:
            yield " ".join((entry.type, *entry.labels)) + " {"
            yield from our_lines(entry, text)
            yield "}"


def judge(text: str) -> tuple[str, str]:
    """The verdict, and what there is to see of it."""
    try:
        expected, their_error = list(their_lines(hcl2.parses_to_tree(text).children[0])), ""
    except LarkError as error:
        expected, their_error = [], line_at(text, getattr(error, "pos_in_stream", 0) or 0)
    try:
        file = parse_file(text)
    except hcl.HclError as error:
        shown = f"{error.message}: {line_at(text, error.start)}"
        return ("both refuse", "") if their_error else ("only cfgcheck refuses", shown)
    if their_error:
        return ("both refuse", "") if file.foreign else (f"only python-hcl2 refuses{legacy(file)}", their_error)
    pairs = zip_longest(our_lines(file.body, text), expected, fillvalue="")
    return next((("read otherwise", f"{a!r:.200} against {b!r:.200}") for a, b in pairs if a != b), ("read alike", ""))


def legacy(file: hcl.HclFile) -> str:
    return ", and cfgcheck reads it as Terraform 0.11" if file.legacy else ""


def line_at(text: str, offset: int) -> str:
    return repr(text[text.rfind("\n", 0, offset) + 1 :].partition("\n")[0].strip()[:100])


def mutate(text: str, chance: random.Random) -> str:
    """Drop, double or replace one sign."""
    at = chance.choice([match.start() for match in re.finditer(f"[{re.escape(SIGNS)}]", text)])
    return text[:at] + chance.choice(("", text[at] * 2, chance.choice(SIGNS))) + text[at + 1 :]


def compare(title: str, texts: dict[str, str]) -> dict[str, list[str]]:
    """The names of the texts, by verdict."""
    verdicts = {name: judge(text) for name, text in texts.items()}
    print(f"{title}: {len(texts)} files; {dict(Counter(verdict for verdict, _ in verdicts.values()))}")
    names = defaultdict(list)
    for name, (verdict, shown) in sorted(verdicts.items(), key=lambda item: item[1]):
        names[verdict].append(name)
        if shown:
            print(f"  {verdict}: {name}: {shown}")
    return names


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--mutants", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    paths = (path for path in sorted(given.directory.rglob("*")) if path.suffix in (".tf", ".tfvars"))
    texts = {str(path.relative_to(given.directory)): path.read_text("utf-8-sig", "replace") for path in paths}
    if not texts:
        parser.error(f"{given.directory} holds no .tf or .tfvars file")
    names = compare("unchanged", texts)
    chance = random.Random(given.seed)
    originals = [name for name in names["read alike"] if "=" in texts[name]]
    picked = chance.choices(originals, k=given.mutants) if originals else []
    compare("mutated", {f"{name}#{index}": mutate(texts[name], chance) for index, name in enumerate(picked)})
    return 1 if names["only cfgcheck refuses"] or names["read otherwise"] else 0


if __name__ == "__main__":
    sys.exit(main())
