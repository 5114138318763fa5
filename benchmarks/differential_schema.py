"""Compare cfgcheck with cloud-init's own JSON Schemas, on real files and on seeded mutations of valid documents.

    python benchmarks/differential_schema.py CLOUD_INIT_CHECKOUT [--corpus DIRECTORY] [--count N] [--seed N]

The valid documents are upstream's examples, and documents drawn at random from upstream's schema so that every key is
reached. The exit status is 1 if less than 99% of the cloud-config that upstream rejects is flagged.
"""

from __future__ import annotations

import argparse
import copy
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from jsonschema import Draft4Validator, FormatChecker, validators

SCHEMA_RULES = {
    *("unknown-key", "missing-key", "invalid-type", "invalid-value", "ignored-key", "deprecated-key"),
    *("conflicting-keys", "retyped-scalar", "command-read-as-mapping", "decimal-file-mode", "invalid-mount"),
}
STRANGERS: list[Any] = [None, True, False, 7, -3, 2.5, "word", "", [], ["word"], [7], {}, {"word": "word"}, [{"a": 1}]]
STRINGS = ["word", "2G", "5", "a:b", "2030-01-02", "rsa_private", "https://example.org/"]


class Case(NamedTuple):
    text: str
    change: str
    base: str | None = None
    """The valid document that this one was made from."""


def draw(root: Any, schema: Any, rng: random.Random) -> Any:
    """A value that is likely to fit the schema; the caller checks that it does."""
    schema = flatten(root, schema, rng)
    if "enum" in schema:
        return rng.choice(schema["enum"])
    types = schema.get("type", "object" if "properties" in schema else "string")
    match types if isinstance(types, str) else rng.choice(types):
        case "object":
            known = schema.get("properties", {})
            names = [
                name for name in known if name in schema.get("required", ()) or rng.random() < 3 / (len(known) + 2)
            ]
            value = {name: draw(root, known[name], rng) for name in names}
            for pattern, sub in schema.get("patternProperties", {}).items():
                value[next(word for word in STRINGS if re.search(pattern, word))] = draw(root, sub, rng)
            if isinstance(schema.get("additionalProperties"), dict):
                value["word"] = draw(root, schema["additionalProperties"], rng)
            return value
        case "array":
            return [draw(root, schema.get("items", {}), rng) for _ in range(schema.get("minItems", 1))]
        case "string" if schema.get("format") == "date":
            return "2030-01-02"
        case "string":
            return next(word for word in STRINGS if re.search(schema.get("pattern", ""), word))
        case other:
            return {"boolean": rng.random() < 0.5, "integer": 2, "number": 3, "null": None}[other]


def flatten(root: Any, schema: Any, rng: random.Random) -> Any:
    """One schema without references, with one of each set of alternatives picked."""
    parts = list(schema.get("allOf", ()))
    parts += [root["$defs"][schema["$ref"].rpartition("/")[2]]] if "$ref" in schema else []
    parts += [rng.choice(schema[word]) for word in ("oneOf", "anyOf") if word in schema]
    merged = dict(schema)
    for part in (flatten(root, part, rng) for part in parts):
        properties = merged.get("properties", {}) | part.get("properties", {})
        merged |= part | ({"properties": properties} if properties else {})
    return merged


def slots(value: Any, path: str = "") -> Iterator[tuple[Any, Any, str]]:
    if not isinstance(value, dict | list):
        return
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys:
        inner = f"{path}[]" if isinstance(value, list) else f"{path}.{key}"
        yield value, key, inner
        yield from slots(value[key], inner)


def mutate(document: Any, rng: random.Random) -> tuple[Any, str]:
    document = copy.deepcopy(document)
    parent, key, path = rng.choice(list(slots(document)))
    change = rng.choice(["replace", "replace", "replace", "delete", "wrap", "quote", "multiply"])
    if change == "replace":
        parent[key] = copy.deepcopy(rng.choice(STRANGERS))
        change = f"= {json.dumps(parent[key])}"
    elif change == "delete":
        del parent[key]
    elif change == "wrap":
        parent[key] = [parent[key]]
    elif change == "quote":
        parent[key] = str(parent[key])
    elif isinstance(parent, list):
        parent.append(copy.deepcopy(parent[key]))
    else:
        parent[f"{key}x"], change = parent.pop(key), "misspell"
    return document, f"{path} {change}"


def loaded(paths: list[Path]) -> Iterator[tuple[Path, str, Any]]:
    """The files that are plain cloud-config; upstream cannot judge a template."""
    for path in paths:
        text = path.read_text(errors="replace") if path.is_file() else ""
        if text.startswith("#cloud-config\n") and not re.search(r"(?m)[$%]\{|\{[{%]|^(coreos|rancher):", text):
            try:
                value = yaml.safe_load(text)
            except yaml.YAMLError:
                continue
            if isinstance(value, dict) and value:
                yield path, text, value


def mutants(oracle: Any, examples: list[Any], header: str, count: int, rng: random.Random) -> Iterator[Case]:
    root = oracle.schema
    sections = root.get("allOf", [root])
    while count:
        base = rng.choice(examples) if examples and rng.random() < 0.3 else draw(root, rng.choice(sections), rng)
        if base and oracle.is_valid(base):
            before = header + yaml.safe_dump(base, width=10_000)
            for _ in range(min(count, 5)):
                document, change = mutate(base, rng)
                yield Case(header + yaml.safe_dump(document, width=10_000), change, before)
                count -= 1


def lint(texts: set[str], name: str) -> dict[str, list[Any]]:
    with tempfile.TemporaryDirectory() as directory:
        paths = {f"{index}/{name}": text for index, text in enumerate(sorted(texts))}
        for path, text in paths.items():
            Path(directory, path).parent.mkdir()
            Path(directory, path).write_text(text)
        command = [str(Path(sys.executable).with_name("cfgcheck")), "lint", "--format=json", "--min-severity=info"]
        run = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    if run.returncode > 1:
        raise SystemExit(run.stderr)
    findings: dict[str, list[Any]] = {text: [] for text in texts}
    for finding in json.loads(run.stdout)["findings"]:
        if finding["rule"] in SCHEMA_RULES:
            findings[paths[finding["path"]]].append(finding)
    return findings


def compare(title: str, oracle: Any, cases: list[Case], name: str) -> float:
    findings = lint({text for case in cases for text in (case.text, case.base) if text}, name)
    missed: Counter[str] = Counter()
    stricter: Counter[str] = Counter()
    rejected = 0
    for case in cases:
        ours = findings[case.text]
        if oracle.is_valid(yaml.safe_load(case.text)):
            stricter.update({f["message"] for f in ours if f["severity"] == "error" and f["rule"] != "invalid-mount"})
            continue
        rejected += 1
        # Only what the mutation brought counts.
        before = Counter(f["message"] for f in findings[case.base]) if case.base else Counter()
        if not Counter(f["message"] for f in ours) - before:
            missed[case.change] += 1
    share = 1 - missed.total() / rejected if rejected else 1
    print(f"{title}: upstream rejects {rejected}, of which {rejected - missed.total()} flagged ({share:.2%});", end=" ")
    print(f"it accepts {len(cases) - rejected}, on which {stricter.total()} errors")
    for label, counter in (("missed", missed), ("error", stricter)):
        for what, times in sorted(counter.items()):
            print(f"  {label} {times:3} {what}")
    return share


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng = random.Random(options.seed)

    def oracle_for(name: str) -> Any:
        schema = json.loads((options.checkout / f"cloudinit/config/schemas/schema-{name}.json").read_text())
        schema.pop("$schema", None)
        # Upstream counts !!binary as a string.
        types = Draft4Validator.TYPE_CHECKER.redefine("string", lambda _, value: isinstance(value, str | bytes))
        validator: Any = validators.extend(Draft4Validator, type_checker=types)  # type: ignore[no-untyped-call]
        return validator(schema, format_checker=FormatChecker(["date"]))

    oracle = oracle_for("cloud-config-v1")
    examples = list(loaded(sorted((options.checkout / "doc").rglob("*"))))
    real = {"examples": examples, "corpus": list(loaded(sorted(options.corpus.rglob("*")))) if options.corpus else []}
    for title, files in real.items():
        compare(title, oracle, [Case(text, path.name) for path, text, _ in files], "user-data")
    cases = list(mutants(oracle, [value for *_, value in examples], "#cloud-config\n", options.count, rng))
    share = compare("cloud-config mutations", oracle, cases, "user-data")
    for name in ("network-config-v1", "network-config-v2"):
        oracle = oracle_for(name)
        compare(f"{name} mutations", oracle, list(mutants(oracle, [], "", options.count // 10, rng)), "network-config")
    return 0 if share >= 0.99 else 1


if __name__ == "__main__":
    sys.exit(main())
