import base64
from textwrap import indent

import pytest

FAULTY = "#cloud-config\nwrite_files:\n  - path: /etc/systemd/system/a.service\n    content: |\n      [Service]\n      ExecStart=/bin/date +%F\n"
ENCODED = base64.b64encode(FAULTY.encode()).decode()


def manifest(kind, body):
    return f"apiVersion: v1\nkind: {kind}\nmetadata: {{name: one}}\n{body}\n"


def block(key, text, depth):
    return indent(f"{key}: |\n{indent(text, '  ')}", " " * depth)


VM = manifest("VirtualMachineInstance", f"spec:\n  volumes:\n    - cloudInitNoCloud:\n{block('userData', FAULTY, 8)}")


@pytest.mark.parametrize(
    "source",
    [
        VM,
        manifest("List", f"items:\n  -\n{indent(VM, '    ')}"),
        manifest("Pipeline", f"spec:\n{block('manifest', VM, 2)}"),
        manifest("Secret", f"stringData:\n{block('userdata', FAULTY, 2)}"),
        manifest("ConfigMap", "data: {}") + "---\n" + manifest("ConfigMap", f"data:\n{block('anything', FAULTY, 2)}"),
        manifest(
            "KubeadmConfig",
            "spec:\n  preKubeadmCommands:\n    - |\n      cat > /etc/systemd/system/a.service <<EOF\n      [Service]\n      ExecStart=/bin/date +%F\n      EOF",
        ),
        manifest(
            "KubeadmConfig",
            "spec:\n  files:\n    - path: /etc/systemd/system/a.service\n"
            + block("content", "[Service]\nExecStart=/bin/date +%F\n", 6),
        ),
    ],
)
def test_the_finding_points_into_the_manifest(lint, source):
    assert lint(source, "objects.yaml").covered("unescaped-percent") == ["%F"]


@pytest.mark.parametrize(
    "source",
    [
        manifest("Secret", f"data:\n  value: {ENCODED}"),
        manifest(
            "VirtualMachineInstance",
            f"spec:\n  volumes:\n    - cloudInitConfigDrive:\n        userDataBase64: {ENCODED}",
        ),
    ],
)
def test_base64_is_undone(lint, source):
    assert lint(source, "objects.yaml").covered("unescaped-percent") == [ENCODED]


def test_plain_text_where_base64_belongs(lint):
    assert lint(manifest("Secret", f"data:\n{block('userdata', FAULTY, 2)}"), "objects.yaml").of(
        "wrong-user-data-encoding"
    )


def test_inline_user_data_has_a_limit(lint):
    assert lint(VM.replace("#cloud-config", "#cloud-config\n          #" + "x" * 2048), "objects.yaml").of(
        "user-data-too-large"
    )


def test_an_applications_own_user_data_is_not_ours(lint):
    assert not lint(manifest("Secret", "stringData:\n  userData: name=ann"), "objects.yaml").findings
