"""`orchestrate phase review`: has a reviewer judge the phase, and prints its issues and verdict."""

from collections.abc import Iterator
from typing import Any

import click

from orchestrator.cli.interruptible import run_interruptibly
from orchestrator.cli.options import config_option, setting_options, state_dir_option, table_format_option
from orchestrator.cli.phase_common import project_root, root_option, say_next_step, show
from orchestrator.cli.stderr import complain
from orchestrator.cli.tables import show_json
from orchestrator.reports.wording import fix, place
from orchestrator.settings.table import Topic
from orchestrator.workflow import reviewing
from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.reviewers import REVIEWERS, get_reviewer
from orchestrator.workflow.reviewers.contract import Review
from workers.contract.records import converter

EXAMPLES = """\b
Examples:
  orchestrate phase review
  orchestrate phase review --reviewer cloud --agent-command ./ask-my-model --pass-env MY_API_KEY
  orchestrate phase review --reviewer cloud --base-url http://localhost:11434/v1 --model qwen3
  orchestrate phase review --reviewer panel --agent claude
"""


@click.command("review", epilog=EXAMPLES)
@click.option("--reviewer", type=click.Choice(list(REVIEWERS)), default="local", show_default=True)
@table_format_option
@root_option
@setting_options(Topic.AGENT, Topic.PANEL, Topic.LIMITS, Topic.SANDBOX)
@state_dir_option
@config_option
def command(reviewer: str, output_format: str, **options: Any) -> int:
    """Have the phase reviewed. Once run, it binds: only a passing review lets the phase close."""
    root, chosen = project_root(), get_reviewer(reviewer, **options)
    # A mistyped flag is bad usage. Found during the review, it would be recorded as a verdict that blocks `close`.
    chosen.settings()
    review = run_interruptibly(reviewing.review, root, chosen)
    for notice in review.notices:
        complain(notice)
    if output_format == "json":
        show_json({"verdict": review.verdict, "detail": review.detail, "issues": converter.unstructure(review.issues)})
    else:
        show(*_described(review), f"VERDICT: {review.verdict}")
    if not review.passed:
        raise RefusedError(f"the review ended in {review.verdict}; the phase cannot close until a new review passes")
    say_next_step(root)
    return 0


def _described(review: Review) -> Iterator[str]:
    for issue in review.issues:
        yield f"{issue.severity}  {place(issue)}  {issue.title}"
        if remedy := fix(issue):
            yield f"    {remedy}"
    yield from (f"  {line}" for line in review.detail.splitlines())
