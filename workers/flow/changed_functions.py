"""The functions that a change touches, with their callers. It runs in the sandbox, and prints one to a line.

The map answers for the languages that have a front end. Only the files that name a touched function are summarised, so
the work grows with the change and not with the repository. For other languages, and for a function that the change
removed, the text is searched for the name.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from sandbox.base.files import MEBIBYTE, read_within
from sandbox.base.text import decode, source_lines
from workers.contract.code_map import CodeMap, Function, MappedFile
from workers.contract.languages import language_of
from workers.flow import outline
from workers.flow.ir import CONSTRUCTOR, DEFAULT, UnparsableError
from workers.flow.languages import front_ends_for, is_manifest, load_language
from workers.flow.summary import Summary

_DEEPEST_RECURSION = 3000
_MOST_EDITS = 100
_MOST_OTHER_FILES = 200
_MOST_CALLERS = 8
_AROUND_A_CALL = 2
_LONGEST_SHOWN = 200
_WIDEST_LINE = 300
_RE_EXPORTS = ("__init__", "index")

Lines = Sequence[tuple[int, str]]
"""Each with its number."""


class Edit(NamedTuple):
    path: str
    lines: Sequence[int]
    """Of the new file."""
    removed: Sequence[str]


class ChangedFunction(NamedTuple):
    path: str
    name: str
    code: Lines
    """None of it, if the change removed it."""
    callers: Sequence[tuple[str, Lines]]
    caller_count: int
    by_name: bool
    """Whether the callers only have its name, and so may call another function."""


class _Finder:
    def __init__(self, root: Path, paths: Sequence[str], edits: Sequence[Edit]) -> None:
        self._root, self._paths = root, paths
        self._changed = {(edit.path, line) for edit in edits for line in edit.lines}
        self._text, self._summary = cache(self._read), cache(self._summarise)
        self._lines = cache(lambda path: source_lines(decode(self._text(path))))

    def functions(self, edits: Sequence[Edit]) -> Iterator[ChangedFunction]:
        code_map: dict[str, MappedFile] = {}
        for front_end in sorted({name for edit in edits for name in _front_ends(edit.path)}):
            code_map |= self._map_around(front_end, [each for each in edits if front_end in _front_ends(each.path)])
        for edit in edits:
            defined = outline.definitions(self._lines(edit.path))
            if edit.path in code_map:
                for each in _touched(code_map[edit.path], edit):
                    calls = {(caller.file, caller.line) for caller in each.callers or ()}
                    yield self._function(edit, each.name, range(each.line, each.end_line + 1), calls, by_name=False)
            else:
                for line, span in outline.enclosing(self._lines(edit.path), defined, edit.lines).items():
                    yield self._from_text(edit, defined[line], span)
            for name in sorted(set(outline.definitions(edit.removed).values()) - set(defined.values())):
                yield self._from_text(edit, name, range(0))

    def _map_around(self, front_end: str, edits: Sequence[Edit]) -> CodeMap:
        paths = [edit.path for edit in edits]
        alone = self._map(front_end, paths, with_callers=False)
        touched = ((edit, each) for edit in edits if edit.path in alone for each in _touched(alone[edit.path], edit))
        names = {_called_as(function, edit.path) for edit, function in touched}
        return (
            self._map(front_end, [*paths, *self._related(front_end, paths, names)], with_callers=True)
            if names
            else alone
        )

    def _related(self, front_end: str, changed: Sequence[str], names: set[str]) -> list[str]:
        """The files that may call one of the names, and those through which their imports may lead."""
        readable = [path for path in self._paths if front_end in _front_ends(path)]
        found = list(self._naming(names, _nearest_first(readable, changed[0])))[:_MOST_OTHER_FILES]
        folders = {folder for path in (*changed, *found) for folder in PurePosixPath(path).parents}
        above = (path for path in readable if PurePosixPath(path).parent in folders)
        return found + [path for path in above if is_manifest(front_end, path) or Path(path).stem in _RE_EXPORTS]

    def _map(self, front_end: str, paths: Iterable[str], *, with_callers: bool) -> CodeMap:
        # The supervisor imports this module for its records alone.
        from workers.flow.catalogue import load_catalogue
        from workers.flow.linker.mapping import map_of
        from workers.flow.linker.project import Project

        summaries = [summary for path in sorted(set(paths)) if (summary := self._summary(front_end, path))]
        project = Project(summaries, load_language(front_end), load_catalogue(front_end))
        return {file.path: file for file in map_of(project, with_callers=with_callers)}

    def _summarise(self, front_end: str, path: str) -> Summary | None:
        from workers.flow.catalogue import load_catalogue
        from workers.flow.summarise import summarise

        # Python's front end heeds the encoding that a file declares.
        data = self._text(path) if front_end == "python" else decode(self._text(path)).encode(errors="replace")
        try:
            summary = summarise(path, data, load_language(front_end), load_catalogue(front_end))
        except UnparsableError:
            return None
        return Summary(*json.loads(json.dumps(summary)))

    def _from_text(self, edit: Edit, name: str, span: range) -> ChangedFunction:
        call = re.compile(rf"(?<![\w$]){re.escape(name)}\b(?: ?\(| +[\w$\"':@])")
        kin = _kin(edit.path)
        calls = {
            (path, number)
            for path in self._naming({name}, (path for path in self._paths if _kin(path) == kin))
            for number, line in enumerate(self._lines(path), 1)
            if call.search(line[:_WIDEST_LINE]) and not outline.is_comment(line) and outline.name_defined(line) != name
        }
        return self._function(edit, name, span, calls, by_name=True)

    def _function(
        self, edit: Edit, name: str, span: range, calls: set[tuple[str, int]], *, by_name: bool
    ) -> ChangedFunction:
        """A call that the change wrote is in the diff already. Of the others, those in other files come first."""
        outside = [(path, line) for path, line in calls - self._changed if path != edit.path or line not in span]
        shown = sorted(outside, key=lambda call: (call[0] == edit.path, call))[:_MOST_CALLERS]
        callers = [
            (path, self._numbered(path, range(line - _AROUND_A_CALL, line + _AROUND_A_CALL + 1)))
            for path, line in shown
        ]
        code = self._numbered(edit.path, _clipped(span, edit.lines))
        return ChangedFunction(edit.path, name, code, callers, len(outside), by_name)

    def _numbered(self, path: str, numbers: Iterable[int]) -> Lines:
        lines = self._lines(path)
        return [(number, lines[number - 1][:_WIDEST_LINE]) for number in numbers if 0 < number <= len(lines)]

    def _naming(self, names: set[str], paths: Iterable[str]) -> Iterator[str]:
        words = [name.encode() for name in names if name]
        return (path for path in paths if words and any(word in self._text(path) for word in words))

    def _read(self, path: str) -> bytes:
        try:
            return read_within(self._root, path, MEBIBYTE)
        except OSError:
            return b""


def _front_ends(path: str) -> list[str]:
    return front_ends_for(path, language_of(path))


def _kin(path: str) -> str | None:
    """The same for languages that call each other's functions by name."""
    language = language_of(path)
    return {"cpp": "c", "objective-c": "c", "typescript": "javascript", "kotlin": "java"}.get(language or "", language)


def _touched(file: MappedFile, edit: Edit) -> Iterator[Function]:
    """The outermost, except where that is too long to show and the change lies in one inside it."""
    functions, reached = file.functions_at(edit.lines), 0
    for function, following in zip(functions, [*functions[1:], None], strict=False):
        is_wrapper = (
            function.end_line - function.line > _LONGEST_SHOWN and following and following.line <= function.end_line
        )
        if function.line > reached and not is_wrapper:
            reached = function.end_line
            yield function


def _called_as(function: Function, path: str) -> str:
    """A constructor goes by its class, and what a module exports by default by the name of its file."""
    parts = [part for part in function.name.split(".") if part.isidentifier() and part not in (CONSTRUCTOR, DEFAULT)]
    return parts[-1] if parts else Path(path).stem


def _nearest_first(paths: Iterable[str], origin: str) -> list[str]:
    folders = set(PurePosixPath(origin).parents)
    return sorted(paths, key=lambda path: -len(folders.intersection(PurePosixPath(path).parents)))


def _clipped(span: range, touched: Sequence[int]) -> Iterable[int]:
    """Of a long function, its beginning and the lines around the first change."""
    if len(span) <= _LONGEST_SHOWN:
        return span
    first, quarter = next(line for line in touched if line in span), _LONGEST_SHOWN // 4
    return sorted({*span[:quarter], *(line for line in range(first - 2 * quarter, first + quarter) if line in span)})


def main() -> None:
    sys.setrecursionlimit(_DEEPEST_RECURSION)
    request = json.load(sys.stdin)
    edits = [Edit(*edit) for edit in request["edits"]]
    for function in _Finder(Path(sys.argv[1]), request["paths"], edits).functions(edits[:_MOST_EDITS]):
        print(json.dumps(function))


if __name__ == "__main__":
    main()
