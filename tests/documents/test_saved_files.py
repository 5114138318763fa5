"""However a file is saved, it gives the clean file's findings, and one more only where its reader refuses it."""

import pytest
from sample_projects import project

CLEAN = project("saved")
UNITS = ["agent.service"]


def accented(text):
    return text.replace("pakages: [git]", "pakages: [café]").replace("env agent", "env café")


# How a file is saved, how to read it back, and the files whose reader then refuses it.
SAVINGS = {
    "crlf": (lambda text: text.replace("\n", "\r\n").encode(), "utf-8", []),
    "no final newline": (lambda text: text.rstrip().encode(), "utf-8", []),
    "bom": (lambda text: text.encode("utf-8-sig"), "utf-8-sig", ["cloud-config.yaml"]),
    "utf-16": (lambda text: text.encode("utf-16"), "utf-16", ["cloud-config.yaml", "main.tf", *UNITS]),
    "utf-16, big-endian": (lambda text: f"\ufeff{text}".encode("utf-16-be"), "utf-16", ["cloud-config.yaml", "main.tf", *UNITS]),
    "latin-1": (lambda text: accented(text).encode("latin-1"), "latin-1", ["cloud-config.yaml", "main.tf", *UNITS]),
}  # fmt: skip


def outcome(lint, name, data, encoding="utf-8"):
    """Each warning and error with the text under it, read from the bytes as they were saved."""
    lines = data.decode(encoding).split("\n")
    result = lint({name: data})
    shown = [finding for finding in result.findings if finding["severity"] != "info"]
    return sorted(
        (finding["rule"], lines[finding["line"] - 1][finding["column"] - 1 : finding["end_column"] - 1])
        for finding in shown
    )


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", CLEAN)
def test_encodings_and_line_ends(lint, name, saving):
    save, encoding, refused = SAVINGS[saving]
    expected = outcome(lint, name, CLEAN[name].encode())
    reported = outcome(lint, name, save(CLEAN[name]), encoding)
    own = [rule for rule, text in reported if (rule, text) not in expected]
    assert expected
    assert set(expected) <= set(reported)
    assert own == (
        ["bad-header" if name.startswith("cloud") and saving != "latin-1" else "syntax-error"]
        if name in refused
        else []
    )
