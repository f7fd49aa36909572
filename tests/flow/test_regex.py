"""The analysis of single patterns, with Python's own engine as the oracle where it can be one."""

import random
import re
import warnings

import pytest

from workers.flow.regex import proofs
from workers.flow.regex.backtracking import EXPONENTIAL, UNDECIDED, worst_attack
from workers.flow.regex.dialects import DIALECTS
from workers.flow.regex.matcher import Matcher
from workers.flow.regex.parser import parse
from workers.flow.regex.tree import Budget

FRAGMENTS = ("a", "b", "\n", "ab", "^b", "\n…")


def matches(pattern, dialect, text, mode="search"):
    return Matcher(parse(pattern, dialect), Budget(10**6)).run(text, mode)[0]


def generated(chance, depth=3):
    if not depth or chance.random() < 0.2:
        return chance.choice(["a", "b", "[ab]", ".", r"\s", "[^b]", r"\n", "^", "$", r"\b", r"\Z"])
    one, other = generated(chance, depth - 1), generated(chance, depth - 1)
    repeated = f"(?:{chance.choice('ab.')}{one}){chance.choice(['*', '+', '?', '*?', '{2}', '{1,2}', '{2,9}'])}"
    return chance.choice([one + other, one + other, f"(?:{one}|{other})", repeated, f"(?{chance.choice('=!')}{one})"])


def trials(seed):
    chance = random.Random(seed)
    for _ in range(150):
        pattern = chance.choice(["", "", "(?m)", "(?s)"]) + generated(chance)
        texts = ["".join(chance.choices("ab\n ", k=chance.randint(1, 4))) for _ in range(25)]
        yield pattern, texts


def holds(text, fragment):
    return re.search(fragment.replace("…", "."), text, re.DOTALL) is not None


def test_the_matcher_agrees_with_python():
    for pattern, texts in trials(1):
        for text in texts:
            found = re.search(pattern, text)
            assert matches(pattern, "python", text) == ([found.span()] if found else []), (pattern, text)


@pytest.mark.parametrize(("mode", "function"), [("whole", re.fullmatch), ("start", re.match), ("search", re.search)])
def test_no_text_holds_what_was_proved_absent(mode, function):
    claims = 0
    for pattern, texts in trials(2):
        matched = proofs.absent_if_matched(pattern, "python", mode, FRAGMENTS)
        unmatched = proofs.absent_if_unmatched(pattern, "python", mode, FRAGMENTS)
        for text in texts:
            absent = matched if function(pattern, text) else unmatched
            claims += len(absent)
            assert not [fragment for fragment in absent if holds(text, fragment)], (pattern, text)
    assert claims > 100


def test_no_replaced_character_is_left():
    claims = 0
    for pattern, texts in trials(3):
        replaced = proofs.replaced_characters(pattern, "python", "ab\n")
        claims += len(replaced)
        assert all(set(re.sub(pattern, "", text)).isdisjoint(replaced) for text in texts), pattern
    assert claims > 20


@pytest.mark.parametrize(
    ("dialect", "pattern", "accepted", "refused"),
    [
        ("python", r"(?x) (?P<q>['\"]) \w{,2}  # a comment" + "\n (?P=q)", "'é'", "'a\""),
        ("python", r"[]a]\N{DIGIT ONE}(?i:b)c", "]1Bc", "]1BC"),
        ("javascript", r"(?gi)[^]\u{41}(?<n>b)\k<n>\A{,1}", "\nabba{,1}", "\nabb"),
        ("javascript", r"[\w-.]+", "a-.", "a,"),
        ("php", r"~[[:alpha:]]+\h\Q.*\E~i", "aB .*", "aB xy"),
        ("php", r"{a{2}\R}x", "aa\r\n", "a\n"),
        ("pcre", r"(a)\g{-1}(?#note)\p{Lu}++", "aaB", "aab"),
        ("ruby", r"(?m)\h+.[a-z&&[^x]]", "fF\ny", "fF\nx"),
        ("java", r"\p{Alnum}[a[0-9]](?<!b1)(?>a|ab)c", "a1ac", "a1abc"),
        ("dotnet", r"(?'n'[a-z-[aeiou]])\k'n'", "bb", "aa"),
        ("re2", r"(?P<n>\pN+)[[:^digit:]]\z", "12a", "123"),
    ],
)
def test_each_dialect_s_syntax(dialect, pattern, accepted, refused):
    assert matches(pattern, dialect, accepted, "whole")
    assert not matches(pattern, dialect, refused, "whole")


@pytest.mark.parametrize(
    ("dialect", "pattern", "absent"),
    [
        ("javascript", r"^\w+$", [";", "\n", "\n…"]),
        ("javascript", r"(?m)^\w+$", []),
        ("python", r"^\w+$", [";", "\n…"]),
        ("python", r"^\w+\Z", [";", "\n", "\n…"]),
        ("php", r"/^\w+$/", [";", "\n…"]),
        ("php", r"/^\w+$/D", [";", "\n", "\n…"]),
        ("ruby", r"^\w+$", []),
        ("ruby", r"\A\w+\Z", [";", "\n…"]),
        ("ruby", r"\A\w+\z", [";", "\n", "\n…"]),
        ("re2", r"^\w+$", [";", "\n", "\n…"]),
        ("java", r"\w+", []),
    ],
)
def test_anchors_mean_what_they_do_in_the_dialect(dialect, pattern, absent):
    assert proofs.absent_if_matched(pattern, dialect, "search", (";", "\n", "\n…")) == absent


@pytest.mark.parametrize(
    ("pattern", "mode", "degree"),
    [
        (r"(a+)+$", "start", EXPONENTIAL),
        (r"(a+)+", "whole", EXPONENTIAL),
        (r"(a+)+", "start", 1),
        (r"(a|aa)+$", "start", EXPONENTIAL),
        (r"(a*)*b", "start", EXPONENTIAL),
        (r"(a{1,3})+$", "start", EXPONENTIAL),
        (r"(aaa|aaaaa)*$", "start", EXPONENTIAL),
        (r"(?i)(a|A.?)+$", "start", EXPONENTIAL),
        (r"(\w+\s?)*$", "start", EXPONENTIAL),
        (r"(?=(a+)+b)", "start", EXPONENTIAL),
        (r"""(["'])(\\?.)*?\1""", "start", EXPONENTIAL),
        (r"(a++)+$", "start", 1),
        (r"(?:(?=(a+))\1)+$", "start", 1),
        (r"(\w+\.)+com", "start", 1),
        (r'"(?:[^"\\]|\\.)*"', "start", 1),
        ("(?:\0|\0)*$", "start", 1),
        (r"\s*(.*?)\s*$", "start", 3),
        (r"\d*\.?\d+$", "start", 2),
        (r"\s+$", "search", 2),
        (r"\s+$", "start", 1),
        (r"(?<!\s)\s+$", "search", 1),
        (r"\s{1,256}$", "search", 1),
        (r"\b\w+=", "search", 1),
        (r"^\s*x", "search", 1),
        (r"(?m)^\s*x", "search", 2),
        (r"a.*b|a", "search", 1),
        (r"a.*b|a", "all", 2),
    ],
)
def test_how_time_grows(pattern, mode, degree):
    attack = worst_attack(pattern, "python", mode)
    assert (attack.degree if attack else 1) == degree


def test_growth_depends_on_the_engine():
    growths = [worst_attack(r"^(\w|\d)+$", dialect, "start") for dialect in ("python", "javascript", "re2")]
    assert [attack and attack.degree for attack in growths] == [None, EXPONENTIAL, None]


@pytest.mark.parametrize(
    "pattern",
    ["(" * 500 + "a+" + ")" * 500, "(?:" * 8 + "ab?" + "){60}" * 8, "a?" * 3000 + "b+", "a+("],
    ids=["deep", "counted", "dense", "invalid"],
)
def test_a_pattern_that_is_beyond_the_analysis_is_not_called_safe(pattern):
    assert worst_attack(pattern, "python", "search") == UNDECIDED
    assert proofs.absent_if_matched(pattern, "python", "whole", (";",)) == []


def test_any_text_is_taken_as_a_pattern_without_an_error():
    chance = random.Random(4)
    pieces = [*"\\[](){}?*+|^$-.,&<>=!:#'/\0 019aiPpkgxuQENc", "(?", "[^", "{2,", "\\x{", "[:"]
    parsed = 0
    with warnings.catch_warnings(action="error"):
        for _ in range(3000):
            pattern, dialect = "".join(chance.choices(pieces, k=chance.randint(1, 9))), chance.choice(list(DIALECTS))
            parsed += worst_attack(pattern, dialect, "all") != UNDECIDED
            proofs.absent_if_unmatched(pattern, dialect, "search", FRAGMENTS)
    assert parsed > 500
