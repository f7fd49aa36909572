"""What makes summarising cheap must not change what it finds."""

import gc
import json
import random
import re

import pytest

from benchmarks.programs import SHAPES, SYNTAX
from benchmarks.scaling import analysed
from tests.flow.projects import hits_in
from workers.flow.catalogue import load_catalogue
from workers.flow.keywords import KeywordIndex, PatternSet
from workers.flow.languages import FRONT_ENDS, load_language
from workers.flow.summarise import summarise

PIECES = ["a", "b", "ab", "A", "_", ".", r"\.", r"\w", "[ab]", "[^a]", "[a-c]", "^", "$", r"\b", "(?=a)", "(?<!b)"]


def random_pattern(rng, depth=2):
    if not depth or rng.random() < 0.3:
        return rng.choice(PIECES)
    choices = (
        "".join(random_pattern(rng, depth - 1) for _ in range(rng.randrange(4))) for _ in range(rng.randint(1, 3))
    )
    return f"(?:{'|'.join(choices)}){rng.choice(['', '', '', '?', '+', '{2}', '{0,2}'])}"


def test_the_index_rules_out_no_expression_that_is_found():
    rng = random.Random(1)
    sources = ["".join(random_pattern(rng) for _ in range(3)) for _ in range(150)]
    patterns, index = [re.compile(source, re.IGNORECASE) for source in sources], KeywordIndex(sources)
    ruled_out = 0
    for _ in range(300):
        text = "".join(rng.choices("abc_. ", k=rng.randrange(7)))
        possible = set(index.find(text))
        assert {number for number, pattern in enumerate(patterns) if pattern.search(text)} <= possible, text
        ruled_out += len(sources) - len(possible)
    assert ruled_out > 3000


def test_a_set_gives_the_same_before_and_after_it_has_made_its_index():
    patterns = PatternSet({"pass": "^pass$", "password": "PASSWORD", "sword": "sword$", "long": "^.{9}"}, re.IGNORECASE)
    texts = ["pass", "password", "passwords", "pa\u017f\u017f", ""]
    expected = [["pass"], ["password", "sword"], ["password", "long"], ["pass"], []]
    assert list(map(patterns.found_in, texts)) == expected
    assert patterns.found_in("x" * 300_000) == ["long"]
    assert list(map(patterns.found_in, texts)) == expected


@pytest.mark.parametrize("language", FRONT_ENDS)
def test_a_summary_leaves_nothing_for_the_collector(language):
    """The worker runs without it, so a cycle would be a leak for each file."""
    ((path, code),) = SHAPES["one function"](SYNTAX[language], ["first", "second"]).items()
    arguments = (path, code.encode(), load_language(language), load_catalogue(language))
    summarise(*arguments)
    gc.collect(1)
    gc.disable()
    try:
        assert summarise(*arguments).occurrences
        assert gc.collect(0) == 0
    finally:
        gc.enable()


@pytest.mark.parametrize("language", FRONT_ENDS)
def test_every_flow_of_the_scaling_benchmark_is_found(language):
    assert [analysed(language, shape, 7).flows for shape in SHAPES] == [7] * len(SHAPES)


def python_summary(code):
    return json.dumps(summarise("app.py", code.encode(), load_language("python"), load_catalogue("python")))


def checked_and_passed(count):
    return "def handle(form):\n" + "".join(f"    assert ok(form['k{n}'])\n    use(form)\n" for n in range(count))


def long_table(count):
    entries = ", ".join(f"'k{n}': {n}" for n in range(count))
    return f"TABLE = {{{entries}}}\n" + "".join(f"def f{n}(): use(TABLE)\n" for n in range(count))


@pytest.mark.parametrize("program", [checked_and_passed, long_table])
def test_twice_the_code_does_not_give_four_times_the_summary(program):
    assert len(python_summary(program(400))) < 2.6 * len(python_summary(program(200)))


def test_what_is_put_into_a_long_table_is_still_followed():
    entries = ", ".join(f"'k{n}': 'true'" for n in range(150))
    code = f"""
        import os, flask
        TABLE = {{{entries}}}
        def run(table): os.system(table["k1"])
        def remember(): TABLE["k1"] = flask.request.args["a"]
        def view():
            run(TABLE)
            local = {{{entries}}}
            os.system(local["k2"])
            os.system((local if wanted() else {{"k2": flask.request.args["a"]}})["k2"])
        """
    assert {hit.line for hit in hits_in(code) if hit.steps} == {4, 10}
