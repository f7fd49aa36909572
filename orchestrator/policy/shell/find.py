"""`find` and `fd`: which paths they select, and what they do to them."""

from __future__ import annotations

import posixpath
from itertools import takewhile

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import UNKNOWN
from orchestrator.policy.shell.state import unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler, Shell, Stream

_RUNNERS = ("-exec", "-execdir", "-ok", "-okdir")
_FILTERS = ("-name", "-iname", "-path", "-wholename", "-type", "-maxdepth", "-mindepth")
_REPORTS = ("-fprint", "-fprint0", "-fprintf", "-fls")


class _Search:
    """A `find` command line. Tests that are not in `_FILTERS` are taken to pass, so it may select too much."""

    def __init__(self, call: Call) -> None:
        self.call = call
        words = [word for word in call.arguments if word not in ("-H", "-L", "-P")]
        starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
        self.starts = starts or ["."]
        self.filters: list[tuple[str, str, bool]] = []
        self.commands: list[tuple[str, list[str]]] = []
        self.plain = True
        """Whether the tests are all joined by `and`, and all come before the actions."""
        self._read_expression(words[len(starts) :])

    def _read_expression(self, words: list[str]) -> None:
        rest, negated = iter(words), False
        for word in rest:
            if word in _RUNNERS:
                self.commands.append((word, list(takewhile(lambda word: word not in (";", "+"), rest))))
            elif word == "-delete":
                self.commands.append((word, ["rm", "--", "{}"]))
            elif word in _REPORTS:
                self.call.writes([next(rest, "")])
            elif word in _FILTERS:
                self.filters.append((word, next(rest, ""), negated))
                self.plain &= not self.commands
            self.plain &= word not in ("-o", "-or", ",", "(")
            negated = word in ("!", "-not")

    def matches(self) -> list[str] | None:
        if not self.plain or UNKNOWN in "".join(self.call.arguments):
            return None
        found = []
        for start in self.starts:
            shell = self.call.shell
            beneath = None if shell.was_written(start) else shell.disk.walk(shell.locate(start))
            if beneath is None:
                return None
            entries = [(start, bool(shell.is_folder(start)), 0)]
            entries += [(posixpath.join(start, name), folder, name.count("/") + 1) for name, folder in beneath]
            found += [entry[0] for entry in entries if all(_passes(*test, *entry) for test in self.filters)]
        return found

    def run(self, action: str, command: list[str]) -> None:
        def on_match(shell: Shell, path: str) -> None:
            for match in [f"{start}/{UNKNOWN}" for start in self.starts] if path == UNKNOWN else [path]:
                folder, name = posixpath.split(match) if action.endswith("dir") else ("", match)
                shell.fork(folder).run_words([word.replace("{}", name) for word in command], unknown)

        self.call.shell.for_each(self.matches, on_match)

    def output(self) -> str:
        found = None if self.commands or "-printf" in self.call.arguments else self.matches()
        return UNKNOWN if found is None else "\n".join(found)


def _passes(test: str, value: str, negated: bool, path: str, is_folder: bool, depth: int) -> bool:
    from fnmatch import fnmatchcase

    name = posixpath.basename(path.rstrip("/"))
    match test:
        case "-maxdepth" | "-mindepth" if value in tuple("0123456789"):
            return depth <= int(value) if test == "-maxdepth" else depth >= int(value)
        case "-type" if value in ("f", "d"):
            return (is_folder == (value == "d")) != negated
        case "-name":
            return fnmatchcase(name, value) != negated
        case "-iname":
            return fnmatchcase(name.lower(), value.lower()) != negated
        case "-path" | "-wholename":
            return fnmatchcase(path, value) != negated
    return True


def _find(call: Call) -> Stream:
    call.has_effect(Effect.EXECUTE if any(word.startswith(UNKNOWN) for word in call.arguments) else Effect.READ)
    search = _Search(call)
    for action, command in search.commands:
        search.run(action, command)
    return search.output


def _fd(call: Call) -> None:
    call.has_effect(Effect.READ)
    for index, word in enumerate(call.arguments):
        if word in ("-x", "-X", "--exec", "--exec-batch"):
            command = [UNKNOWN if "{" in word else word for word in call.arguments[index + 1 :]]
            call.shell.fork().run_words(command if UNKNOWN in command else [*command, UNKNOWN], unknown)
            return


HANDLERS: dict[str, Handler] = {"find gfind": _find, "fd fdfind": _fd}
