"""`orchestrate explain`: one issue whole; or why a rule exists, and what to do about its findings."""

import difflib
import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from orchestrator.cli.named_issues import find_listing, issue_source_options
from orchestrator.cli.options import config_option, rules_option, table_format_option
from orchestrator.cli.output import stdout_screen
from orchestrator.cli.tables import show_json, show_text
from orchestrator.reports import issue_text, json_report
from orchestrator.settings.layers import load_settings
from orchestrator.stored_runs.issues import Listing
from sandbox.base.errors import UsageError
from sandbox.base.text import printable
from workers.contract.records import converter
from workers.user_rules.bundled import bundled_files
from workers.user_rules.index import Description, described

_EXAMPLES = """\b
Examples:
  orchestrate explain 3fa9                      the issue whose id begins so
  orchestrate explain py-sql-injection
  orchestrate explain sql-injection --language python
  orchestrate explain acme-raw-query --rules security/rules
"""
_WIDTH = 100


@click.command(epilog=_EXAMPLES)
@click.argument("name", metavar="RULE | ISSUE_ID")
@click.option("--language", metavar="NAME", help="Show the examples in this language.")
@rules_option
@table_format_option
@config_option
@issue_source_options
def command(
    name: str,
    language: str | None,
    output_format: str,
    run_id: str | None,
    report: Path | None,
    state_dir: Path | None,
    **flags: Any,
) -> int:
    """Show an issue with its code, its trace and all that was said of it.

    Or say why a rule exists and how to fix its findings, with a faulty and a sound example.
    """
    users = load_settings(flags).rule_files
    may_be_id = re.fullmatch("[0-9a-f]+", name.strip().lower()) or run_id or report
    if may_be_id and find_rule(name, list(described(users))) is None:
        _show_issue(find_listing([name], run_id, report, state_dir), name, output_format)
        return 0
    rules = list(described([*bundled_files(), *users]))
    if (rule := find_rule(name, rules)) is None:
        close = difflib.get_close_matches(name.lower(), [known for one in rules for known in one.names], n=1)
        fix = f"did you mean {close[0]!r}?" if close else "see `orchestrate rules list`, and name yours with --rules"
        raise UsageError(f"there is no rule {name!r:.80} of ours; {fix}")
    if language and language not in rule.examples:
        raise UsageError(f"{rule.id} has no examples in {language!r:.40}; leave out --language")
    if output_format == "json":
        show_json(converter.unstructure(rule))
    else:
        named = (one for one, finding_id in rule.finding_ids if finding_id == name.lower() and one in rule.examples)
        show_text(printable("\n\n".join(explanation(rule, language or next(named, None))), multiline=True) + "\n")
    return 0


def _show_issue(listing: Listing, name: str, output_format: str) -> None:
    [issue] = listing.named([name])
    if output_format == "json":
        show_json(json.loads(json_report.encode(issue)) | {"run_id": listing.report.run_id})
        return
    source = printable(f"In {listing.root} ({listing.report.run_id}).")
    hint = f" To decide on it: orchestrate triage {issue.id}" if issue.is_open else ""
    show_text(f"{issue_text.render(issue, stdout_screen())}\n{source}{hint}\n")


def find_rule(name: str, rules: Sequence[Description]) -> Description | None:
    """By its own id, or by one that its findings have."""
    return next((rule for rule in rules if name.strip().lower() in map(str.lower, rule.names)), None)


def explanation(rule: Description, language: str | None) -> Iterator[str]:
    """In paragraphs. Without a language, the examples are in the first that has any."""
    others = sorted(rule.names - {rule.id})
    yield f"{rule.id}: {rule.title}\n{rule.kind.capitalize()} rule, {rule.cwe}, {rule.severity}"
    yield textwrap.fill(f"Why: {rule.explanation}", _WIDTH)
    yield textwrap.fill(f"Fix: {rule.fix}", _WIDTH)
    language = language or next(iter(rule.examples), "")
    if examples := rule.examples.get(language):
        where = f" ({language})" if language else ""
        for heading, codes in (("Faulty", examples.must_match), ("Sound", examples.must_not_match)):
            for code in codes[:1]:
                yield f"{heading}{where}:\n" + textwrap.indent(textwrap.dedent(code).strip("\n"), "    ")
    if others:
        yield textwrap.fill(f"In reports it is named {', '.join(others)}.", _WIDTH, break_on_hyphens=False)
