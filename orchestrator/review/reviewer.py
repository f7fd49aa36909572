"""Makes the jobs in which an agent reads one tree, the adjudicator's among them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from attrs import evolve, field, frozen

from orchestrator.ledger.issue import Issue
from orchestrator.ledger.ledger import build_ledger
from orchestrator.review import prompts, verification
from workers.agents.contract import Agent, Request, Role, ToolGrants
from workers.agents.jobs import review_job
from workers.contract.finding import Finding
from workers.contract.job import Job, StagedSkill

ADJUDICATOR = "adjudicator"
ISSUES_PER_CALL = 20

_ADJUDICATION = """\
You are the adjudicator. Others have made the claims below, and you had no part in them. For each one, open the code and
decide whether it is true of the code as it stands.

Follow the claimed path yourself, from where the value or state comes from to where the harm is done, and look for what
the finder may have missed: a guard in the caller, a framework's default, a type that rules the case out. A wrong line
number or a loose quote refutes nothing; search for the code that was meant. Rule `refuted` only when you can point at
the code that makes the claim false, or have established that the code described does not exist. Rule `resolved` when it
was true and the code has since been repaired. When the source cannot settle it, rule `unsure`: the issue stays open,
which is the safe mistake. Give every ruling a reason that a person can check, and raise no findings of your own."""


@frozen(kw_only=True)
class Reviewer:
    agent: Agent
    target: Path
    content_key: str
    """Changes whenever the tree does, since an agent may read any of it."""
    tools: ToolGrants = field(factory=ToolGrants)
    """The adjudicator's. Every other request brings its own."""

    @property
    def of_any_tree(self) -> "Reviewer":
        """The keys of its jobs name the question alone."""
        return evolve(self, content_key="")

    def job(
        self,
        job_id: str,
        request: Request,
        *,
        skill: StagedSkill | None = None,
        issues: Mapping[str, Sequence[str]] | None = None,
        other_issues: Mapping[str, Sequence[str]] | None = None,
        report: str | None = None,
    ) -> Job:
        """Without a `skill`, the stage's SKILL.md holds the request's instructions."""
        return review_job(
            self.agent,
            request,
            id=job_id,
            target=self.target,
            content_key=self.content_key,
            report=report,
            issues=issues or {},
            other_issues=other_issues or {},
            skill=skill or StagedSkill(name=quote(request.worker), text=request.instructions),
        )

    def adjudication(
        self,
        job_id: str,
        issues: Sequence[Issue],
        *,
        shared: str = prompts.GROUND_RULES,
        evidence: str = "",
        others: Sequence[Issue] = (),
    ) -> Job:
        """`shared` opens the prompt. A claim may be ruled a duplicate of one of the `others`."""
        task = prompts.joined(shared, verification.index(others), evidence, verification.claims(self.target, issues))
        request = Request(Role.ADJUDICATOR, ADJUDICATOR, _ADJUDICATION, task, tools=self.tools, shared=shared)
        return self.job(job_id, request, issues=prompts.keys_by_id(issues), other_issues=prompts.keys_by_id(others))

    def second_look(self, finder: Job, findings: Sequence[Finding]) -> Job:
        """For UGLY findings that must be checked before they stop the run."""
        return self.adjudication(f"{finder.id}.{ADJUDICATOR}", build_ledger(findings).issues)


def keyed_by(whole: Job, bare: Job) -> Job:
    """The `whole` job, which a resumed run repeats only if its `bare` twin, which lacks the background, has changed."""
    return evolve(whole, key=bare.key, cache_salt=whole.cache_key)


def batches(issues: Sequence[Issue]) -> Iterator[Sequence[Issue]]:
    """Issues of one file stay together, so that each call reads little."""
    in_order = sorted(issues, key=lambda issue: (issue.file or "", issue.line or 0, issue.id))
    for start in range(0, len(in_order), ISSUES_PER_CALL):
        yield in_order[start : start + ISSUES_PER_CALL]
