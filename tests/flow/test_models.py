"""Every example in the models, and that the models name only what is defined."""

import pytest

from tests.flow.projects import hits_in
from workers.flow.catalogue import load_catalogue
from workers.flow.languages import FRONT_ENDS
from workers.flow.walker.behaviours import BEHAVIOURS
from workers.flow.walker.conditions import PREDICATES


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


@pytest.mark.parametrize("language", FRONT_ENDS)
def test_models_name_only_what_is_defined(language):
    catalogue = load_catalogue(language)
    assert {step["behaviour"] for step in catalogue.lists["step"] if "behaviour" in step} <= set(BEHAVIOURS)
    for entry in (entry for entries in catalogue.lists.values() for entry in entries if isinstance(entry, dict)):
        conditions = {*entry.get("when", {}).values(), *entry.get("unless", {}).values()} - set(PREDICATES)
        assert all(map(catalogue.pattern, conditions))
        catalogue.marks(name for key in ("hazards", "restores", "clears", "safe_for") for name in entry.get(key, ()))
