"""What a rule can ask about a machine's base system."""

import pytest
from sample_projects import FIXTURES

from cfgcheck.api import Machine, Severity, lint, rule


def machine_of(name, **targets):
    machines = []

    @rule(Severity.INFO)
    def keep_machine(machine: Machine):
        """Hands the machine to the test."""
        machines.append(machine)
        return ()

    lint(name, rules=[keep_machine], targets=targets, directory=FIXTURES / "bin-sh")
    [machine] = machines
    return machine


@pytest.mark.parametrize(
    ("name", "sh"), [("apt.yaml", "dash"), ("apk.yaml", "ash"), ("ec2-user.yaml", "bash"), ("no-sign.yaml", "")]
)
def test_without_a_distribution_sh_is_guessed_from_what_the_machine_uses(name, sh):
    machine = machine_of(name)
    assert (machine.image.sh, machine.sh) == ("", sh)


def test_the_distribution_outranks_the_guess():
    assert machine_of("apt.yaml", distro="rhel").sh == "bash"


def test_a_machine_may_replace_the_sh_of_its_image():
    machine = machine_of("reconfigured.yaml", distro="debian")
    assert (machine.image.sh, machine.sh) == ("dash", "bash")


def test_the_image_is_that_of_the_target():
    image = machine_of("no-sign.yaml", distro="alpine").image
    assert (image.package_managers, image.has_systemd) == (("apk",), False)
    assert "root" in image.accounts
