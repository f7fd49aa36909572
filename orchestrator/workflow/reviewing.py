"""`review`: asks a reviewer, and binds its verdict to the content that it saw."""

from pathlib import Path

from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.record import new_id
from orchestrator.workflow.reviewers.contract import Review, Reviewer
from orchestrator.workflow.transaction import check_allowed, locked_project, relocked_project, save_transition


async def review(root: Path, reviewer: Reviewer) -> Review:
    with locked_project(root) as before:
        check_allowed(before, "review")
    result = await reviewer.review_project(before)
    with relocked_project(before, "review") as after:
        if result.passed and after.content != before.content:
            raise RefusedError("the content changed during the review, so its pass was not recorded; review again")
        save_transition(
            after,
            "review",
            event_details={"review_id": new_id("rev"), "issues": len(result.issues)},
            reviewer=reviewer.name,
            review_verdict=result.verdict.value,
            review_hash=before.content,
            # A passing review stands in for the audit, so it lifts an audit's refusal too.
            audit_refused=after.phase.audit_refused and not result.passed,
        )
    return result
