"""Quadlets: the facts that they give, and whether Podman's own generator agrees on which it refuses.

The comparison needs the generator, in its usual place or in QUADLET. It only prints what it would write.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest
from sample_projects import FIXTURES, TYPO, text_of, write

GENERATOR = shutil.which(os.environ.get("QUADLET", "/usr/libexec/podman/quadlet"))
IMAGE = "[Container]\nImage=docker.io/library/nginx:1.27\n"
BUILD = "[Build]\nImageTag=localhost/a\n"
CASES = [
    *(("a.container", IMAGE + more) for more in (
        "", "Imgae=x\n", "X-Note=1\n", "[X-Notes]\nA=1\n", "[Quadlet]\nDefaults=no\n", "Rootfs=/srv\n", "Group=1\n",
        "User=1\nGroup=1\n", "Pod=b\n", "Pod=b.pod\n", "Network=b.network\n", "Volume=b.volume:/b\n", "Volume=/b.volume:/b\n",
        "Mount=type=volume,source=b.volume,target=/b\n", "[Unit]\nAfter=b.container\n", "ReloadCmd=a\nReloadSignal=HUP\n",
        "[Service]\nType=simple\n", "[Service]\nType=oneshot\n", "[Service]\nKillMode=process\n", "[Service]\nRestart: no\n",
        "[Service]\nExecStartPre=/bin/a\n--b=c\n", "Exec=a \\ \n b\n", "Exec=a \\\n\n b\n", "Exec=a\n--b=c\n", "Image=\n",
        "[Install\n", "[Install] # a\n",
    )),
    ("a.container", "\ufeff" + IMAGE), ("a.container", IMAGE.replace("\n", "\r\n")), ("a.container", "A=1\n" + IMAGE),
    ("a.container", "[Container]\n"), ("a.kube", "[Kube]\n"), ("a.kube", "[Kube]\nYaml=a.yaml\n"), ("a.pod", "[Pod]\n"),
    ("a.image", "[Image]\n"), ("a.volume", "[Volume]\nType=tmpfs\n"), ("a.volume", "[Volume]\nDriver=image\n"),
    ("a.volume", "[Volume]\nType=tmpfs\nDevice=tmpfs\n"), ("a.network", "[Network]\nIPRange=10.0.0.0/25\n"),
    ("a.network", "[Network]\nSubnet=10.0.0.0/24\nGateway=10.0.0.1\nGateway=10.0.1.1\n"), ("a.build", BUILD),
    ("a.build", BUILD + "File=Containerfile\n"), ("a.build", BUILD + "File=/srv/Containerfile\n"),
    ("a.build", BUILD + "SetWorkingDirectory=unit\n"), ("a@.volume", "[Volume]\n"), ("a.pod", "[Pod]\nServiceName=b\n"),
]  # fmt: skip


def butane(name, content):
    path = f"/etc/containers/systemd/{name}"
    escaped = content.encode("unicode_escape").decode()
    return f'variant: fcos\nversion: 1.5.0\nstorage:\n  files:\n    - path: {path}\n      contents:\n        inline: "{escaped}"\n'


@pytest.mark.skipif(not GENERATOR, reason="needs Podman's generator")
@pytest.mark.parametrize(("name", "content"), CASES)
def test_the_generator_agrees(lint, command, tmp_path, name, content):
    write(tmp_path / "units", {name: content})
    settings = {"QUADLET_UNIT_DIRS": str(tmp_path / "units")}
    printed = subprocess.run([GENERATOR, "-dryrun"], env=settings, capture_output=True, text=True).stdout
    services = re.findall(r"(?m)^---(.+)---$", printed)
    files = {"host.bu": butane(name, content)}
    refusals = [each for each in lint(files).findings if re.search("Quadlet (?:refuse|makes no)", each["message"])]
    assert len(refusals) == (0 if services else 1)
    assert all(service in command(files, "show", ".").out for service in services)


def test_show_has_the_services_and_their_ports(command):
    shown = command({"host.bu": text_of("lint/systemd-quadlets/whole-application.bu")}, "show", ".").out
    for fact in ("shop-pod.service", "worker@1.service", "db-image.service", "8080/tcp"):
        assert fact in shown


def test_a_fix_reaches_a_quadlet_in_a_string(command):
    right = butane("a.container", IMAGE + "[Install]\nWantedBy=multi-user.target\n")
    result = command({"host.bu": right.replace("Image=", "image=")}, "lint", "--fix", ".")
    assert (result.folder / "host.bu").read_text() == right


def test_a_comment_suppresses(lint):
    assert lint(IMAGE + "# cfgcheck: ignore[unknown-directive]\nNewKey=1\n", "a.container").shown == []


def test_other_machines_load_none_of_its_code(tmp_path):
    write(
        tmp_path,
        {"user-data": TYPO, "a.network": (FIXTURES / "lint/systemd-quadlets/whose-network/10-eth.network").read_text()},
    )
    code = (
        "import sys, cfgcheck.api as api; api.lint('.'); print([name for name in sys.modules if '.quadlet.' in name])"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stdout == "[]\n"
