"""Every example in the models, and that our rule files have no mistake."""

from collections import Counter

import pytest

from tests.flow.projects import hits_in
from workers.contract.rule_file import RuleKind
from workers.flow.catalogue import load_catalogue
from workers.flow.languages import FRONT_ENDS
from workers.user_rules.bundled import bundled_files
from workers.user_rules.checking import check_meanings, check_shape
from workers.user_rules.index import described


def examples(kind):
    return [
        pytest.param(language, one.rule, {one.file: code} if one.file else code, id=f"{language}-{one.rule}-{number}")
        for language in FRONT_ENDS
        for one in load_catalogue(language).examples
        for number, code in enumerate(getattr(one, kind))
    ]


@pytest.mark.parametrize(("language", "rule", "code"), examples("must_match"))
def test_a_rule_reports_its_examples(language, rule, code):
    assert rule in {hit.weakness for hit in hits_in(code, language)}


@pytest.mark.parametrize(("language", "rule", "code"), examples("must_not_match"))
def test_a_rule_passes_its_counterexamples(language, rule, code):
    assert rule not in {hit.weakness for hit in hits_in(code, language)}


@pytest.mark.parametrize("language", FRONT_ENDS)
def test_every_rule_with_a_sink_has_both_kinds_of_example(language):
    catalogue = load_catalogue(language)
    reported = {sink.rule for sink in catalogue.sinks}
    assert reported <= {one.rule for one in catalogue.examples if one.must_match}
    assert reported <= {one.rule for one in catalogue.examples if one.must_not_match}


def test_our_own_files_pass_the_checks_that_users_files_get():
    files = bundled_files()
    for file in files:
        check_shape(file)
    check_meanings(files)

    assert {file.kind for file in files} == set(RuleKind)
    assert [name for name, count in Counter(rule.id for rule in described(files)).items() if count > 1] == []
