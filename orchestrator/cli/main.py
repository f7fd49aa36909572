"""The `orchestrate` command: finds the subcommand, and turns every error into an exit code."""

import gc
import importlib
import os
import sys
from typing import TYPE_CHECKING, NoReturn

import click

from orchestrator import __version__
from orchestrator.cli.stderr import complain, forget_if_closed
from sandbox.base.errors import UsageError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000

# Each name is a module of this package with a `command`. The summaries stand here so that `--help` imports none.
COMMANDS = {
    "run": "Audit a repository in 71 phases.",
    "panel": "Convene adversarial reviewers on a diff or on paths.",
    "resume": "Continue an audit, a panel, a fix or a batch that stopped.",
    "task": "Let your own coding agent do the reviews of a run or panel.",
    "batch": "Audit many targets with one pool and one budget.",
    "merge": "Reduce SARIF and findings files to one ledger.",
    "eval": "Measure a reviewer on known faults and their fixes.",
    "runs": "List the stored runs.",
    "status": "Show how far a run has come.",
    "report": "Write a stored run's report, in any format.",
    "triage": "Record decisions about issues, in the repository's own file.",
    "fix": "Have patches written for issues, and verify them.",
    "publish": "Post a run's new issues on a pull or merge request.",
    "prune": "Delete old runs, cached results and leftover stages.",
    "pipeline": "Show the 71 phases and where each skill comes from.",
    "tools": "Show the scanners found, and how to install the others.",
    "rules": "List the rules, and test your own.",
    "explain": "Show one issue whole, or say why a rule exists.",
    "mcp": "Serve audits, issues and review tasks to a coding agent.",
    "doctor": "Probe isolation, scanners and agents, and name the fixes.",
    "phase": "Keep risky work inside a small, proved phase.",
    "policy": "Classify tool calls and decide on them.",
    "hooks": "Install and check the Claude Code hooks.",
    "multidim": "Frame an analysis, and validate the filled frame.",
}

EXAMPLES = """\b
Examples:
  orchestrate run .                             audit with scanners alone
  orchestrate run . --agent claude              add the model-guided reviews
  orchestrate panel --base main                 review this branch
  orchestrate merge a.sarif b.sarif -o all.html
  orchestrate resume                            continue the latest unfinished run

\b
Exit codes: 0 GOOD, 1 BAD, 2 bad usage, 3 UGLY, 4 INCOMPLETE, 70 our bug, 130 or 143 interrupted.
Completion: eval "$(_ORCHESTRATE_COMPLETE=bash_source orchestrate)"; also zsh_source and fish_source.
"""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"orchestrator.cli.{cmd_name}").command
        _hand_down_examples(command, f"orchestrate {cmd_name}")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0], COMMANDS, n=1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {close[0]!r}?" if close else ""))
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """Click's own would import every command at each press of Tab."""
        from click.shell_completion import CompletionItem

        commands = [CompletionItem(name, help=about) for name, about in COMMANDS.items() if name.startswith(incomplete)]
        return [*commands, *click.Command.shell_complete(self, ctx, incomplete)]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


def _hand_down_examples(group: click.Command, path: str) -> None:
    """A subcommand without examples of its own shows those of its group that use it."""
    for name, command in getattr(group, "commands", {}).items():
        lines = [line for line in (group.epilog or "").splitlines() if f"{path} {name} " in f"{line} "]
        command.epilog = command.epilog or "\n".join(["\b", "Examples:", *lines])


@click.group(
    cls=_LazyGroup,
    epilog=EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="orchestrate")
def cli() -> None:
    """Sandboxed, resumable code audits and adversarial review panels, reduced to one ledger."""


def main() -> NoReturn:
    # Nearly all that a command allocates lives to its end, so the collector's usual pace only costs time.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    code = _exit_code()
    forget_if_closed()
    # Spares the interpreter a last collection of it all at exit.
    gc.freeze()
    sys.exit(code)


def _exit_code() -> int:
    try:
        return int(cli.main(prog_name="orchestrate", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "orchestrate"
        return _fail(f"{' '.join(error.format_message().split())} See `{command} --help`.", 2)
    except (UsageError, click.ClickException) as error:
        return _fail(str(error), 2)
    except (KeyboardInterrupt, click.Abort):
        return _fail("interrupted", 130)
    except Exception as error:  # noqa: BLE001 - the one place where our own bugs become an exit code
        from workers.contract.exceptions import is_storage_error

        if isinstance(error, OSError) and is_storage_error(error):
            return _fail(f"cannot write: {error.strerror}; make room, or write elsewhere", 2)
        return _fail(f"internal error ({type(error).__name__}); the traceback is in {_save_traceback()}", 70)


def _fail(message: str, code: int) -> int:
    complain(message)
    return code


def _save_traceback() -> str:
    import tempfile
    import traceback

    from sandbox.redaction import redact

    descriptor, path = tempfile.mkstemp(prefix="orchestrate-crash-", suffix=".txt")
    with os.fdopen(descriptor, "w", errors="backslashreplace") as file:
        file.write(redact(traceback.format_exc()))
    return path
