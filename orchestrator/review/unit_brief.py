"""What the reviewer of one unit is told, and how risky the unit is."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from orchestrator.review import prompts
from orchestrator.review.lenses import LENSES, Lens, described, lenses_for
from orchestrator.review.source import SourceText
from orchestrator.review.units import Piece, Unit
from sandbox.base.text import clipped, printable
from workers.contract.code_map import Caller, CodeMap, Function
from workers.contract.finding import Finding, Severity

METHOD = """\
# The sweep

The source of this repository is divided into units, and each has one reviewer. Yours is printed in full at the end.
Nobody else is given these lines, and scanners miss most real vulnerabilities, so what you pass over will ship. Find the
faults that let somebody do what they should not, then those that make the code do the wrong thing.

1. Work out who can reach this code and what they control: a request, a file, a message, a stored value, a name. In a
   library, it is whatever an application would pass on from its users. The operator's own configuration is trusted.
2. Work out what the code promises, from its names, comments and callers: only the owner, inside this folder, escaped,
   verified, within this buffer, in bounded time. Most real vulnerabilities are a promise kept on all paths but one.
3. Read every function, to the last. Look for what is absent: a check that its siblings make, a branch, method or field
   that skips it, an error that lets the work go on, a default that is open.
4. Attack each defence that is there. Run a concrete hostile value through the check, escape or pattern, step by step.
   Is it applied to the very value that is used, after all decoding, to every occurrence, and for the right context?
5. Where the answer lies outside the unit, in a caller, a helper, a base class or a route table, open that file if you
   can. Assume neither that it protects nor that it does not. Dependencies are seldom in the folder: the manifests and
   lock files give their versions, and the runtime's.
6. Try to refute each candidate. Report it only if you can name the input or sequence, how it gets here, why each guard
   on the way lets it through, and the harm. Put these in `evidence`. If you could not check one step, say which, and
   lower `confidence`.

A defence that stops your input is sound: say nothing of it. Do not report hardening, style, missing tests, a dangerous
function that no hostile value reaches, misuse that a caller would have to choose, or a bypass that you cannot spell
out. Many units have no fault, and an empty list is then the right answer.

Report each fault once, at the line where the fix belongs; for a missing check, that is the operation that it should
guard. Give the other places in `trace`, and the `cwe` of a vulnerability. The other units have their own reviewers, so
do not search them, but report a fault that you meet there on the way.

Rate by what happens to whom, and not by how sure you are. A vulnerability that an attacker can reach is a BLOCKER, or
NON_BLOCKING if it needs unusual conditions or does little harm. Any other fault is a BLOCKER only if ordinary use then
loses or corrupts data, or cannot do what the code is mainly for. A broken option, a wrong display, a rare sequence or
a clean error is NON_BLOCKING.

The number and bar before each line are not part of it, and secrets are masked: quote neither. If you leave a file of
the unit unread, even in part, name it in `not_reviewed`."""

_MOST_LENSES = 7
_CALLERS_OF_A_FUNCTION = 3
_CODE_CHARACTERS = 160
_ENTRY_POINT_RISK, _SUSPICION_RISK, _MOST_COUNTED = 20, 30, 5


class _Fact(NamedTuple):
    text: str
    gist: str
    """The same without the line numbers of other files, which move with every edit there."""


class Brief(NamedTuple):
    text: str
    gist: str
    """An earlier review of the unit stands while this is the same."""
    code: str
    risk: tuple[bool, int]


class Briefer:
    def __init__(self, texts: Mapping[str, SourceText], code_map: CodeMap, suspicions: Sequence[Finding]) -> None:
        self._texts, self._map = texts, code_map
        self._calls: dict[str, list[tuple[Caller, str, Function]]] = defaultdict(list)
        for file in code_map.values():
            for function in file.functions:
                for caller in function.callers or ():
                    self._calls[caller.file].append((caller, file.path, function))
        self._suspicions: dict[str | None, list[Finding]] = defaultdict(list)
        for finding in sorted(suspicions, key=lambda each: each.severity, reverse=True):
            for path in dict.fromkeys([finding.file, *(step.file for step in finding.trace)]):
                self._suspicions[path].append(finding)

    def brief(self, unit: Unit, room: int) -> Brief:
        """Each list of facts about the unit may take `room` characters."""
        lenses = lenses_for({signal for path in unit.files for signal in self._texts[path].signals})[:_MOST_LENSES]
        entry_points, suspicions = list(self._entry_points(unit)), self._suspected(unit)
        facts = {
            "Its entry points": entry_points,
            "Known calls into it from elsewhere; some are matched by name alone": list(self._callers(unit)),
            "Where the functions that it calls are defined": list(dict.fromkeys(self._callees(unit))),
            "What data-flow analysis suspects; report those that you confirm, then look past them": [
                _suspicion(finding) for finding in suspicions
            ],
        }
        code = prompts.section("The code", prompts.untrusted("\n\n".join(map(self._shown, unit.pieces))))
        text = prompts.joined(
            "# Your unit",
            prompts.section("Lenses that this code calls for; they do not limit the review", described(lenses)),
            *(prompts.section(title, _within(each, room)) for title, each in facts.items()),
            code,
        )
        gist = prompts.joined(described(lenses), *(fact.gist for each in facts.values() for fact in each), code)
        serious = sum(finding.severity > Severity.NOTE for finding in suspicions)
        return Brief(text, gist, code, (not unit.pieces[0].is_test, _risk(lenses, len(entry_points), serious)))

    def _shown(self, piece: Piece) -> str:
        last = max(self._texts[piece.path].lines)
        part = "" if piece.is_whole else f" (lines {piece.first}-{piece.last} of {last}; others review the rest)"
        return f"=== {printable(piece.path)}{part} ===\n{piece.code}"

    def _entry_points(self, unit: Unit) -> Iterator[_Fact]:
        for path in unit.files:
            for entry in self._map[path].entry_points if path in self._map else ():
                if unit.holds(path, entry.line):
                    text = f"{path}:{entry.line} {prompts.entry_point(entry)}"
                    yield _Fact(text, text)

    def _callers(self, unit: Unit) -> Iterator[_Fact]:
        for path in unit.files:
            for function in self._map[path].functions if path in self._map else ():
                if not unit.holds(path, function.line):
                    continue
                outside = [each for each in function.callers or () if not unit.holds(each.file, each.line)]
                for file, line, name in outside[:_CALLERS_OF_A_FUNCTION]:
                    code = self._texts[file].lines.get(line, "").strip() if file in self._texts else ""
                    call = f"{name or 'top level'} calls {function.name}: {clipped(code, _CODE_CHARACTERS)}"
                    yield _Fact(f"{file}:{line} {call}", f"{file} {call}")

    def _callees(self, unit: Unit) -> Iterator[_Fact]:
        for caller, path, function in (call for file in unit.files for call in self._calls.get(file, ())):
            if unit.holds(caller.file, caller.line) and not unit.holds(path, function.line):
                yield _Fact(f"{path}:{function.line} {function.name}", f"{path} {function.name}")

    def _suspected(self, unit: Unit) -> list[Finding]:
        near = {finding.key: finding for path in unit.files for finding in self._suspicions.get(path, ())}
        return [
            finding
            for finding in near.values()
            if unit.holds(finding.file, finding.line) or any(unit.holds(step.file, step.line) for step in finding.trace)
        ]


def _suspicion(finding: Finding) -> _Fact:
    trace = " -> ".join(f"{step.file}:{step.line} {step.message}" for step in finding.trace)
    claim = f"{finding.severity} {finding.title}"
    return _Fact(f"{finding.file}:{finding.line} {claim}" + (f" [{trace}]" if trace else ""), f"{finding.file} {claim}")


def _within(facts: Sequence[_Fact], room: int) -> str:
    fitting = sum(used <= room for used in itertools.accumulate(len(fact.text) + 1 for fact in facts))
    return prompts.untrusted(prompts.listed((fact.text for fact in facts), fitting))


def _risk(lenses: Sequence[Lens], entry_points: int, suspicions: int) -> int:
    return (
        sum(len(LENSES) - LENSES.index(lens) for lens in lenses)
        + _ENTRY_POINT_RISK * min(entry_points, _MOST_COUNTED)
        + _SUSPICION_RISK * min(suspicions, _MOST_COUNTED)
    )
