"""A short, seeded run of benchmarks/fuzz.py, and proof that it notices each kind of bug."""

import importlib.util
from collections import Counter
from pathlib import Path

import pytest
from sample_projects import write

from cfgcheck.api import Finding, Severity
from cfgcheck.engine.documentation import documentation_of
from cfgcheck.engine.registry import all_rules
from cfgcheck.machine.rule import Rule
from cfgcheck.wrappers.registry import FORMATS

HERE = Path(__file__).parents[1]
spec = importlib.util.spec_from_file_location("fuzz", HERE.parent / "benchmarks/fuzz.py")
fuzz = importlib.util.module_from_spec(spec)
spec.loader.exec_module(fuzz)


def test_mutated_examples_cause_no_crash_or_hang(tmp_path, monkeypatch):
    monkeypatch.setattr(fuzz, "HANG_SECONDS", 60)
    for rule in all_rules().values():
        write(tmp_path / rule.id, documentation_of(rule).bad)
    cases = [*fuzz.cases_in(HERE / "fixtures"), *fuzz.cases_in(tmp_path)]
    tally = Counter()
    assert list(fuzz.fuzz(cases, range(1200), 1, tally)) == []
    assert len(tally) > 40


def crash(text):
    return 1 // 0


def stray(text):
    return [Finding(text.cut(len(text) + 1, len(text) + 1), "past the end")]


def spin(text):
    while True:
        pass


@pytest.mark.parametrize(("body", "kind"), [(crash, "ZeroDivisionError"), (stray, "IndexError"), (spin, "Hang")])
def test_a_planted_bug_is_noticed(monkeypatch, body, kind):
    planted = Rule("planted", "own", Severity.ERROR, lambda machine: body(machine.instance.payloads[0].text), True)
    monkeypatch.setattr(fuzz, "all_rules", lambda: {"planted": planted})
    monkeypatch.setattr(fuzz, "HANG_SECONDS", 0.1 if body is spin else 60)
    case = fuzz.Case(FORMATS["user-data"], {"user-data": "#cloud-config\nhostname: web\n"})
    [failure] = fuzz.fuzz([case], range(1), 1, Counter())
    assert kind in failure.kind
