"""`find` and `fd`: which paths they select, and what they do to them."""

from __future__ import annotations

import posixpath
from itertools import takewhile

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import FILE, FOLDER, LINK, UNKNOWN
from orchestrator.policy.shell.state import Found, unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from orchestrator.policy.shell.state import Call, Handler, Shell, Stream

    Test = Callable[["_Entry"], bool | None]
    """A part of an expression. None means that it may pass or fail, as with a test that is not followed."""

_RUNNERS = ("-exec", "-execdir", "-ok", "-okdir")
_REPORTS = ("-fprint", "-fprint0", "-fprintf", "-fls")
_PRINTS = ("-print", "-print0")


class _Entry:
    """A path on its way through the expression."""

    def __init__(self, path: str, kind: str, depth: int) -> None:
        self.path = path
        self.kind = kind
        self.depth = depth
        self.actions: list[_Action] = []
        """Those that it may reach."""
        self.is_certain = True
        """Whether every test so far had a known outcome."""
        self.is_pruned = False


class _Action:
    def __init__(self, name: str, command: list[str] | None = None) -> None:
        self.name = name
        self.command = command

    def __call__(self, entry: _Entry) -> bool | None:
        entry.actions.append(self)
        return _may_pass(entry) if self.command else True


class _Expression:
    """The words after the starting points, parsed into one test."""

    def __init__(self, words: list[str]) -> None:
        self.actions: list[_Action] = []
        self.name_patterns: list[str] = []
        self.reports: list[str] = []
        self.depth_limits: list[Test] = []
        self._only_empty = "-empty" in words and {"-o", "-or", "!", "-not"}.isdisjoint(words)
        self._pending = words[::-1]
        self.test = self._alternatives()
        self.is_understood = not self._pending and "," not in words
        self.prunes = {"-depth", "-d", "-delete"}.isdisjoint(words)
        if not self.actions:
            self.test = _all_of([self.test, self._action("-print")])

    def _take(self) -> str:
        return self._pending.pop() if self._pending else ""

    def _alternatives(self) -> Test:
        branches: list[list[Test]] = [[]]
        while self._pending and self._pending[-1] != ")":
            word = self._take()
            if word in ("-o", "-or"):
                branches.append([])
            elif word not in ("-a", "-and"):
                branches[-1].append(self._term(word))
        return _any_of([_all_of(branch) for branch in branches])

    def _term(self, word: str) -> Test:
        match word:
            case "!" | "-not":
                return _negated(self._term(self._take()))
            case "(":
                inner = self._alternatives()
                self._take()
                return inner
            case "-name" | "-iname" | "-path" | "-wholename":
                return self._pattern_test(word, self._take())
            case "-type":
                return _type_test(self._take())
            case "-maxdepth" | "-mindepth":
                self.depth_limits.append(_depth_test(word, self._take()))
                return lambda entry: True
            case "-prune":
                return _prune
        return self._action_or_other(word)

    def _pattern_test(self, name: str, pattern: str) -> Test:
        from fnmatch import fnmatchcase

        if name in ("-path", "-wholename"):
            return lambda entry: _may_pass(entry) if UNKNOWN in entry.path else fnmatchcase(entry.path, pattern)
        self.name_patterns.append(pattern)
        fold = str.lower if name == "-iname" else str

        def test(entry: _Entry) -> bool:
            file_name = posixpath.basename(entry.path.rstrip("/"))
            return file_name != UNKNOWN and fnmatchcase(fold(file_name), fold(pattern))

        return test

    def _action_or_other(self, word: str) -> Test:
        if word in _RUNNERS:
            return self._action(word, list(takewhile(lambda word: word not in (";", "+"), self._remaining())))
        if word == "-delete":
            return self._action(word, ["rmdir" if self._only_empty else "rm", "--", "{}"])
        if word in _REPORTS:
            self.reports.append(self._take())
        if word in (*_PRINTS, *_REPORTS, "-printf", "-ls"):
            return self._action(word)
        return _may_pass

    def _remaining(self) -> Iterator[str]:
        while self._pending:
            yield self._take()

    def _action(self, name: str, command: list[str] | None = None) -> _Action:
        self.actions.append(action := _Action(name, command))
        return action


def _may_pass(entry: _Entry) -> bool | None:
    entry.is_certain = False
    return None


def _prune(entry: _Entry) -> bool:
    entry.is_pruned = entry.is_certain
    return True


def _type_test(kind: str) -> Test:
    def test(entry: _Entry) -> bool | None:
        return entry.kind == kind if {kind, entry.kind} <= {FILE, FOLDER, LINK} else _may_pass(entry)

    return test


def _depth_test(name: str, limit: str) -> Test:
    if limit not in tuple("0123456789"):
        return lambda entry: True
    return lambda entry: entry.depth <= int(limit) if name == "-maxdepth" else entry.depth >= int(limit)


def _negated(test: Test) -> Test:
    return lambda entry: None if (outcome := test(entry)) is None else not outcome


def _all_of(tests: list[Test]) -> Test:
    def joined(entry: _Entry) -> bool | None:
        result: bool | None = True
        for test in tests:
            outcome = test(entry)
            if outcome is False:
                return False
            if outcome is None:
                result = None
        return result

    return joined


def _any_of(tests: list[Test]) -> Test:
    return _negated(_all_of([_negated(test) for test in tests]))


class _Search:
    """A `find` command line. It may select more than `find` would, but never less."""

    def __init__(self, call: Call) -> None:
        self.call = call
        words = [word for word in call.arguments if word not in ("-H", "-L", "-P")]
        starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
        self.starts = starts or ["."]
        self.expression = _Expression(words[len(starts) :])

    def selected(self, actions: list[_Action]) -> list[str] | None:
        """The paths that may reach one of the actions, or None if they are not known."""
        follows_links = "-L" in self.call.arguments or "-follow" in self.call.arguments
        if follows_links or not self.expression.is_understood or UNKNOWN in "".join(self.call.arguments):
            return None
        found = []
        for start in self.starts:
            if (beneath := self.call.shell.walk(start)) is None:
                return None
            entries = [_Entry(start, FOLDER if self.call.shell.is_folder(start) else FILE, 0)]
            entries += [
                _Entry(posixpath.join(start, name), kind, name.count("/") + 1) for name, kind in beneath.items()
            ]
            self._evaluate(entries)
            found += [entry.path for entry in entries if any(action in entry.actions for action in actions)]
        return found

    def _evaluate(self, entries: list[_Entry]) -> None:
        pruned: tuple[str, ...] = ()
        for entry in entries:
            if entry.path.startswith(pruned) or not all(limit(entry) for limit in self.expression.depth_limits):
                continue
            self.expression.test(entry)
            if entry.is_pruned and entry.kind == FOLDER and self.expression.prunes:
                pruned += (posixpath.join(entry.path, ""),)

    def outline(self, action: _Action) -> list[str]:
        """What can be said of the paths without a listing: where they are, and perhaps what they are called."""
        otherwise_named = _Entry(UNKNOWN, UNKNOWN, 1)
        self.expression.test(otherwise_named)
        if action in otherwise_named.actions or not (self.expression.is_understood and self.expression.name_patterns):
            return [f"{start}/{UNKNOWN}" for start in self.starts]
        return [f"{start}/{UNKNOWN}/{name}" for start in self.starts for name in self.expression.name_patterns]

    def run(self, action: _Action, command: list[str]) -> None:
        def on_match(shell: Shell, path: str) -> None:
            for match in self.outline(action) if path == UNKNOWN else [path]:
                folder, name = posixpath.split(match) if action.name.endswith("dir") else ("", match)
                shell.fork(folder).run_words([word.replace("{}", name) for word in command], unknown)

        self.call.shell.for_each(lambda: self.selected([action]), on_match, [UNKNOWN])

    def output(self) -> str:
        actions = self.expression.actions
        found = self.selected(actions) if all(action.name in _PRINTS for action in actions) else None
        return UNKNOWN if found is None else "\n".join(found)


def _find(call: Call) -> Stream:
    call.reads_unless_unknown_option()
    search = _Search(call)
    call.writes(search.expression.reports)
    for action in search.expression.actions:
        if action.command:
            search.run(action, action.command)
    return Found(search.output, search.outline(search.expression.actions[-1]))


def _fd(call: Call) -> None:
    call.has_effect(Effect.READ)
    for index, word in enumerate(call.arguments):
        if word in ("-x", "-X", "--exec", "--exec-batch"):
            command = [UNKNOWN if "{" in word else word for word in call.arguments[index + 1 :]]
            call.shell.fork().run_words(command if UNKNOWN in command else [*command, UNKNOWN], unknown)
            return


HANDLERS: dict[str, Handler] = {"find gfind": _find, "fd fdfind": _fd}
