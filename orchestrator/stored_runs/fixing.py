"""Starting a fix for the issues of a stored run, or applying the patches that an earlier fix has shown."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from attrs import evolve

from orchestrator.engine.run import hold_run
from orchestrator.engine.store import RunFolder, Store
from orchestrator.fix import attempt
from orchestrator.fix.notes import APPLY, ORDER, REFUSAL, VERSION, Order, order_of
from orchestrator.fix.report import fix_report, results_of
from orchestrator.ledger.issue import Issue
from orchestrator.reports.report import Report
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.runs.notes import SETTINGS, settings_of
from orchestrator.runs.run_summary import with_summary_stored
from orchestrator.runs.session import Extensions, Notes, existing_folder, open_session
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import CHANGEABLE, SPECS, Settings
from orchestrator.stored_runs import resuming
from orchestrator.stored_runs.issues import RunListing, find_issues, latest_listing
from sandbox.base.errors import UsageError
from workers.contract.finding import Severity
from workers.supply.upgrades import manifest_to_change

_AS_IN_THE_AUDIT = """exclude rules rule_files target_rules no_target_config suppress as_application skip semgrep_rules
    tool enable_codeql"""
"""`only` is not among them: whatever was looked for, a patch must bring nothing new of any kind."""
_RUNS_SEARCHED = 20


async def start_fix(
    names: Sequence[str],
    run_id: str | None,
    store: Store,
    flags: Mapping[str, Any],
    extensions: Extensions,
    notes: Notes,
    *,
    apply: bool,
) -> Report:
    listing, issues = find_issues(store, names, run_id) if names else (latest_listing(store, run_id), [])
    root, settings = existing_folder(listing.root), _settings(flags, listing.run)
    if closed := [issue for issue in issues if not issue.is_open]:
        raise UsageError(f"issue {closed[0].id} is {closed[0].state}, so there is nothing to fix; name an open one")
    if apply and (shown := _shown_before(store, listing, [issue.id for issue in issues], settings)):
        with hold_run(shown[0]) as run:
            for topic, value in notes.items():
                run.note(topic, value)
            run.note(APPLY, run.state.notes.get(APPLY) or shown[1])
        limits = {name: value for name, value in flags.items() if name in SPECS and SPECS[name].topic in CHANGEABLE}
        return await resuming.resume(store, shown[0], limits, (), extensions)
    agent = agent_for(settings, extensions)
    budget_limits(settings, agent)
    issues = _chosen(listing, issues, has_agent=agent is not None)
    order = Order(version=VERSION, source=listing.run.run_id, issues=tuple(issues))
    opening = {**notes, SETTINGS: settings, ORDER: order, APPLY: [issue.id for issue in issues] if apply else None}
    async with open_session(store, settings, root, extensions) as session:
        with session.new_run("fix", root, opening) as run:
            await attempt.advance(session, run)
            return with_summary_stored(run, fix_report(run.folder, run.state))


def _settings(flags: Mapping[str, Any], source: RunFolder) -> Settings:
    """What spends money or runs the target's code is never inherited."""
    audited = settings_of(source.load())
    kept = {name: getattr(audited, name) for name in _AS_IN_THE_AUDIT.split()}
    whole = evolve(load_settings(flags), only=(), imports=(), baseline=None, trusted_ref=None, fetch_advisories=False)
    return evolve(whole, **kept)


def _chosen(listing: RunListing, named: list[Issue], *, has_agent: bool) -> list[Issue]:
    issues = named or [issue for issue in listing.report.listed if issue.is_open and issue.severity > Severity.NOTE]
    if not issues:
        raise UsageError(f"{listing.run.run_id} lists no open issue above NOTE; name an issue, or a run with --run")
    possible = [issue for issue in issues if has_agent or manifest_to_change(issue.findings)]
    if not possible or (named and possible != named):
        needy = next(issue for issue in issues if issue not in possible)
        raise UsageError(f"a model must write the patch for issue {needy.id}; add --agent, such as claude or host")
    return possible


def _shown_before(
    store: Store, listing: RunListing, ids: Collection[str], settings: Settings
) -> tuple[RunFolder, list[str]] | None:
    """The latest fix of these issues, if it has their patches. What is applied is then what the user has read."""
    for folder in store.runs()[:_RUNS_SEARCHED]:
        with contextlib.suppress(UsageError):
            state = folder.load()
            if state.start.kind != "fix" or state.start.target != listing.report.target:
                continue
            results = [each for each in results_of(state) if not ids or each.issue in ids]
            if len(results) < len(ids) or not (ids or order_of(state).source == listing.run.run_id):
                continue
            ready = [each.issue for each in results if each.diff and not each.applied]
            is_written = not ready and (all if ids else any)(each.applied for each in results)
            if is_written and (state.notes.get(APPLY) or folder.undelivered.exists()):
                # The same command was killed between its last file and its report.
                return folder, []
            lacks_tests = settings.allow_local_test_execution and not settings_of(state).allow_local_test_execution
            wants_another = settings.agent and state.notes.get(REFUSAL)
            return (folder, ready) if len(ready) >= max(len(ids), 1) and not (lacks_tests or wants_another) else None
    return None
