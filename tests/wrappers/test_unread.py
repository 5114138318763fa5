"""An installer's answers and legacy Packer JSON are listed as unchecked, however they are found."""

import pytest

UNREAD = {
    "http/ks.cfg": ("kickstart", "text\nrootpw --lock\n%packages\n@core\n%end\n"),
    "rocky.ks.pkrtpl.hcl": ("kickstart", "lang ${lang}\nautopart\n"),
    "preseed.cfg": ("preseed", "# Locale\nd-i debian-installer/locale string en_GB\n"),
    "autoinst.xml": ("AutoYaST", '<?xml version="1.0"?>\n<profile xmlns="http://www.suse.com/1.0/yast2ns"/>\n'),
    "Autounattend.xml": ("Windows answer", '<?xml version="1.0"?>\n<unattend xmlns="urn:schemas-microsoft-com:unattend"/>\n'),
    "ubuntu.json": ("legacy Packer JSON", '{\n"builders": [{"type": "qemu"}], "provisioners": []}\n'),
}  # fmt: skip
OTHERS = {
    "app.spec": "Name: app\n%package devel\n%post\n%end\n",
    "slapd.conf": "rootdn cn=admin\nrootpw secret\n",
    "make-preseed": "#!/bin/sh\ncat <<END\nd-i debian-installer/locale string en_GB\nEND\n",
    "angular.json": '{"builders": []}\n',
    "pom.xml": "<project/>\n",
}


@pytest.mark.parametrize("name", UNREAD)
@pytest.mark.parametrize("is_named", [False, True])
def test_it_is_listed(lint, name, is_named):
    format, text = UNREAD[name]
    run = lint({name: text}, name if is_named else ".")
    assert run.unchecked == [{"path": name, "line": 2, "reason": f"cfgcheck does not read {format} files"}]


def test_utf_16_is_listed(lint):
    assert lint({"autounattend.xml": UNREAD["Autounattend.xml"][1].encode("utf-16")}).unchecked


@pytest.mark.parametrize("named", [".", "a.pkr.hcl"])
def test_what_packer_serves_is_listed_once(lint, named):
    source = 'source "qemu" "a" {\nhttp_directory = "http"\nboot_command = ["ks=http://a:{{.HTTPPort}}/ks.cfg"]\n}\n'
    run = lint({"a.pkr.hcl": source, "http/ks.cfg": UNREAD["http/ks.cfg"][1]}, named)
    assert [entry["path"] for entry in run.unchecked] == ["http/ks.cfg"]


def test_files_that_resemble_them_are_not(lint):
    assert lint(OTHERS).unchecked == []
