"""A report of a hardcoded secret does not repeat it. The findings themselves are in fixtures/lint/secrets*/."""

import pytest
from sample_projects import project


@pytest.mark.parametrize(
    "case",
    [
        "environment-of-a-unit.service",
        "ini-file.yaml",
        "mysql-flag.user-data",
        "password-in-a-url.user-data",
        "piped-to-chpasswd.user-data",
        "placeholder-word.user-data",
        "token-in-a-url.user-data",
    ],
)
def test_the_report_leaves_the_secret_out(lint, case):
    run = lint(project(f"lint/secrets-hardcoded/{case}"))
    [secret] = run.covered("hardcoded-secret")
    assert secret in ("changeme", "wren-Oak-7", "ghp_" + "MadeUp" * 6)
    assert secret not in run.out
