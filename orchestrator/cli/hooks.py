"""`orchestrate hooks`: install, remove and prove a coding agent's hooks in one project."""

from pathlib import Path

import click

from orchestrator.cli.stderr import complain
from orchestrator.hooks import policy_files, settings
from orchestrator.hooks.main import HOSTS
from orchestrator.policy import ManifestError, Posture
from sandbox.base.errors import UsageError
from sandbox.base.text import printable

EXAMPLES = """\b
Examples:
  orchestrate hooks install .                             show what would be written
  orchestrate hooks install . --apply
  orchestrate hooks install . --manifest default --apply  apply a tool policy too
  orchestrate hooks install . --for codex --apply
  orchestrate hooks check .
  orchestrate hooks uninstall .
"""

_project_argument = click.argument("project", type=click.Path(path_type=Path), default=".")
_host_option = click.option(
    "--for", "host", type=click.Choice(HOSTS), default="claude", show_default=True, help="The coding agent."
)


@click.group(epilog=EXAMPLES)
def command() -> None:
    """Install and check the hooks of a coding agent."""


@command.command()
@_project_argument
@_host_option
@click.option(
    "--apply", is_flag=True, help="Write the agent's settings in PROJECT. Without it, only the plan is shown."
)
@click.option("--manifest", metavar="FILE", help="Apply this tool policy too; `default` is the one for Claude Code.")
@click.option("--posture", type=click.Choice([p.value for p in Posture]), help="Fix the policy's posture.")
@click.option(
    "--receipt-dir", type=click.Path(file_okay=False, path_type=Path), help="Keep the policy's receipts here."
)
@click.option("--log", type=click.Path(dir_okay=False, path_type=Path), help="Log the policy's decisions here.")
def install(
    project: Path,
    host: str,
    apply: bool,
    manifest: str | None,
    posture: str | None,
    receipt_dir: Path | None,
    log: Path | None,
) -> None:
    """Add the hooks to a project's settings, keeping everything else in them."""
    path = settings.settings_path(project, host)
    before = settings.read_settings(path, host)
    after = settings.with_ours(before, _policy_options(manifest, posture, receipt_dir, log), host)
    _change(path, host, before, after, apply=apply)
    if host == "codex":
        complain("Codex runs a project's hooks only once you have trusted both the project and the hooks")
    elif host != "claude":
        complain(f"these hooks are untried with the real {host}; check that it refuses an edit outside a phase")
    if not apply:
        click.echo("Nothing was written. Run it again with --apply.")
    for file, entries in settings.phases_oss_entries(project).items():
        events = ", ".join(dict.fromkeys(entry.event for entry in entries))
        complain(f"{file} also runs the hooks of phases-oss ({events}), which contradict ours; remove those entries")


@command.command()
@_project_argument
@_host_option
@click.option("--apply/--dry-run", default=True, help="Remove them (the default), or only show the plan.")
def uninstall(project: Path, host: str, apply: bool) -> None:
    """Remove our hooks from a project's settings, and nothing else."""
    path = settings.settings_path(project, host)
    before = settings.read_settings(path, host)
    _change(path, host, before, settings.without_ours(before), apply=apply)


@command.command("check")
@_project_argument
def check_hooks(project: Path) -> int:
    """Run Claude Code's hooks against a throwaway phase, to prove that they block. Exits 1 if one does not."""
    from orchestrator.hooks.check import check

    installed = settings.read_settings(settings.settings_path(project))
    if not settings.our_entries(installed):
        click.echo(printable(f"FAIL  no hooks are installed; run `orchestrate hooks install {project} --apply`"))
        return 1
    results = list(check(project, installed))
    for claim, problem in results:
        click.echo(printable(f"FAIL  {claim}: {problem}" if problem else f"ok    {claim}"))
    return 1 if any(problem for _, problem in results) else 0


def _policy_options(manifest: str | None, posture: str | None, receipt_dir: Path | None, log: Path | None) -> list[str]:
    if manifest is None:
        if posture or receipt_dir or log:
            raise UsageError(
                "--posture, --receipt-dir and --log belong to a policy; add --manifest FILE or --manifest default"
            )
        return []
    try:
        policy_files.read_manifest(manifest)
    except ManifestError as error:
        raise UsageError(str(error)) from error
    options = ["--manifest", manifest if manifest == policy_files.DEFAULT else str(Path(manifest).resolve())]
    if posture:
        options += ["--posture", posture]
    if receipt_dir:
        options += ["--receipt-dir", str(receipt_dir.resolve())]
    if log:
        options += ["--log", str(log.resolve())]
    return options


def _change(path: Path, host: str, before: settings.Settings, after: settings.Settings, *, apply: bool) -> None:
    if after == before:
        click.echo(printable(f"{path} needs no change."))
        return
    if apply:
        settings.write_settings(path, after, host)
    click.echo(printable(f"{'Changed' if apply else 'Would change'} {path}:"))
    old, new = settings.our_entries(before), settings.our_entries(after)
    _show("-", [entry for entry in old if entry not in new])
    _show("+", [entry for entry in new if entry not in old])


def _show(sign: str, entries: list[settings.InstalledHook]) -> None:
    for entry in entries:
        matcher = f" ({entry.matcher})" if entry.matcher else ""
        click.echo(printable(f"  {sign} {entry.event}{matcher}: {entry.command}"))
