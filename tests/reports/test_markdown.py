import re

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from orchestrator.reports import markup
from tests.reports import samples
from workers.contract.finding import Severity

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LINKED_BY_GITHUB = re.compile(r"@\w|#\d|://|www\.|:\w+:|\$|\bGH-\d")
FRAGMENTS = [*"`\\|*_~#<>[]()!&@$-+=:. \n\t\"'a1", "```", "www.", "http://", "&#64;", "&commat;", "<b>", "GH-1", "1. "]


def assert_inert(markdown, allowed):
    for block in PARSER.parse(markdown):
        assert block.type != "html_block" or re.fullmatch(r"(</?(details|summary)>|[\w ,\n])+", block.content)
        for token in block.children or ():
            assert token.type in allowed
            assert token.type != "text" or not LINKED_BY_GITHUB.search(token.content)


@settings(max_examples=600)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=14).map("".join).filter(str.strip))
def test_any_text_stays_one_plain_paragraph(text):
    for markdown in (markup.inline(text), markup.code(text), markup.inline(text, 8)):
        assert [block.type for block in PARSER.parse(markdown)] == ["paragraph_open", "inline", "paragraph_close"]
        assert_inert(markdown, {"text", "code_inline"})


def test_escaped_text_reads_as_it_was_written():
    text = "- a <b> & *c* [d](e) snake_case __init__ 5 | 6 \\ @f g.py."
    assert "".join(token.content for token in PARSER.parse(markup.inline(text))[1].children) == text


def test_code_cannot_close_its_fence():
    [block] = PARSER.parse(markup.fenced("a\n```\n# b\n`````"))
    assert block.content == "a\n```\n# b\n`````\n"


def test_a_hostile_report_is_inert():
    report = samples.hostile()
    markdown = evolve(report, issues=report.issues * 20).to_markdown()
    assert_inert(markdown, {"text", "code_inline", "strong_open", "strong_close"})
    assert markdown.replace("\n", "").isprintable()
    assert "<td>" in PARSER.render(markdown)
    assert "<h1>" not in PARSER.render(markdown)


@pytest.mark.parametrize(
    ("sample", "phrases"),
    [
        (samples.audit, ["BAD", "`app/db.py:12`", "2 sources agree", "**suppressed**", "**unknown**", "**expired**"]),
        (samples.panel, ["Halted with EPOCH", "confirmed by adjudicator", "security: no vote", "**refuted**"]),
    ],
)
def test_a_small_report_is_whole(sample, phrases):
    markdown = sample().to_markdown()
    assert [phrase for phrase in phrases if phrase not in markdown] == []
    assert "Left out" not in markdown


def test_the_steps_of_a_flow_are_a_list():
    markdown = samples.report(samples.issue(evidence="It flows.\na.py:1: read\n\na.py:2: run")).to_markdown()
    assert "- **Why:** It flows.\n  - `a.py:1`: read\n  - `a.py:2`: run\n" in markdown


def test_a_large_report_keeps_the_worst_and_counts_the_rest():
    markdown = samples.report(*samples.many(2000), samples.issue("The worst", Severity.UGLY)).to_markdown()
    left_out = int(re.search(r"Left out to fit the size limit: ([\d,]+) issues", markdown)[1].replace(",", ""))
    assert 50_000 < len(markdown.encode()) < 65_536
    assert "The worst" in markdown
    assert markdown.count("Fault number") + left_out == 2000


def test_the_limit_holds_when_every_part_is_huge():
    report = samples.hostile("<\U0001f600\x00" * 2000)
    lists = ("issues", "incomplete", "notices", "reviewers", "vanished", "suppressions")
    markdown = evolve(report, **{name: getattr(report, name) * 100 for name in lists}).to_markdown()
    assert len(markdown.encode()) < 65_536
