"""`orchestrate phase`: a bounded phase, from its declaration to its close.

The `PHASE_…` words on stdout are those that scripts written for phases-oss look for.
"""

import os
from pathlib import Path

import click

from orchestrator.cli.interruptible import run_interruptibly
from orchestrator.cli.output import write_stdout
from orchestrator.cli.phase_common import FILE, announce, project_root, root_option, show, timeout_option
from orchestrator.cli.phase_init import init, prepare_analysis
from orchestrator.cli.stderr import complain
from orchestrator.cli.tables import show_json
from orchestrator.workflow import progress, recovery, steps
from sandbox.base.text import counted

EXAMPLES = """\b
Examples:
  orchestrate phase init --objective "Parse dates" --files src/dates.py,tests/ --proof "pytest -q" --level 1
  orchestrate phase approve
  orchestrate phase prove
  orchestrate phase review
  git add -A && git commit -m "Parse dates"
  orchestrate phase close --lesson "ISO weeks start on Monday" --commit-sha HEAD

\b
At higher levels, and at any time:
  orchestrate phase amend --files src/__init__.py
  orchestrate phase prepare-analysis --subject "Move the orders table" --level 2
  orchestrate phase audit --report .claude/phase-reviews/review.md
  orchestrate phase runtime --report .claude/phase-reviews/smoke-test.md
  orchestrate phase human-approve --validator "$USER"
  orchestrate phase status --format json
  orchestrate phase rebuild
  orchestrate phase reset

\b
A refused gate exits 2; a failed proof exits with the proof's own code.
"""


class _PhaseGroup(click.Group):
    """Lists the subcommands in the order of their use, and imports `review` only on demand."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = list(self.commands)
        names.insert(names.index("audit") + 1, "review")
        return names

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name != "review":
            return super().get_command(ctx, cmd_name)
        # It alone needs the audit engine, which is slow to import.
        from orchestrator.cli import phase_review

        return phase_review.command


@click.group(
    "phase",
    cls=_PhaseGroup,
    commands=[prepare_analysis, init],
    epilog=EXAMPLES,
    invoke_without_command=True,
    no_args_is_help=True,
)
@click.option("--print-skill", is_flag=True, help="Print the SKILL.md that teaches a coding agent this workflow.")
@root_option
@click.pass_context
def command(context: click.Context, print_skill: bool) -> None:
    """Keep risky work inside a small, proved phase. This is a discipline aid, not a security boundary."""
    if print_skill:
        write_stdout(Path(progress.__file__).with_name("SKILL.md").read_text("utf-8"))
        context.exit()
    if not context.invoked_subcommand:
        context.fail("Missing command.")


@command.command()
@root_option
def approve() -> int:
    """Approve the declaration, so that work may begin."""
    root = project_root()
    steps.approve(root, by="command line")
    return announce(root, "PHASE_APPROVED")


@command.command()
@click.option("--files", multiple=True, help="Files, folders, globs to add. Repeatable or comma-separated.")
@click.option("--reason", default="", help="Why they are needed, for the journal.")
@click.option("--withdraw", is_flag=True, help="Go back to the scope that was last approved.")
@root_option
def amend(files: tuple[str, ...], reason: str, withdraw: bool) -> int:
    """Widen the scope. The phase then needs approving again."""
    from orchestrator.workflow import amending

    if bool(files) == withdraw:
        raise click.UsageError("Give either --files or --withdraw.")
    root = project_root()
    phase = amending.withdraw(root) if withdraw else amending.amend(root, files, reason)
    return announce(root, f"PHASE_AMENDED (files: {', '.join(phase.files_allowed)})")


@command.command()
@timeout_option
@root_option
def prove(timeout: float) -> int:
    """Run the proof. It voids every earlier audit, review and sign-off."""
    from orchestrator.workflow import proof

    root = project_root()
    run, changed = run_interruptibly(proof.prove, root, timeout)
    if run.exit_code:
        cause = f": {run.problem}" if run.problem else ""
        show(f"PHASE_PROOF_FAILED (exit {run.exit_code}{cause})")
        return run.exit_code
    if changed:
        remedy = "have git ignore, and not track, what the proof writes"
        complain(f"changed while the proof ran, which voids it: {progress.listed(changed)}; {remedy}")
    return announce(root, "PHASE_PROOF_PASSED")


@command.command()
@click.option("--report", "reports", type=FILE, multiple=True, help="A report with a `VERDICT:` line. Repeatable.")
@click.option("--open-exploited", type=click.IntRange(0), default=0, help="How many exploited findings are still open.")
@root_option
def audit(reports: tuple[Path, ...], open_exploited: int) -> int:
    """Record an independent review of the proved content."""
    root = project_root()
    phase = steps.audit(root, [_located(root, report) for report in reports], open_exploited)
    return announce(root, f"PHASE_AUDIT_RECORDED ({counted(phase.audit_agent_count, 'report')})")


@command.command()
@click.option("--report", type=FILE, required=True, help="What was run and seen, with a `VERDICT:` line.")
@root_option
def runtime(report: Path) -> int:
    """Record that the proved content was tried in a running system."""
    root = project_root()
    steps.runtime(root, _located(root, report))
    return announce(root, "PHASE_RUNTIME_RECORDED")


@command.command("human-approve")
@click.option("--validator", required=True, metavar="NAME", help="The person who signs off.")
@root_option
def human_approve(validator: str) -> int:
    """Record a person's sign-off, the last gate of level 3."""
    root = project_root()
    steps.human_approve(root, validator)
    return announce(root, "PHASE_HUMAN_APPROVED")


@command.command()
@click.option("--lesson", required=True, help="What the phase taught, in one sentence.")
@click.option("--commit-sha", metavar="REVISION", help="The commit to verify in a throwaway worktree.")
@timeout_option
@root_option
def close(lesson: str, commit_sha: str | None, timeout: float) -> int:
    """Check every gate, the scope and the commit, then close the phase."""
    from orchestrator.workflow import analysis, closing

    root = project_root()
    phase = run_interruptibly(closing.close, root, lesson, commit_sha, timeout)
    if analysis.is_unfilled(root, phase):
        complain("the frame that this phase refers to was never filled in, so no analysis was checked")
    unverified = "Scope and content hold, but the commit was not verified: no --commit-sha was given."
    show("PHASE_COMPLETE", f"Verified commit {phase.commit_sha}." if phase.commit_sha else unverified)
    return 0


@command.command()
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@root_option
def status(output_format: str, as_json: bool) -> int:
    """Show the phase, its unmet gates and the next step."""
    standing = progress.status(project_root())
    if as_json or output_format == "json":
        show_json(_status_document(standing))
    else:
        show(*_status_lines(standing), f"Next:      orchestrate phase {standing.easiest_step}")
    return 0


@command.command()
@root_option
def reset() -> int:
    """Abandon the phase. Your files and the journal stay."""
    recovery.reset(project_root())
    show("PHASE_RESET")
    return 0


@command.command()
@root_option
def rebuild() -> int:
    """Restore the state file from the journal."""
    phase = recovery.rebuild(project_root())
    show(f"PHASE_REBUILT ({phase.status if phase else 'the last phase was reset'})")
    return 0


def _located(root: Path, report: Path) -> Path:
    """A relative path starts from the current folder or, if it is only there, from the project's root."""
    if not os.path.lexists(report) and os.path.lexists(root / report):
        return root / report
    return report


def _status_document(standing: progress.Status) -> dict[str, object]:
    state = standing.phase._asdict() if standing.phase else {"active": False, "status": "none"}
    return {
        **state,
        "unmet": [unmet._asdict() for unmet in standing.unmet],
        "next_step": standing.next_step.split()[0],
        "next_command": f"orchestrate phase {standing.next_step}",
    }


def _status_lines(standing: progress.Status) -> list[str]:
    if not (phase := standing.phase):
        return ["PHASE_NONE"]
    lines = [
        f"Objective: {phase.objective}",
        f"Status:    {phase.status}, level {phase.risk_level}",
        f"Files:     {', '.join(phase.files_allowed)}",
        f"Proof:     {phase.proof_command}",
    ]
    if not phase.active:
        lines.append(f"Commit:    {phase.commit_sha if phase.verify_passed else 'not verified'}")
    return lines + [f"Unmet:     {unmet.gate}: {unmet.reason}" for unmet in standing.unmet]
