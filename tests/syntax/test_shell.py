"""The shell parser against bash."""

import shutil
import subprocess

import pytest
from sample_projects import text_of

SNIPPETS = text_of("shell/snippets.txt").strip().split("\n\n")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("snippet", SNIPPETS)
def test_the_parser_agrees_with_bash(lint, snippet):
    script = f"#!/bin/bash -e\n{snippet}\n"
    bash = subprocess.run(["bash", "-n"], input=script, capture_output=True, text=True)
    assert bool(lint({"user-data": script}).of("syntax-error")) == bool(bash.returncode or bash.stderr)
