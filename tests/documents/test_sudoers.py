"""visudo gives the verdict that the sudoers cases in fixtures/lint/files/ expect of cfgcheck."""

import shutil
import subprocess
import sysconfig

import pytest
import yaml
from sample_projects import text_of

# .ci/visudo puts it among the virtual environment's programs.
VISUDO = shutil.which("visudo", path=sysconfig.get_path("scripts")) or shutil.which("visudo")


def written_by(case, status):
    files = yaml.safe_load(text_of(f"lint/files/{case}"))["write_files"]
    return [pytest.param(file["content"], status, id=file["path"].rpartition("/")[2]) for file in files]


@pytest.mark.skipif(not VISUDO, reason="needs visudo, which .ci/visudo installs")
@pytest.mark.parametrize(
    ("content", "status"), written_by("sudoers-valid.yaml", status=0) + written_by("sudoers-invalid.yaml", status=1)
)
def test_visudo_agrees(content, status):
    done = subprocess.run([VISUDO, "-cf", "-"], input=content, text=True, capture_output=True)
    assert done.returncode == status, done.stderr
