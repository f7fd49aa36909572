"""`orchestrate eval`: measures a reviewer on known faults."""

from pathlib import Path
from typing import Any

import click

from orchestrator.cli.interruptible import run_interruptibly
from orchestrator.cli.options import config_option, setting_options, state_dir_option, table_format_option
from orchestrator.cli.stderr import say
from orchestrator.cli.tables import aligned, show_json, show_text
from orchestrator.engine.store import Store
from orchestrator.evaluation import summary
from orchestrator.evaluation.cases import cases_of_fixes, chosen, read_cases
from orchestrator.evaluation.trials import Evaluation, Method, evaluate
from orchestrator.evaluation.versions import Versions
from orchestrator.runs.session import existing_folder, open_session
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import SPECS, Topic, flag_of
from sandbox.base.files import real_path, user_path
from sandbox.base.text import printable

EXAMPLES = """\b
Examples:
  orchestrate eval cases.json --agent claude --model haiku --cost-budget 10
  orchestrate eval --fix 4f2a9c1 --fix v2.3.1 --agent codex
  orchestrate eval cases.json --only 21         the code scan alone
  orchestrate eval cases.json --agent host      hand the reviews out as tasks

\b
Budgets of tokens and dollars hold for the whole evaluation. It exits 4 until every case is scored, and then 0.
"""

_OF_AUDITS = ("only", "skip", "as_application", "skill_root")
_OF_PANELS = ("personas", "scanners", "max_epochs")
_TOPICS = (Topic.AGENT, Topic.LIMITS, Topic.SANDBOX)
_LEFT_OUT = tuple(
    name
    for name, spec in SPECS.items()
    if name == "keep_going" or (spec.topic not in _TOPICS and name not in (*_OF_AUDITS, *_OF_PANELS))
)
_INCOMPLETE = 4


@click.command(epilog=EXAMPLES)
@click.argument("file", metavar="[CASES]", required=False, type=click.Path(readable=False))
@click.option("--fix", "fixes", multiple=True, metavar="REF", help="Review the parent of this fix. Repeatable.")
@click.option("--repo", default=".", metavar="DIR", help="The repository of --fix.  [default: .]")
@click.option("--repos", metavar="DIR", help="Where the cases' clones are.  [default: beside CASES]")
@click.option("--cache", metavar="DIR", help="Where versions are unpacked.  [default: in the user's cache folder]")
@click.option("--case", "ids", multiple=True, metavar="ID", help="Only this case. Repeatable.")
@click.option("--language", "languages", multiple=True, metavar="NAME", help="Only its cases. Repeatable.")
@click.option("--panel", is_flag=True, help="Convene a panel instead of an audit.")
@click.option("--whole", is_flag=True, help="Review the whole tree in every phase, not only the labelled files.")
@click.option("--no-fixed", is_flag=True, help="Do not review the fixed versions.")
@table_format_option
@setting_options(*Topic, without=_LEFT_OUT)
@config_option
@state_dir_option
def command(
    *,
    file: str | None,
    fixes: tuple[str, ...],
    repo: str,
    repos: str | None,
    cache: str | None,
    ids: tuple[str, ...],
    languages: tuple[str, ...],
    panel: bool,
    whole: bool,
    no_fixed: bool,
    output_format: str,
    state_dir: Path | None,
    **flags: Any,
) -> int:
    """Review code with known faults, before and after the fix, and count what is found. Ask again to continue."""
    if bool(file) == bool(fixes):
        raise click.UsageError("Give either a file of CASES or --fix REF.")
    if misplaced := [name for name in (_OF_AUDITS if panel else _OF_PANELS) if flags[name]]:
        raise click.UsageError(f"{flag_of(misplaced[0])} {'does not go with' if panel else 'needs'} --panel.")
    store = Store.at(state_dir)
    labelled = read_cases(user_path(file)) if file else []
    clones = existing_folder(repos, "--repos") if repos else user_path(file or ".").absolute().parent
    unpacked = real_path(user_path(cache)) if cache else store.tool_cache() / "versions"

    async def work() -> Evaluation:
        async with open_session(store, load_settings(flags), None) as session:
            cases = labelled or await cases_of_fixes(session.pool, existing_folder(repo, "the repository"), fixes)
            method = Method(flags=flags, panel=panel, whole=whole, with_fixed=not no_fixed)
            versions = Versions(pool=session.pool, cache=unpacked, repos=clones)
            return await evaluate(chosen(cases, ids, languages), method, store, versions, say)

    evaluation = run_interruptibly(work)
    if output_format == "json":
        show_json(summary.as_document(evaluation))
    else:
        lines = map(printable, summary.sentences(evaluation))
        show_text("\n".join([aligned(summary.rows(evaluation)), *lines, ""]))
    totals = summary.totals_of(evaluation)
    return _INCOMPLETE if totals.waiting or totals.unfinished else 0
