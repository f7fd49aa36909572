"""`orchestrate rules`: lists the rules, and runs their examples."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import click

from orchestrator.cli.interruptible import run_interruptibly
from orchestrator.cli.options import config_option, rules_option, state_dir_option, table_format_option
from orchestrator.cli.tables import show_json, show_rows, show_text
from orchestrator.engine.store import Store
from orchestrator.runs.session import open_session
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import Settings
from sandbox.base.text import counted, printable
from workers.contract.rule_file import RuleFile, RuleKind
from workers.scanners.astgrep import AstGrep
from workers.scanners.rule_examples import Result, flow_results, syntax_results, text_results
from workers.scanners.user_patterns import UserSyntaxRules
from workers.user_rules.bundled import bundled_files
from workers.user_rules.index import described

_EXAMPLES = """\b
Examples:
  orchestrate rules list
  orchestrate rules list --rules security/rules
  orchestrate rules test security/rules
"""


@click.group(epilog=_EXAMPLES)
def command() -> None:
    """List the rules, and test your own."""


@command.command("list")
@rules_option
@table_format_option
@config_option
def list_rules(output_format: str, **flags: Any) -> int:
    """Show our rules, and then yours. `orchestrate explain` tells more of each."""
    own = load_settings(flags).rule_files
    own_ids = {rule["id"] for file in own for rule in file.rules}
    rows = [
        {
            **{key: getattr(rule, key) for key in ("id", "kind", "severity", "cwe", "title", "languages")},
            "from": rule.file if rule.id in own_ids else "built in",
            "finding_ids": sorted({name for _, name in rule.finding_ids}),
        }
        for rule in described([*bundled_files(), *own])
    ]
    show_rows(rows, output_format, ("id", "kind", "severity", "cwe", "title", *["from"] * bool(own), "languages"))
    return 0


@command.command("test")
@click.argument("rules", metavar="[DIR]...", nargs=-1, type=click.Path(exists=True))
@table_format_option
@config_option
@state_dir_option
def test_rules(output_format: str, state_dir: Path | None, **flags: Any) -> int:
    """Check rule files and run their examples. Exits with 1 if one fails.

    Without DIR, it tests the rules that your settings name, or else ours.
    """
    settings = load_settings(flags)
    own = settings.rule_files
    files = own or bundled_files()
    results = [*flow_results([file for file in files if file.kind is RuleKind.FLOW], own)]
    results += [result for file in files if file.kind is RuleKind.TEXT for result in text_results(file)]
    if syntax := [file for file in files if file.kind is RuleKind.SYNTAX]:
        results += run_interruptibly(_syntax_results, Store.at(state_dir), settings, syntax)
    untested = _untested(own, results)
    failed = [result for result in results if result.fault]
    if output_format == "json":
        show_json(
            {"passed": len(results) - len(failed), "failed": list(map(attrs.asdict, failed)), "untested": untested}
        )
    else:
        total = f"{counted(len(results), 'example')}: {len(results) - len(failed)} passed, {len(failed)} failed."
        show_text(printable("\n".join([*map(_shown, failed), *untested, total]), multiline=True) + "\n")
    return int(bool(failed or untested))


async def _syntax_results(store: Store, settings: Settings, files: Sequence[RuleFile]) -> list[Result]:
    scanner = UserSyntaxRules("examples", files) if settings.rule_files else AstGrep()
    async with open_session(store, settings, None) as session:
        return await syntax_results(files, scanner, session.pool)


def _untested(files: Sequence[RuleFile], results: Sequence[Result]) -> list[str]:
    """A rule that no example shows at work may well report nothing."""
    shown = {result.rule for result in results if result.key == "must_match"}
    lacking = [
        f"{file.name}: rule {rule['id']} has no must_match example; add one."
        for file in files
        for rule in file.rules
        if rule["id"] not in shown
    ]
    return lacking or ([] if results else ["There is no example to run; add an [[example]]."])


def _shown(result: Result) -> str:
    code = textwrap.indent(textwrap.dedent(result.code).strip("\n"), "    ")
    return f"{result.file}: rule {result.rule}: this {result.key} example {result.fault}:\n{code}\n"
