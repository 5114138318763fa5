"""The check of SSH keys against OpenSSH. The other cases are in fixtures/lint/values/."""

import shutil
import subprocess

import pytest


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
@pytest.mark.parametrize("kind", ["rsa", "ecdsa", "ed25519"])
def test_keys_that_openssh_makes_are_valid(lint, tmp_path_factory, kind):
    path = tmp_path_factory.mktemp("keys") / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", path], check=True)
    public_key = path.with_suffix(".pub").read_text()
    assert lint(f"#cloud-config\nssh_authorized_keys:\n  - {public_key}").shown == []
