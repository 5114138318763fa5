"""The HCL evaluator as another format would use it, with no Terraform module around it."""

import subprocess
import sys
from functools import partial

import pytest
from sample_projects import FIXTURES

from cfgcheck.core.files import Files
from cfgcheck.core.reading import Given, Reading
from cfgcheck.syntax.hcl.parser import parse_hcl
from cfgcheck.text.locate import locate
from cfgcheck.wrappers.hcl import values
from cfgcheck.wrappers.hcl.blocks import Body
from cfgcheck.wrappers.hcl.evaluation import evaluating
from cfgcheck.wrappers.hcl.scope import Environment, Scope
from cfgcheck.wrappers.hcl.variants import variants

FOLDER = FIXTURES.resolve() / "hcl-format"


def user_data(body):
    return [str(body.member("user_data").text)]


def read(reading, name, *, in_variants=False, environment=Environment):
    """The user-data of one block of the fixture."""
    text = reading.read(FOLDER / "image.hcl")
    (block,) = (block for block in parse_hcl(text).body.blocks if block.labels == (name,))
    with evaluating(reading, FOLDER, tool="Imager") as evaluation:
        body = Body(block, Scope(environment(evaluation), text))
        if not in_variants:
            return user_data(body)
        return [
            text for variant in variants(evaluation, body.header, partial(user_data, body)) for text in variant.results
        ]


@pytest.fixture
def reading():
    return Reading(FOLDER, Given(), Files(FOLDER))


def test_the_evaluator_loads_nothing_of_terraform():
    code = (
        "import importlib, pkgutil, sys, cfgcheck.wrappers.hcl as hcl\n"
        "for module in pkgutil.walk_packages(hcl.__path__, 'cfgcheck.wrappers.hcl.'):\n"
        "    importlib.import_module(module.name)\n"
        "print([name for name in sys.modules if name.startswith('cfgcheck.wrappers.terraform')])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_functions_and_templates_are_evaluated(reading):
    assert read(reading, "template") == ['#!/bin/sh\necho "WEB ${region}" > /etc/role\n']
    assert list(reading.kinds.values()) == ["template"]


@pytest.mark.parametrize("in_variants", [False, True])
@pytest.mark.parametrize(
    ("block", "rule", "covered"),
    [
        ("missing-file", "missing-template-file", 'file("absent.sh")'),
        ("template", "missing-template-variable", "region"),
        ("invalid-value", "invalid-terraform-value", '${["a", "b"]}'),
        ("shell-variable", "unescaped-shell-variable", "${HOME}"),
    ],
)
def test_findings_reach_the_reading_unasked(reading, block, rule, covered, in_variants):
    read(reading, block, in_variants=in_variants)
    (reported,) = reading.findings
    source, start, end = locate(reported.finding.at)
    assert (reported.rule, source.text[start:end]) == (rule, covered)
    assert "Imager" in reported.finding.message


def test_an_undecided_directive_is_listed_as_unchecked(reading):
    read(reading, "undecided")
    assert [gap.at.raw for gap in reading.unchecked_entries] == ["%{ if own_function() }"]


def test_variants_decide_a_directive(reading):
    assert any("echo one" in text for text in read(reading, "undecided", in_variants=True))
    assert reading.unchecked_entries == []


def test_an_unknown_input_gives_a_variant_for_each_arm(reading):
    assert read(reading, "conditional", in_variants=True) == ["#!/bin/sh -x\n", "#!/bin/sh\n"]


def test_an_environment_gives_names_their_values(reading):
    class WithoutDebug(Environment):
        def root(self, name, at):
            return values.record(at, debug=values.boolean(at, False))

    assert read(reading, "conditional", in_variants=True, environment=WithoutDebug) == ["#!/bin/sh\n"]
