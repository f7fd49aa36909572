"""The sweep: every source file is in a unit, and each unit is put before one reviewer, the riskiest first."""

from collections.abc import Collection, Sequence
from functools import partial

from attrs import define, evolve, field

from orchestrator.audit.briefing import sweep_opening
from orchestrator.audit.context import AuditContext
from orchestrator.audit.mapping import MapSteps
from orchestrator.audit.phase_results import Assignments
from orchestrator.audit.step_ids import UNITS, step_id
from orchestrator.engine.plan import Step
from orchestrator.engine.state import RunState
from orchestrator.review import prompts
from orchestrator.review.reuse import reusable
from orchestrator.review.reviewer import Reviewer, keyed_by
from orchestrator.review.setup import code_bytes
from orchestrator.review.source import Source
from orchestrator.review.unit_brief import METHOD, Brief, Briefer
from orchestrator.review.units import Unit, pieces_of, units_of
from orchestrator.review.unreviewed import degraded_if_partial, is_among, left_out
from sandbox.base.text import counted, some
from skills_index.catalogue import SWEEP
from workers.agents.contract import Request, Role
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.records import digest

_UNIT_BYTES = 48_000
"""About 1,100 lines. More would fit in most contexts, but each line would get less attention."""
_CODE_SHARE, _FACTS_SHARE, _BACKGROUND_SHARE = 0.75, 0.08, 0.12
"""Of the room in a prompt: for the code, for each list of facts about it, and for what the scoping phases learnt."""
_NOTHING_IN_SCOPE = Outcome.signal_absent("source")


@define
class Sweep:
    context: AuditContext
    reviewer: Reviewer
    source: Source
    mapped: MapSteps
    _units: dict[str, tuple[Unit, Brief]] = field(factory=dict, init=False)
    _without_units: Outcome | None = field(default=None, init=False)

    @property
    def _room(self) -> int:
        return code_bytes(self.reviewer.agent, self.context.settings, int(_UNIT_BYTES / _CODE_SHARE))

    def in_place_of(self, closing: Step) -> list[Step]:
        """The first step journals which job has which files, so that a report can list those of unfinished jobs."""
        units = Step(id=step_id(SWEEP.ordinal, UNITS), needs=self.mapped.ids, plan=self._assign)
        return [units, evolve(closing, needs=(*closing.needs, units.id), plan=partial(self._reviews, closing))]

    def _assign(self, state: RunState) -> Outcome:
        inventory, wanted = self.context.inventory, self.context.settings.sweep_only
        in_scope = self.context.files_in_scope
        # If this raises, the review of the units must not pass for that of a target without source.
        self._without_units = _NOTHING_IN_SCOPE
        known = [*self.context.hashes, *(omission.file for omission in inventory.target.omitted)]
        if absent := [path for path in wanted if not any(is_among(each, [path]) for each in known)]:
            return Outcome.failed(f"--sweep-only names {some(absent)}, which the target lacks; give paths from its top")
        texts, omitted = self.source.texts, self.source.omitted
        code_map, limit = self.mapped.code_map(state), int(self._room * _CODE_SHARE)
        pieces = [
            evolve(piece, holds_only_tests=text.holds_only_tests(piece.first, piece.last))
            for path, text in texts.items()
            for piece in pieces_of(path, text.lines, code_map[path].functions if path in code_map else (), limit)
            if self.context.touches(path, (piece.first, piece.last))
        ]
        units, briefer = units_of(pieces, code_map, limit), Briefer(texts, code_map, self.mapped.suspicions(state))
        self._units = {
            step_id(SWEEP.ordinal, f"review.{number}"): (unit, briefer.brief(unit, int(self._room * _FACTS_SHARE)))
            for number, unit in enumerate(units)
            if not wanted or any(is_among(path, wanted) for path in unit.files)
        }
        self._without_units = None if in_scope is None and not wanted else _NOTHING_IN_SCOPE
        notices = [f"The sweep was held to {len(self._units):,} of {counted(len(units), 'unit')}."] if wanted else []
        if any(outcome.status is Status.FAILED for outcome in state.outcomes(self.mapped.ids)):
            notices.append("Flow analysis failed, so the sweep's reviewers may lack callers and traces.")
        listed = (each for each in omitted if not wanted or is_among(each.file, wanted))
        listed = (each for each in listed if in_scope is None or each.file in in_scope)
        outcome = Outcome(omitted=tuple(evolve(each, source=SWEEP.skill) for each in listed), notices=tuple(notices))
        return outcome.attach(
            Assignments({job: unit.files for job, (unit, _) in self._units.items()}, is_partial=bool(wanted))
        )

    def _reviews(self, closing: Step, state: RunState) -> Sequence[Job] | Outcome:
        """A target without source, such as one of configuration alone, gets one review like that of any other phase."""
        if not self._units:
            return self._without_units or closing.plan(state)
        opening = sweep_opening(self.context, state, METHOD, int(self._room * _BACKGROUND_SHARE))
        riskiest_first = sorted(self._units.items(), key=lambda item: item[1][1].risk, reverse=True)
        return [self._job(name, unit, brief, *opening) for name, (unit, brief) in riskiest_first]

    def _job(self, name: str, unit: Unit, brief: Brief, shared: str, essentials: str) -> Job:
        skill = SWEEP.skill

        def job(reviewer: Reviewer, opening: str, own: str) -> Job:
            request = Request(
                Role.PHASE, skill, self.context.skills[skill].body, prompts.joined(opening, own), shared=opening
            )
            return reviewer.job(name, request, skill=self.context.staged_skill(SWEEP), report=digest(unit.name)[:12])

        whole = keyed_by(job(self.reviewer, shared, brief.text), job(self.reviewer, essentials, brief.code))
        told = job(self.reviewer.of_any_tree, essentials, brief.gist).cache_key
        reviewed = whole.amended(partial(_accounted_for, unit, self.context.hashes))
        return reusable(reviewed, told, self.context.hashes, is_shown_its_code=True, may_read_nothing=True)


def _accounted_for(unit: Unit, paths: Collection[str], outcome: Outcome) -> Outcome:
    if outcome.status is Status.FAILED:
        return outcome
    if outcome.approved is False and not outcome.findings and not outcome.omitted:
        # Only issues decide the verdict, so the fault that it knows of would be lost.
        detail = f"the reviewer of {unit.name} said NO but named no fault; resume to ask again"
        return evolve(outcome, status=Status.FAILED, reason=Reason.INVALID_REPLY, detail=detail, approved=None)
    left = left_out(outcome, unit.files, paths)
    examined = tuple(path for path in unit.files if path not in left)
    return degraded_if_partial(evolve(outcome, examined=examined, omitted=tuple(left.values())))
