"""The tools that `api` and `codex` reviewers get: bounded, and confined to the target. They run in a worker."""

import contextlib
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

from sandbox.base.files import read_within, real_path
from sandbox.base.globs import covers, expand_braces
from sandbox.base.text import decode, source_lines, with_unix_line_ends
from workers.agents.tool_grants import ToolGrants
from workers.agents.untrusted_json import as_count, as_text
from workers.contract.target import MAX_FILE_BYTES

SKILL_FOLDER = "<skill>"
"""How the model names the folder of the skill's supporting files."""
LINE_CUT = " [line cut]"

_MOST_CHARACTERS = 24_000
_WIDEST_LINE = 500
_LINES_AT_ONCE = 400
_MOST_RESULTS = 200
_SEARCH_SECONDS = 20
_COMMAND_SECONDS = 300
_UNSEARCHED = frozenset({".git", ".hg", ".svn", "node_modules", ".venv", "__pycache__"})
_COMMAND_VARIABLES = ("PATH", "HOME", "TMPDIR", "LANG")
_MOST_GLOB_ALTERNATIVES = 64

_Mask = Callable[[str], str]


@frozen(kw_only=True)
class _Tool:
    grant: str
    """Its name in tool rules."""
    description: str
    required: str
    """The one string argument that it cannot do without."""
    optional: Mapping[str, str]
    """The other arguments, with their JSON types."""


_TOOLS = {
    "read": _Tool(
        grant="Read",
        description="Read a file under review, with line numbers. `offset` is the first line, `limit` how many.",
        required="path",
        optional={"offset": "integer", "limit": "integer"},
    ),
    "grep": _Tool(
        grant="Grep",
        description="Find the lines that match a Python regular expression, under `path` and in files like `glob`.",
        required="pattern",
        optional={"path": "string", "glob": "string"},
    ),
    "glob": _Tool(
        grant="Glob",
        description="List the files that match a pattern such as **/*.py.",
        required="pattern",
        optional={"path": "string"},
    ),
    "write": _Tool(
        grant="Write",
        description="Write a whole file in your throwaway copy.",
        required="path",
        optional={"content": "string"},
    ),
    "run": _Tool(
        grant="Bash",
        description="Run one command, with no shell, in your throwaway copy. Allowed: {commands}",
        required="command",
        optional={},
    ),
}


@frozen(kw_only=True)
class Toolbox:
    root: Path
    grants: ToolGrants
    skill_folder: Path | None = None
    passed_variables: tuple[str, ...] = ()
    """The names of the variables that the user lets a command see."""

    def descriptions(self) -> list[dict[str, Any]]:
        """The granted tools, each with the JSON schema of its arguments."""
        return [self._described(name, tool) for name, tool in self._granted().items()]

    def use(self, name: str, arguments: Mapping[str, Any], mask: _Mask = str) -> str:
        """The result, or the error in words. `mask` sees each file whole, so that no cut or search can get round it."""
        tools = self._granted()
        if name not in tools:
            return f"error: there is no such tool; there are {', '.join(tools)}"
        if not as_text(arguments.get(tools[name].required)):
            return f"error: {name} needs a JSON object with the string `{tools[name].required}`"
        methods = {"read": self._read, "grep": self._grep, "glob": self._glob, "write": self._write, "run": self._run}
        try:
            with _time_limit(_COMMAND_SECONDS if name == "run" else _SEARCH_SECONDS):
                return _bounded(methods[name](arguments, mask))
        except OSError as error:
            return f"error: {error.strerror or error}"
        except (ValueError, re.error, RecursionError, OverflowError) as error:
            return f"error: {error}"

    def _granted(self) -> dict[str, _Tool]:
        return {name: tool for name, tool in _TOOLS.items() if tool.grant in self.grants.tools}

    def _described(self, name: str, tool: _Tool) -> dict[str, Any]:
        types = {tool.required: "string", **tool.optional}
        return {
            "name": name,
            "description": tool.description.format(commands=", ".join(self.grants.patterns("Bash"))),
            "parameters": {
                "type": "object",
                "properties": {argument: {"type": kind} for argument, kind in types.items()},
                "required": [tool.required],
            },
        }

    def _read(self, arguments: Mapping[str, Any], mask: _Mask) -> Iterator[str]:
        lines = source_lines(mask(self._text(arguments["path"])))
        first = max(1, as_count(arguments.get("offset")))
        last = first - 1 + (as_count(arguments.get("limit")) or _LINES_AT_ONCE)
        yield from (f"{number}\t{line}" for number, line in enumerate(lines[first - 1 : last], first))
        if last < len(lines):
            yield f"[the file has {len(lines)} lines; read on with offset {last + 1}]"

    def _grep(self, arguments: Mapping[str, Any], mask: _Mask) -> Iterator[str]:
        pattern = re.compile(arguments["pattern"], re.MULTILINE)
        files = self._files(as_text(arguments.get("path")), as_text(arguments.get("glob")) or "*")
        return _first_results(match for file in files for match in self._matches(file, pattern, mask))

    def _glob(self, arguments: Mapping[str, Any], mask: _Mask) -> Iterator[str]:
        return _first_results(self._files(as_text(arguments.get("path")), arguments["pattern"]))

    def _write(self, arguments: Mapping[str, Any], mask: _Mask) -> Iterator[str]:
        path = self._inside(arguments["path"])
        if not any(self.grants.permits(tool, path) for tool in ("Write", "Edit")):
            raise ValueError("you may not write there")
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(as_text(arguments.get("content")), encoding="utf-8")
        yield "written"

    def _run(self, arguments: Mapping[str, Any], mask: _Mask) -> Iterator[str]:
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
            yield from source_lines(mask(decode(output.read())))

    def _matches(self, file: str, pattern: re.Pattern[str], mask: _Mask) -> Iterator[str]:
        try:
            text = self._text(file)
        except TimeoutError:
            raise
        except (OSError, ValueError):
            return
        # Masking is slow, so only a file with a match is masked, and then searched again.
        if pattern.search(text):
            lines = enumerate(source_lines(mask(text)), 1)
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
        return with_unix_line_ends(text)

    def _inside(self, path: str) -> str:
        """Relative to the root, with every link resolved."""
        real, root = real_path(self.root / path), os.path.realpath(self.root)
        if not real.is_relative_to(root):
            raise ValueError("that is outside the tree under review; give a path relative to its top")
        return real.relative_to(root).as_posix()

    def _files(self, under: str, glob: str) -> Iterator[str]:
        top = self.root / self._inside(under)
        # Models write `*.{py}` too, which a shell would leave as it is.
        alternatives = itertools.islice(expand_braces(re.sub(r"\{(\w+)\}", r"\1", glob)), _MOST_GLOB_ALTERNATIVES)
        globs = [one if "/" in one.removeprefix("./") else f"**/{one}" for one in alternatives]
        for file in _files_under(top):
            path = file.relative_to(self.root).as_posix()
            if any(covers(one, form) for form in (path, os.path.relpath(file, top)) for one in globs):
                yield path


def _files_under(top: Path) -> Iterator[Path]:
    if top.is_file():
        yield top
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(set(subfolders) - _UNSEARCHED)
        yield from (Path(folder, name) for name in sorted(names))


def _first_results(results: Iterator[str]) -> Iterator[str]:
    yield from itertools.islice(results, _MOST_RESULTS)
    if next(results, None):
        yield "[there are more; narrow the search]"


def _bounded(lines: Iterable[str]) -> str:
    shown, size = [], 0
    for line in lines:
        shown.append(line if len(line) <= _WIDEST_LINE else f"{line[:_WIDEST_LINE]}{LINE_CUT}")
        size += len(shown[-1]) + 1
        if size > _MOST_CHARACTERS:
            shown.append("[cut here; ask for the rest]")
            break
    # A file name that is not UTF-8 holds surrogates, which an endpoint would reject.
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
