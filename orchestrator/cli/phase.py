"""`orchestrate phase`: a bounded phase, from its declaration to its close."""

import json
import os
from pathlib import Path

import click

from orchestrator.cli.interruptible import run_interruptibly
from orchestrator.cli.phase_common import FILE, announce, project_root, root_option, say, timeout_option, warn
from orchestrator.cli.phase_init import init, prepare_analysis
from orchestrator.workflow import progress, steps
from sandbox.text import counted

EXAMPLES = """\b
Examples:
  orchestrate phase init --objective "Parse dates" --files src/dates.py,tests/ --proof "pytest -q" --level 1
  orchestrate phase approve
  orchestrate phase prove
  orchestrate phase review
  git commit -am "Parse dates"
  orchestrate phase close --lesson "ISO weeks start on Monday" --commit-sha HEAD

\b
At higher levels, and at any time:
  orchestrate phase prepare-analysis --subject "Move the orders table" --level 2
  orchestrate phase audit --report review.md
  orchestrate phase runtime --report smoke-test.md
  orchestrate phase human-approve --validator "$USER"
  orchestrate phase status --format json
  orchestrate phase rebuild
  orchestrate phase reset

\b
A refused gate exits 2; a failed proof exits with the proof's own code.
"""


class _InOrder(click.Group):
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


@click.group("phase", cls=_InOrder, commands=[prepare_analysis, init], epilog=EXAMPLES)
@root_option
def command() -> None:
    """Keep risky work inside a small, proved phase. This is a discipline aid, not a security boundary."""


@command.command()
@root_option
def approve() -> int:
    """Approve the declaration, so that work may begin."""
    steps.approve(root := project_root(), by="command line")
    return announce(root, "PHASE_APPROVED")


@command.command()
@timeout_option
@root_option
def prove(timeout: float) -> int:
    """Run the proof. It voids every earlier audit, review and sign-off."""
    from orchestrator.workflow import proof

    run, moved = run_interruptibly(proof.prove, root := project_root(), timeout)
    if run.exit_code:
        say(f"PHASE_PROOF_FAILED (exit {run.exit_code}{': ' if run.problem else ''}{run.problem})")
        return run.exit_code
    if moved:
        warn(f"changed while the proof ran, which voids it: {progress.listed(moved)}; git-ignore what the proof writes")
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
    steps.runtime(root := project_root(), _located(root, report))
    return announce(root, "PHASE_RUNTIME_RECORDED")


@command.command("human-approve")
@click.option("--validator", required=True, metavar="NAME", help="The person who signs off.")
@root_option
def human_approve(validator: str) -> int:
    """Record a person's sign-off, the last gate of level 3."""
    steps.human_approve(root := project_root(), validator)
    return announce(root, "PHASE_HUMAN_APPROVED")


@command.command()
@click.option("--lesson", required=True, help="What the phase taught, in one sentence.")
@click.option("--commit-sha", metavar="REVISION", help="The commit to verify in a throwaway worktree.")
@timeout_option
@root_option
def close(lesson: str, commit_sha: str | None, timeout: float) -> int:
    """Check every gate, the scope and the commit, then close the phase."""
    from orchestrator.workflow import analysis, closing

    phase = run_interruptibly(closing.close, root := project_root(), lesson, commit_sha, timeout)
    if analysis.is_unfilled(root, phase):
        warn("the frame that this phase refers to was never filled in, so no analysis was checked")
    unverified = "Scope and content hold, but the commit was not verified: no --commit-sha was given."
    say("PHASE_COMPLETE", f"Verified commit {phase.commit_sha}." if phase.commit_sha else unverified)
    return 0


@command.command()
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@root_option
def status(form: str, as_json: bool) -> int:
    """Show the phase, its unmet gates and the next step."""
    standing = progress.status(project_root())
    if as_json or form == "json":
        state = standing.phase._asdict() if standing.phase else {"active": False, "status": "none"}
        unmet = [gate._asdict() for gate in standing.unmet]
        following = {
            "next_step": standing.next_step.split()[0],
            "next_command": f"orchestrate phase {standing.next_step}",
        }
        click.echo(json.dumps({**state, "unmet": unmet, **following}, indent=2))
    else:
        say(*_described(standing), f"Next:      orchestrate phase {standing.next_step}")
    return 0


@command.command()
@root_option
def reset() -> int:
    """Abandon the phase. Your files and the journal stay."""
    steps.reset(project_root())
    say("PHASE_RESET")
    return 0


@command.command()
@root_option
def rebuild() -> int:
    """Restore the state file from the journal."""
    phase = steps.rebuild(project_root())
    say(f"PHASE_REBUILT ({phase.status if phase else 'the last phase was reset'})")
    return 0


def _located(root: Path, report: Path) -> Path:
    """As the shell sees it or, failing that, as the project does."""
    return report if os.path.lexists(report) or not os.path.lexists(root / report) else root / report


def _described(standing: progress.Status) -> list[str]:
    if not (phase := standing.phase):
        return ["PHASE_NONE"]
    return [
        f"Objective: {phase.objective}",
        f"Status:    {phase.status}, level {phase.risk_level}",
        f"Files:     {', '.join(phase.files_allowed)}",
        f"Proof:     {phase.proof_command}",
        *([] if phase.active else [f"Commit:    {phase.commit_sha if phase.verify_passed else 'not verified'}"]),
        *(f"Unmet:     {unmet.gate}: {unmet.reason}" for unmet in standing.unmet),
    ]
