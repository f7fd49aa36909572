"""The tools of a reviewer that brings none: bounded, and confined to the target. They run in a worker."""

import contextlib
import fnmatch
import itertools
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from sandbox.files import read_within
from sandbox.text import decode
from workers.agents.tool_grants import ToolGrants
from workers.agents.untrusted_json import as_amount, as_text
from workers.target import MAX_FILE_BYTES

SKILL_FOLDER = "<skill>"
"""How the model names the folder of the skill's supporting files."""

_MOST_CHARACTERS = 24_000
_WIDEST_LINE = 500
_LINES_AT_ONCE = 400
_MOST_RESULTS = 200
_SEARCH_SECONDS = 20
_COMMAND_SECONDS = 300
_UNSEARCHED = frozenset({".git", ".hg", ".svn", "node_modules", ".venv", "__pycache__"})
_COMMAND_VARIABLES = ("PATH", "HOME", "TMPDIR", "LANG")

# For each tool: the grant that it goes by, its description, and its arguments, of which the first is required.
_TOOLS: dict[str, tuple[str, str, dict[str, str]]] = {
    "read": (
        "Read",
        "Read a file of the tree under review, with line numbers. `offset` is the first line, `limit` how many.",
        {"path": "string", "offset": "integer", "limit": "integer"},
    ),
    "grep": (
        "Grep",
        "Find the lines that match a Python regular expression, under `path` and in files that match `glob`.",
        {"pattern": "string", "path": "string", "glob": "string"},
    ),
    "glob": ("Glob", "List the files that match a pattern such as **/*.py.", {"pattern": "string", "path": "string"}),
    "write": ("Write", "Write a whole file in your throwaway copy.", {"path": "string", "content": "string"}),
    "run": ("Bash", "Run one command, with no shell, in your throwaway copy. Allowed: ", {"command": "string"}),
}


@frozen(kw_only=True)
class Toolbox:
    root: Path
    grants: ToolGrants
    skill_folder: Path | None = None
    passed_variables: tuple[str, ...] = ()
    """The names of those that the user lets a command see."""

    def descriptions(self) -> list[dict[str, Any]]:
        commands = ", ".join(self.grants.patterns("Bash"))
        return [
            {
                "name": name,
                "description": about + (commands if name == "run" else ""),
                "parameters": {
                    "type": "object",
                    "properties": {argument: {"type": kind} for argument, kind in arguments.items()},
                    "required": [next(iter(arguments))],
                },
            }
            for name, (grant, about, arguments) in _TOOLS.items()
            if grant in self.grants.tools
        ]

    def use(self, name: str, arguments: Mapping[str, Any], mask: Callable[[str], str] = str) -> str:
        """The result, or the error in words. `mask` sees each file whole, so that no cut or search can get round it."""
        names = [tool["name"] for tool in self.descriptions()]
        if name not in names:
            return f"error: there is no such tool; there are {', '.join(names)}"
        required = next(iter(_TOOLS[name][2]))
        if not as_text(arguments.get(required)):
            return f"error: {name} needs a JSON object with the string `{required}`"
        try:
            with _time_limit(_COMMAND_SECONDS if name == "run" else _SEARCH_SECONDS):
                return _bounded(getattr(self, f"_{name}")(arguments, mask))
        except OSError as error:
            return f"error: {error.strerror or error}"
        except (ValueError, re.error, RecursionError, OverflowError) as error:
            return f"error: {error}"

    def _read(self, arguments: Mapping[str, Any], mask: Callable[[str], str]) -> Iterator[str]:
        lines = _lines(mask(self._text(arguments["path"])))
        first = max(1, int(as_amount(arguments.get("offset"))))
        last = first - 1 + (int(as_amount(arguments.get("limit"))) or _LINES_AT_ONCE)
        yield from (f"{number}\t{line}" for number, line in enumerate(lines[first - 1 : last], first))
        if last < len(lines):
            yield f"[the file has {len(lines)} lines; read on with offset {last + 1}]"

    def _grep(self, arguments: Mapping[str, Any], mask: Callable[[str], str]) -> Iterator[str]:
        pattern = re.compile(arguments["pattern"], re.MULTILINE)
        files = self._files(as_text(arguments.get("path")), as_text(arguments.get("glob")) or "*")
        return _first_results(match for file in files for match in self._matches(file, pattern, mask))

    def _glob(self, arguments: Mapping[str, Any], _: Callable[[str], str]) -> Iterator[str]:
        return _first_results(self._files(as_text(arguments.get("path")), arguments["pattern"]))

    def _write(self, arguments: Mapping[str, Any], _: Callable[[str], str]) -> Iterator[str]:
        path = self._inside(arguments["path"])
        if not any(self.grants.permits(tool, path) for tool in ("Write", "Edit")):
            raise ValueError("you may not write there")
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(as_text(arguments.get("content")), encoding="utf-8")
        yield "written"

    def _run(self, arguments: Mapping[str, Any], mask: Callable[[str], str]) -> Iterator[str]:
        words = shlex.split(arguments["command"])
        # Joined, `'pytest x/evil'` would pass for pytest with an argument, and run a file of the target.
        if not words or " " in words[0] or not self.grants.permits("Bash", " ".join(words)):
            raise ValueError("that command has not been granted")
        env = {name: os.environ[name] for name in (*_COMMAND_VARIABLES, *self.passed_variables) if name in os.environ}
        with tempfile.TemporaryFile() as output:
            done = subprocess.run(
                words, cwd=self.root, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output, check=False
            )
            output.seek(max(0, output.tell() - _MOST_CHARACTERS // 2))
            yield f"exit code {done.returncode}"
            yield from _lines(mask(decode(output.read())))

    def _matches(self, file: str, pattern: re.Pattern[str], mask: Callable[[str], str]) -> Iterator[str]:
        try:
            text = self._text(file)
        except TimeoutError:
            raise
        except (OSError, ValueError):
            return
        if pattern.search(text):
            lines = enumerate(_lines(mask(text)), 1)
            yield from (f"{file}:{number}:{line}" for number, line in lines if pattern.search(line))

    def _text(self, path: str) -> str:
        if self.skill_folder and path.startswith((f"{SKILL_FOLDER}/", f"{self.skill_folder}/")):
            data = read_within(self.skill_folder, path.removeprefix(f"{SKILL_FOLDER}/"), MAX_FILE_BYTES)
        elif self.grants.forbids("Read", relative := self._inside(path)):
            raise ValueError("you may not read that file")
        else:
            data = read_within(self.root, relative, MAX_FILE_BYTES)
        if "\0" in (text := decode(data)):
            raise ValueError("that is a binary file")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def _inside(self, path: str) -> str:
        """Relative to the root, with every link resolved."""
        real, root = Path(os.path.realpath(self.root / path)), os.path.realpath(self.root)
        if not real.is_relative_to(root):
            raise ValueError("that is outside the tree under review; give a path relative to its top")
        return real.relative_to(root).as_posix()

    def _files(self, under: str, glob: str) -> Iterator[str]:
        top, patterns = self.root / self._inside(under), _alternatives(glob.removeprefix("./"))
        alone: list[tuple[str, list[str], list[str]]] = [(os.fspath(top.parent), [], [top.name])]
        for folder, folders, files in alone if top.is_file() else os.walk(top):
            folders[:] = sorted(set(folders) - _UNSEARCHED)
            for file in sorted(files):
                path = Path(folder, file).relative_to(self.root).as_posix()
                forms = (path, file, os.path.relpath(self.root / path, top))
                if any(fnmatch.fnmatchcase(form, pattern) for form in forms for pattern in patterns):
                    yield path


def _alternatives(glob: str) -> list[str]:
    """`fnmatch` knows neither braces nor that `**/` may stand for nothing."""
    parts = [part.split(",") if index % 2 else [part] for index, part in enumerate(re.split(r"\{([^{}]*)\}", glob))]
    patterns = ["".join(choice) for choice in itertools.islice(itertools.product(*parts), 64)]
    return [*patterns, *(pattern.replace("**/", "") for pattern in patterns if "**/" in pattern)]


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _first_results(results: Iterator[str]) -> Iterator[str]:
    yield from itertools.islice(results, _MOST_RESULTS)
    if next(results, None):
        yield "[there are more; narrow the search]"


def _bounded(lines: Iterable[str]) -> str:
    shown, size = [], 0
    for line in lines:
        shown.append(line[:_WIDEST_LINE] + " [line cut]" * (len(line) > _WIDEST_LINE))
        if (size := size + len(shown[-1]) + 1) > _MOST_CHARACTERS:
            shown.append("[cut here; ask for the rest]")
            break
    return "\n".join(shown).encode(errors="replace").decode() or "(nothing)"


@contextlib.contextmanager
def _time_limit(seconds: int) -> Iterator[None]:
    """A signal is the one thing that interrupts a regular expression."""

    def expire(*_: object) -> None:
        raise TimeoutError(f"stopped after {seconds} s")

    previous = signal.signal(signal.SIGALRM, expire)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)
