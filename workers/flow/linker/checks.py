"""What the checks on a value prove, now that the bodies of the project's helpers and its declared types are known."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_, or_
from typing import Any

from workers.flow.linker.project import File, Project, Routine, parameter_for
from workers.flow.linker.regexes import Regexes
from workers.flow.linker.schemas import Schemas
from workers.flow.names import last_part
from workers.flow.summary import DOUBTED, FALSE, LEAVES, REGEX, RETURNED, VALUE


class Checks:
    def __init__(self, project: Project, regexes: Regexes) -> None:
        self._project = project
        self._catalogue = project.catalogue
        self.regexes = regexes
        self.schemas = Schemas(project)
        self._known: dict[tuple[Any, ...], int] = {}

    def marks(self, file: File, checks: Iterable[Sequence[Any]], key: str) -> int:
        """`key` is the entry of the checked value that is of interest."""
        marks = 0
        for check in checks:
            place = (file, *check, key)
            if place not in self._known and check[1].startswith(LEAVES):
                self._known[place] = self._left_by(file, check[0], json.loads(check[1][len(LEAVES) :]), key)
            if place not in self._known:
                # A helper that calls itself proves nothing that way.
                self._known[place] = 0
                callee, argument, outcome = check
                if argument.startswith(REGEX):
                    self._known[place] = self.regexes.marks(file, callee, argument, outcome)
                    marks |= self._known[place]
                    continue
                is_read = outcome == VALUE
                self._known[place] = (
                    self._read(file, callee, key) if is_read else self._tested(file, callee, argument, outcome, key)
                )
            marks |= self._known[place]
        return marks

    def _left_by(self, file: File, callee: str, cases: Sequence[Sequence[Any]], key: str) -> int:
        """What a test proved, if the call in its other branch never returns. If that only may not, it is in doubt."""
        traits = [helper.function.traits for helper in self._project.targets(file, callee)] if callee else []
        is_sure = bool(traits) and all("never_returns" in some for some in traits)
        if callee and not is_sure and not any("may_exit" in some for some in traits):
            return 0
        proved: int = reduce(and_, (marks | self.marks(file, checks, key) for marks, checks in cases))
        return proved if is_sure else proved and DOUBTED

    def _read(self, file: File, member: str, key: str) -> int:
        is_field = key.isidentifier() and member.endswith("()")
        if self._project.is_scalar(file, member) or (is_field and self._project.is_scalar(file, f"{member}.{key}")):
            return self._catalogue.numeric
        return self.sanitised(self._project.externals(file, member))

    def sanitised(self, names: Iterable[str]) -> int:
        """What functions from outside clear. The arguments are no longer known, so no condition can be met."""
        found = (one for name in names for one in self._catalogue.sanitisers.find(name) if not one.when)
        return reduce(or_, map(self._catalogue.effect, found), 0)

    def _tested(self, file: File, callee: str, argument: str, outcome: int, key: str) -> int:
        by_name = 0
        for name in (*self._project.externals(file, callee), "?." + last_part(callee)):
            for guard in self._catalogue.guards.find(name + "!" * (outcome == RETURNED)):
                is_about = argument in guard.argument.split("|") or (guard.argument == "any" and argument != "self")
                if is_about and guard.outcome == (outcome != FALSE) and not (guard.when or guard.unless):
                    by_name |= self._catalogue.marks(guard.hazards)
        helpers = [one for one in self._project.targets(file, callee) if "abstract" not in one.function.traits]
        if not helpers:
            if outcome != FALSE and argument == "0":
                by_name |= self.schemas.marks(file, callee, key) or 0
            return by_name
        # Any implementation may run. The overloads of one are taken for one check, which some only convert for.
        by_definition: dict[tuple[File, str], int] = defaultdict(int)
        for helper in helpers:
            name = helper.function.name if self._project.language.text_classes else str(helper.number)
            by_definition[helper.file, name] |= self._proved(helper, argument, outcome, key)
        proved = reduce(and_, by_definition.values())
        is_unclear = by_name and any("tests_opaquely" in helper.function.traits for helper in helpers)
        return proved | (DOUBTED if is_unclear else 0)

    def _proved(self, helper: Routine, argument: str, outcome: int, key: str) -> int:
        parameter, marks = parameter_for(helper.function, argument), 0
        for when, name, entry, cases in helper.function.proves:
            if when == outcome and name == parameter and entry in {"", key}:
                each = (
                    self._catalogue.completed(some | self.marks(helper.file, checks, key)) for some, checks in cases
                )
                marks |= reduce(and_, each)
        return marks
