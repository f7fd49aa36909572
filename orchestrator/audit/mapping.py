"""The flow engine's work for the reviewers of an audit: its steps, and the map as a subject phase is given it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from attrs import field, frozen

from orchestrator.audit.briefing import MapText
from orchestrator.audit.context import AuditContext
from orchestrator.audit.step_ids import PREPARATION, step_id
from orchestrator.engine.plan import Step
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.review import prompts
from orchestrator.runs.code_map import map_of, map_step
from orchestrator.runs.scanning import plan_scan
from sandbox.base.files import write_atomically
from sandbox.base.text import counted, printable
from sandbox.redaction import redact
from workers.contract.code_map import CodeMap
from workers.contract.finding import Finding
from workers.contract.records import digest
from workers.scanners.contract import Scanner
from workers.scanners.flows import FlowMap, Flows, FlowSummaries

_LARGEST_IN_A_PROMPT = 4000
_FILE = "map.txt"


@frozen
class MapSteps:
    folder: RunFolder
    source: Sequence[str]
    map_step: str
    flows_step: str | None
    _made: dict[str, MapText] = field(factory=dict, init=False)

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.map_step, self.flows_step) if self.flows_step else (self.map_step,)

    def code_map(self, state: RunState) -> CodeMap:
        return map_of(state, self.folder, self.map_step)

    def suspicions(self, state: RunState) -> list[Finding]:
        return [finding for outcome in state.outcomes(self.ids) for finding in outcome.findings]

    def text(self, state: RunState) -> MapText:
        """Dozens of phases are given it, so it is made once."""
        if not self._made:
            self._made[self.map_step] = self._text(state)
        return self._made[self.map_step]

    def _text(self, state: RunState) -> MapText:
        code_map = self.code_map(state)
        entries = [(path, entry) for path in sorted(code_map) for entry in code_map[path].entry_points]
        gist = digest(self.source, [(path, prompts.entry_point(entry)) for path, entry in entries])
        lines = [
            *(["Entry points:"] if entries else []),
            *(f"{path}:{entry.line} {prompts.entry_point(entry)}" for path, entry in entries),
            *(["Source files, with what each imports and defines where that is known:"] if self.source else []),
            *(line for path in self.source for line in _file_lines(path, code_map)),
        ]
        text = prompts.untrusted(redact("\n".join(map(printable, lines))))
        if len(text) <= _LARGEST_IN_A_PROMPT:
            return MapText(text, gist)
        file = self.folder.job_folder(self.map_step) / _FILE
        # A dry run has no folder.
        if self.map_step in state.steps:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, text.encode(), durable=False)
        holds = f"{counted(len(entries), 'entry point')}, then {counted(len(self.source), 'source file')}"
        return MapText(f"Read `{_FILE}`. It lists all {holds} with their imports, functions and callers.", gist, file)


def plan_map(
    context: AuditContext, folder: RunFolder, ordinal: int, borrow: Callable[[str], str | None], *, with_flows: bool
) -> tuple[MapSteps, list[Step]]:
    """`borrow` gives the step of the code scan's scanner of that name, if that is to run. Otherwise we run our own."""
    target, steps = context.inventory.target, []

    def own(scanner: Scanner, *feeders: str) -> str:
        step = step_id(ordinal, f"{PREPARATION}{scanner.name}")
        plan = partial(
            plan_scan,
            scanner=scanner,
            target=target,
            step=step,
            feeders=feeders,
            folder=folder,
            tool_cache=context.tool_cache,
        )
        steps.append(Step(id=step, needs=feeders, plan=plan))
        return step

    summaries, flows = borrow(FlowSummaries.name), None
    if with_flows:
        summaries = summaries or own(FlowSummaries())
        flows = borrow(Flows.name) or own(Flows(), summaries)
    name = step_id(ordinal, f"{PREPARATION}{FlowMap.name}")
    steps.append(map_step(name, target, folder, context.tool_cache, [summaries] if summaries else []))
    return MapSteps(folder, [file.path for file in context.inventory.source], name, flows), steps


def _file_lines(path: str, code_map: CodeMap) -> Iterator[str]:
    yield path
    if file := code_map.get(path):
        if file.imports or file.packages:
            yield f"  imports {', '.join([*file.imports, *file.packages])}"
        for function in file.functions:
            callers = ", ".join(f"{caller.file}:{caller.line}" for caller in function.callers or ())
            yield f"  {function.line} {function.name}" + (f", called at {callers}" if callers else "")
