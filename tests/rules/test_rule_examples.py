"""Every rule's documented examples, run as they are printed."""

import pytest

from cfgcheck.engine.documentation import documentation_of
from cfgcheck.engine.registry import all_rules

each_rule = pytest.mark.parametrize("rule", all_rules().values(), ids=all_rules())


@each_rule
def test_the_bad_example_is_found(rule, lint):
    page = documentation_of(rule)
    assert page.summary.endswith(".")
    assert lint(page.bad, *page.options).of(rule.id)


@each_rule
def test_the_good_example_gives_no_finding(rule, lint):
    page = documentation_of(rule)
    result = lint(page.good, *page.options)
    assert result.files
    assert result.of(rule.id) == []
    assert result.shown == []
