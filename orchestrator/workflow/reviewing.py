"""`review`: asks a reviewer, and binds its verdict to the content that it saw."""

from pathlib import Path

from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.record import new_id
from orchestrator.workflow.reviewers.contract import Review, Reviewer
from orchestrator.workflow.steps import attempting, record


async def review(root: Path, reviewer: Reviewer) -> Review:
    with attempting(root, "review") as before:
        seen = before.content
    result = await reviewer.review_project(before)
    with attempting(root, "review", began_as=before.phase) as after:
        if result.passed and after.content != seen:
            raise RefusedError("the content changed during the review, so its pass was not recorded; review again")
        record(
            after,
            "review",
            {"review_id": new_id("rev"), "issues": len(result.issues)},
            reviewer=reviewer.name,
            review_verdict=result.verdict.value,
            review_hash=seen,
            audit_refused=after.phase.audit_refused and not result.passed,
        )
    return result
