"""Renaming, reformatting, extracting a helper and moving it to another file neither lose a finding nor make one.

`SEEDS=2000 pytest tests/flow/test_refactoring.py` looks further.
"""

import os
import random

import pytest

from tests.flow.programs import REFACTORINGS, SINK_BEGINS, SINK_ENDS, program
from tests.flow.projects import hits_in, traced_and_marked
from workers.flow.languages import FRONT_ENDS

SEEDS = range(int(os.environ.get("SEEDS", "50")))


def refactorings_for(seed):
    chance = random.Random(seed)
    return chance.sample(REFACTORINGS, chance.randint(1, len(REFACTORINGS)))


def traced(files, language):
    """The rule and rank of each flow that has a source, and whether it is reported at the program's sink."""
    found = []
    for hit in hits_in({path: code.encode() for path, code in files.items()}, language):
        if hit.steps:
            before = "\n".join(files[hit.file].split("\n")[: hit.line])
            found.append((hit.weakness, hit.severity, SINK_BEGINS in before and SINK_ENDS not in before))
    return found


def listing(seed, files):
    return f"seed {seed}\n" + "\n".join(f"--- {path}\n{code}" for path, code in files.items())


@pytest.mark.parametrize("language", FRONT_ENDS)
def test_a_fault_is_found_before_and_after_it_is_refactored(language):
    for seed in SEEDS:
        for refactorings in ((), refactorings_for(seed)):
            rule, files = program(language, seed, refactorings)
            assert traced(files, language) == [(rule, "BLOCKER", True)], listing(seed, files)


@pytest.mark.parametrize("language", FRONT_ENDS)
def test_its_sanitised_twin_stays_silent(language):
    for seed in SEEDS:
        _, files = program(language, seed, refactorings_for(seed), cleaned=True)
        assert traced(files, language) == [], listing(seed, files)


def test_a_function_may_be_named_like_a_method_that_gives_a_number():
    files = {
        "shop/text.py": "def count(line):\n    return 'wc ' + line",
        "shop/main.py": "import os\nfrom shop.text import count\nos.system(count(input()))  # found",
    }
    traced, marked = traced_and_marked(files)
    assert traced == marked


@pytest.mark.parametrize("module", ["shop", "shop.test/shop", "github.com/acme/shop"])
def test_a_go_package_may_be_named_like_a_version(module):
    files = {
        "go.mod": f"module {module}\n",
        "api/v2/files.go": 'package v2\nimport "os"\nfunc Drop(name string) { os.Remove(name) } // found',
        "main.go": f'package main\nimport ("net/http"; "{module}/api/v2")\n'
        'func h(r *http.Request) { v2.Drop(r.FormValue("a")) }',
    }
    traced, marked = traced_and_marked(files, "go")
    assert traced == marked


def test_a_later_round_of_a_loop_sees_what_replaced_the_result_of_a_call():
    code = """
        import os, shop
        name = shop.first()
        while name:
            os.system(name)  # found
            name = input()
    """
    traced, marked = traced_and_marked(code)
    assert traced == marked
