"""MIME, archives, merging, blobs, Jinja and other templates, and Azure's templates."""

import base64
import email
import gzip
import json

import pytest

from cfgcheck.syntax.mime import parse_mime
from cfgcheck.text.mapped import FileText
from cfgcheck.text.source import Source

FAULTY = "#cloud-config\npakages: [git]\n"
HEAD = 'Content-Type: multipart/mixed; boundary="B"\nMIME-Version: 1.0\n\n'
APPEND = "list(append)+dict(no_replace,recurse_list)+str()"


def mime(*parts):
    return HEAD + "".join(f"--B\n{part}\n" for part in parts) + "--B--\n"


def part(kind, body, *headers):
    return "\n".join([f"Content-Type: {kind}", *headers, "", body])


def config(body, *headers):
    return part("text/cloud-config", f"#cloud-config\n{body}", *headers)


def blob(data):
    return base64.encodebytes(data).decode()


JINJA = "## template: jinja\n#cloud-config\n"
BASE64 = "Content-Transfer-Encoding: base64"
CASES = {
    "typed part without a header": (mime(part("text/cloud-config; charset=utf-8", "pakages: [git]")), ["unknown-key"]),
    "plain part": (mime(part("text/plain", FAULTY)), ["unknown-key"]),
    "part in base64": (mime(part("text/cloud-config", blob(FAULTY.encode()), BASE64)), ["unknown-key"]),
    "part in gzip": (mime(part("application/x-gzip", blob(gzip.compress(FAULTY.encode())), BASE64)), ["unknown-key"]),
    "part in quoted-printable": (mime(part("text/cloud-config", "#cloud-config\npaka=\nges: [a=3Db]", "Content-Transfer-Encoding: quoted-printable")), ["unknown-key"]),
    "crlf": (mime(config("pakages: [git]")).replace("\n", "\r\n"), ["unknown-key"]),
    "no closing line": (mime(config("pakages: [git]")).removesuffix("--B--\n"), ["unknown-key"]),
    "text after the closing line": (mime(config("packages: [git]")) + FAULTY, []),
    "boundary that is never used": (mime(config("packages: [git]")).replace('"B"', '"C"'), ["syntax-error"]),
    "no boundary": (mime(config("packages: [git]")).replace('; boundary="B"', ""), ["syntax-error"]),
    "cloud-config typed as a boothook": (mime(part("text/cloud-boothook", "#cloud-config\npackages: [git]")), ["wrong-content-type"]),
    "jinja typed as cloud-config": (mime(part("text/cloud-config", f"{JINJA}fqdn: '{{{{ v1.region }}}}'")), ["wrong-content-type"]),
    "script typed as a boothook": (mime(part("text/cloud-boothook", "#!/bin/sh\ntrue")), []),
    "part for EKS": (mime(part("application/node.eks.aws", "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig")), []),
    "later list replaces": (mime(config("packages: [a]"), config("packages: [b]")), ["part-overwrites-list"]),
    "rule on the earlier part only": (mime(config("packages: [a]", f"Merge-Type: {APPEND}"), config("packages: [b]")), ["part-overwrites-list"]),
    "rule that keeps the earlier list": (mime(config("packages: [a]"), config("packages: [b]", "Merge-Type: dict(no_replace)+list(append)")), ["part-overwrites-list"]),
    "rule in a header": (mime(config("packages: [a]"), config("packages: [b]", f"X-Merge-Type: {APPEND}")), []),
    "rule as a list": (mime(config("packages: [a]"), config("packages: [b]\nmerge_how:\n- {name: list, settings: [append]}\n- {name: dict, settings: [no_replace, recurse_list]}")), []),
    "later list repeats the earlier": (mime(config("packages: [a]"), config("packages: [a, b]")), []),
    "different keys": (mime(config("packages: [a]"), config("timezone: UTC")), []),
    "archive entry as a string": (f"#cloud-config-archive\n- {json.dumps(FAULTY)}\n", ["unknown-key"]),
    "archive entry without a header": ("#cloud-config-archive\n- content: 'pakages: [git]'\n", ["unknown-key"]),
    "boothook": ("#cloud-boothook\n#!/bin/sh\nif true; then\n", ["syntax-error"]),
    "include": ("#include\nhttps://example.com/boot.yaml\n", []),
    "gzip": (gzip.compress(FAULTY.encode()), ["unknown-key"]),
    "base64": (blob(FAULTY.encode()), ["unknown-key"]),
    "damaged gzip": (gzip.compress(FAULTY.encode())[:-12], ["syntax-error"]),
    "gzip of too much": (gzip.compress(b"#" * 5_000_000), ["limit-exceeded"]),
    "jinja, second arm": (JINJA + "{% if v1.a %}\npackages: [a]\n{% else %}\npakages: [a]\n{% endif %}\n", ["unknown-key"]),
    "jinja, arms that exclude each other": (JINJA + "{% if v1.a == 1 %}\nfqdn: a\n{% endif %}\n{% if v1.a == 2 %}\nfqdn: b\n{% endif %}\n", []),
    "jinja, loop and comment": (JINJA + "{# a: b: c #}\npackages:\n{% for a in v1.all %}\n  - {{ a | lower }}\n{% endfor %}\n", []),
    "jinja, raw": (JINJA + "runcmd:\n  - docker ps --format '{% raw %}{{.Names}}{% endraw %}'\n", []),
    "jinja, go's syntax": (JINJA + "runcmd:\n  - docker ps --format '{{.Names}}'\n", ["syntax-error"]),
    "jinja, the shell's length": (JINJA + "runcmd:\n  - echo ${#PATH}\n", ["syntax-error"]),
    "jinja, block never closed": (JINJA + "{% if v1.a %}\nfqdn: a\n", ["syntax-error"]),
    "jinja, end of no block": (JINJA + "fqdn: a\n{% endif %}\n", ["syntax-error"]),
    "jinja is not run": (JINJA + "fqdn: {{ 9 ** 9 ** 9 }}\n{% for a in range(10 ** 12) %}\n{% endfor %}\n", []),
}  # fmt: skip


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_payload(lint, text, expected):
    assert lint({"user-data": text}).shown == expected


@pytest.mark.parametrize(
    "text",
    [
        mime(config("a: 1"), part("text/x-shellscript", "#!/bin/sh\n--Bx\n")),
        mime(config("a: 1")).replace("; boundary", ";\n\tboundary").replace("\n", "\r\n"),
        HEAD.replace('"B"', "B") + "preamble\n--B \nContent-Type: text/plain\n#!/bin/sh\n--B--\nepilogue\n",
        mime(mime(config("a: 1")).replace("B", "C"), "\nno headers"),
    ],
)
def test_parts_are_those_that_pythons_email_finds(text):
    theirs = [each for each in email.message_from_string(text).walk() if not each.is_multipart()]
    ours = parse_mime(FileText(Source("a", text)))
    assert [(str(each.content_type or "text/plain"), each.body.raw.rstrip()) for each in ours] == [
        (each.get_content_type(), each.get_payload().rstrip()) for each in theirs
    ]


def arm(custom_data, **more):
    machine = {"name": "web", "apiVersion": "1", "properties": {"virtualMachineProfile": {"osProfile": {"customData": custom_data}}}}  # fmt: skip
    return json.dumps({"$schema": "deploymentTemplate.json#", **more, "resources": [machine]}, indent=1)


@pytest.mark.parametrize(
    ("text", "rendered"),
    [
        (arm("[base64(concat('#!/bin/sh\necho ''', parameters('a'), ''''))]"), "#!/bin/sh\necho '«parameters('a')»'"),
        (arm("[base64(variables('a'))]", variables={"a": "[format('#!/bin/sh\n{0} {{}}', parameters('b'))]"}, parameters={"b": {"defaultValue": "x"}}), "#!/bin/sh\nx {}"),
        (arm("[base64(replace('#!/bin/sh\nA B', 'A', reference(a('k'), '1').b[0]))]"), "#!/bin/sh\n«reference...» B"),
        (arm("[base64(concat('#!/bin/sh\n', variables('a')))]", variables={"a": "[variables('a')]"}), "#!/bin/sh\n«variables('a')»"),
        (arm(base64.b64encode(b"#!/bin/sh\n").decode()).replace('"name"', '// a\n/* b */ "name"'), "#!/bin/sh\n"),
    ],
)  # fmt: skip
def test_arm_expressions(command, text, rendered):
    assert command({"deploy.json": text}, "render", ".").out == rendered


@pytest.mark.parametrize("text", [arm("[base64(concat('a', ]"), arm("[]"), arm("[)]")])
def test_arm_that_cannot_be_evaluated_is_unchecked(lint, text):
    result = lint({"deploy.json": text})
    assert result.findings == []
    assert "1 place unchecked" in result.err
