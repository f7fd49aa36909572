import re
from pathlib import Path

import pytest

from tests.checks.python_projects import hits_in
from workers.contract.records import converter
from workers.contract.rule import Rule
from workers.flow.backtracking import backtracks
from workers.flow.catalogue import load_catalogue

RULES = {rule["id"]: converter.structure(rule, Rule) for rule in load_catalogue().rules}


def examples(kind):
    return [
        pytest.param(rule.id, code, id=f"{rule.id}-{number}")
        for rule in RULES.values()
        for number, code in enumerate(getattr(rule, kind))
    ]


@pytest.mark.parametrize(("rule", "code"), examples("must_match"))
def test_a_rule_reports_its_examples(rule, code):
    assert rule in {hit.rule for hit in hits_in(code)}


@pytest.mark.parametrize(("rule", "code"), examples("must_not_match"))
def test_a_rule_passes_its_counterexamples(rule, code):
    assert rule not in {hit.rule for hit in hits_in(code)}


def test_every_rule_has_its_own_id_and_both_kinds_of_example():
    assert len(RULES) == len(load_catalogue().rules)
    assert all(rule.must_match and rule.must_not_match for rule in RULES.values())


def test_sites_name_only_what_is_defined():
    catalogue = load_catalogue()
    from_code = {"route", "html", "post", "guarded_siblings", "only_unguarded"}
    traits = set(catalogue.knowledge["traits"]) | from_code
    labels = set(catalogue.knowledge["sources"]) | set(catalogue.knowledge["key_labels"])
    forms = {"variable", "attribute", "item", "entry", "pair", "keyword", "default", "fallback", "comparison", "return"}
    for site in catalogue.sites:
        named = "|".join([*site.has, *site.lacks, *site.project_has, *site.project_lacks]).split("|")
        assert {trait for trait in named if trait and not trait.startswith("imports ")} <= traits, site
        assert set(site.sources) <= labels, site
        assert set(site.forms) <= forms, site
        assert all(map(catalogue.pattern, [site.binding, *site.when.values(), *site.unless.values()]))


def test_the_manual_lists_every_rule_with_its_cwe():
    manual = (Path(__file__).parents[2] / "docs" / "checks.md").read_text()
    listed = dict(re.findall(r"(?m)^\| `(py-[\w-]+)` \| (\d+) ", manual))
    assert listed == {rule.id: rule.cwe.removeprefix("CWE-") for rule in RULES.values()}


@pytest.mark.parametrize(
    "pattern", [r"(a+)+$", r"(a|aa)+$", r"(a|a)*$", r"(\w+\s?)*$", r"(.*a){20}", r"(\d|\w\w|\w)+$", r"^(([a-z])+.)+$"]
)
def test_ambiguous_repetition_backtracks(pattern):
    assert backtracks(pattern)


@pytest.mark.parametrize(
    "pattern", [r"(ab+)+", r"(\r?\n)+", r"(\w+\.)+com", r"(a++)+", r'(?:[^"\\]|\\.)*', r"(\d{1,3})+(", r"(a+){2}"]
)
def test_other_patterns_do_not(pattern):
    assert not backtracks(pattern)
