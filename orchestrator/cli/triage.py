"""`orchestrate triage`: record a decision about issues in the repository's own file."""

import os
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import click

from orchestrator.cli.named_issues import find_listing, issue_source_options
from orchestrator.cli.options import table_format_option
from orchestrator.cli.tables import show_json, show_text
from orchestrator.cli.triage_walk import Walk
from orchestrator.ledger.suppressions import Decision
from orchestrator.stored_runs.triage import DAYS_FOR_LATER, OPEN, Choice, Triage, still_to_come
from sandbox.base.errors import UsageError
from sandbox.base.text import printable

_EXAMPLES = """\b
Examples:
  orchestrate triage                            walk through the open issues, one key for each
  orchestrate triage 3fa9 --as false-positive --reason "The name comes from an enum."
  orchestrate triage 3fa9 81c0 --as later --reason "Needs the new API." --ticket SEC-41 --until 2030-06-30
  orchestrate triage 3fa9 --as open             take a decision back
"""


@click.command(epilog=_EXAMPLES)
@click.argument("names", metavar="[ISSUE_ID]...", nargs=-1)
@click.option(
    "--as",
    "decision",
    type=click.Choice([*map(str, Decision), OPEN], case_sensitive=False),
    help="The issue is not real; is a risk that you take; will be fixed later; or is open again.",
)
@click.option("--reason", metavar="TEXT", help="Why. Every decision but `open` needs one.")
@click.option("--owner", metavar="NAME", help="Who answers for it.")
@click.option("--ticket", metavar="TEXT", help="Where it is tracked.")
@click.option(
    "--until",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help=f"The last day on which it holds.  [default: in {DAYS_FOR_LATER} days for `later`, else none]",
)
@click.option(
    "--config", type=click.Path(path_type=Path), metavar="FILE", help="Write to this file, not the repository's."
)
@table_format_option
@issue_source_options
def command(
    names: tuple[str, ...],
    decision: str | None,
    reason: str | None,
    owner: str | None,
    ticket: str | None,
    until: datetime | None,
    config: Path | None,
    output_format: str,
    **source: Any,
) -> int:
    """Record a decision about issues as [[suppress]] entries in the repository's own file, to share through git.

    An id may be cut to its first four characters. Without --as, a terminal asks about each issue in turn.
    """
    if decision is None and (reason is not None or not (os.isatty(0) and os.isatty(1))):
        raise UsageError("give ISSUE_ID, --as and --reason; or, on a terminal, none of them to be asked")
    if decision and not names:
        raise UsageError("--as needs the id of an issue; reports show them, and `orchestrate triage` walks through all")
    choose = partial(Choice, owner=owner, ticket=ticket, until=still_to_come(until.date() if until else None))
    triage = Triage(find_listing(names, **source), config)
    if decision is None:
        Walk(triage, triage.listing.named(names) or triage.undecided(), choose).run()
        return 0
    if decision == OPEN:
        ids = triage.reopen(names)
        lines = [f"{each} is open: {triage.file} has no entry for it now." for each in ids]
    else:
        choice, issues = choose(decision=Decision(decision), reason=reason or ""), triage.listing.named(names)
        triage.decide(issues, choice)
        ids, lines = [issue.id for issue in issues], list(triage.account(issues, choice))
    if output_format == "json":
        show_json({"ids": ids, "as": decision, "file": str(triage.file), "run_id": triage.listing.report.run_id})
    else:
        show_text("".join(f"{printable(line)}\n" for line in lines))
    return 0
