"""`orchestrate panel`"""

import itertools
from collections.abc import Container, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click

from orchestrator.cli.driving import launch
from orchestrator.cli.options import config_option, setting_options, state_dir_option
from orchestrator.cli.output import output_options, write_stdout
from orchestrator.cli.progress import progress_options
from orchestrator.cli.terminal_gate import terminal_gate
from orchestrator.panel.attempt import start_panel
from orchestrator.panel.forecast import forecast_panel
from orchestrator.settings.table import PANEL_TOPICS

EXAMPLES = """\b
Examples:
  orchestrate panel --base main                 review this branch
  orchestrate panel --staged --scanners --why "touches billing"
  orchestrate panel --paths src/auth src/db.py --dry-run
  orchestrate panel --working-tree --allow-tools 'Bash(pytest:*)'
  orchestrate panel --base main --prior-findings RUN_ID

\b
Only a panel that converges exits 0. The agent defaults to claude.
"""

# These take a list of words, as in kuang. The first three may have an empty one.
_MAY_BE_EMPTY = ("--paths", "--allow-tools", "--disallow-tools")
_TAKE_SEVERAL = (*_MAY_BE_EMPTY, "--personas", "--prior-findings")


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {name for each in self.params if not getattr(each, "is_flag", False) for name in each.opts}
        return super().parse_args(ctx, list(_one_value_a_flag(args, takes_value)))


def _one_value_a_flag(args: Iterable[str], takes_value: Container[str]) -> Iterator[str]:
    """Turns `--paths a b` into `--paths a --paths b`, since a click option cannot take a list of any length."""
    words = iter(args)
    open_list = None
    for word in words:
        if open_list and not word.startswith("-"):
            yield from (open_list, word)
            continue
        flag = word.partition("=")[0]
        open_list = flag if flag in _TAKE_SEVERAL else None
        if word in _MAY_BE_EMPTY:
            continue
        yield word
        if word in takes_value:
            # The value is passed on unread, since it may look like a flag.
            yield from itertools.islice(words, 1)


@click.command(cls=_Command, epilog=EXAMPLES)
@click.option("--base", metavar="REF", help="Review the commits since the merge base with REF.")
@click.option("--head", metavar="REF", help="The end of those commits, checked out or not.  [default: HEAD]")
@click.option("--staged", is_flag=True, help="Review the index against HEAD.")
@click.option("--working-tree", is_flag=True, help="Review all that is not committed, untracked files too.")
@click.option("--paths", multiple=True, metavar="PATH...", help="Review these files and folders in full.")
@click.option("--repo", default=".", metavar="DIR", help="The repository.  [default: .]")
@click.option("--why", metavar="TEXT", help="Why the review matters.")
@click.option("--what", metavar="TEXT", help="What the change is meant to do.")
@click.option("--in-scope", multiple=True, metavar="TEXT", help="What reviewers should attend to. Repeatable.")
@click.option("--out-of-scope", multiple=True, metavar="TEXT", help="What they should leave alone. Repeatable.")
@output_options
@click.option("--dry-run", is_flag=True, help="Start nothing; print the personas, the surface, argv and an estimate.")
@click.option("--print-skill", is_flag=True, help="Print the SKILL.md that teaches a coding agent to use this command.")
@setting_options(*PANEL_TOPICS)
@config_option
@state_dir_option
@progress_options
def command(repo: str, print_skill: bool, **options: Any) -> int:
    """Have reviewers try to break a change, epoch after epoch, until they converge or a limit is reached."""
    if print_skill:
        write_stdout((Path(__file__).parents[1] / "panel" / "SKILL.md").read_text(encoding="utf-8"))
        return 0
    return launch(partial(start_panel, repo), partial(forecast_panel, repo), terminal_gate, **options)
