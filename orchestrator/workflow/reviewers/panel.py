"""The `panel` reviewer: the adversarial panel, on the phase's diff."""

from typing import Any

import anyio.to_thread
from attrs import evolve

from orchestrator.engine.host import in_own_task
from orchestrator.panel.attempt import start_panel
from orchestrator.reports.model import HaltReason
from orchestrator.runs import keywords
from orchestrator.settings.table import PANEL_TOPICS
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.reviewers.contract import Review, Reviewer
from orchestrator.workflow.reviewers.work import shareable_files, work_commit
from orchestrator.workflow.verdicts import Verdict


class PanelReviewer(Reviewer):
    name = "panel"

    async def examine(self, project: ProjectState) -> Review:
        phase = project.phase
        commit = await anyio.to_thread.run_sync(work_commit, project)
        surface: dict[str, Any]
        if commit:
            surface = {"base": project.base, "head": commit}
        else:
            # Without a base commit, the project's excludes could only come from the work under review.
            surface = {"paths": shareable_files(project), "no_target_config": True}
        options = {"why": phase.objective, **self.options, **surface}
        objects = {name: options.pop(name, None) for name in ("agent", "scanners", "on_event", "gate")}
        options.pop("state_dir", None)
        flags, extensions = keywords.divide(options, **objects)
        keywords.refuse_other_topics(flags, PANEL_TOPICS, "the panel reviewer")
        report = await in_own_task(start_panel)(project.root, self.store(), flags, extensions, {})
        review = Review.of_issues(report.issues, strict=phase.level.is_strict, gaps=report.incomplete)
        if review.passed and report.halt_reason is not HaltReason.CONVERGED:
            review = evolve(review, verdict=Verdict.REFUS, detail=f"the panel did not converge ({report.halt_reason})")
        return evolve(review, notices=(*report.notices, f"the whole review: `orchestrate report {report.run_id}`"))
