"""What a reviewer may do beyond reading, written as Claude Code writes permission rules."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable
from typing import Self

from attrs import evolve, frozen

from sandbox.base.errors import UsageError

_READ_TOOLS = ("Read", "Grep", "Glob")
_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_HARMLESS = (*_READ_TOOLS, "WebFetch", "WebSearch", "TodoWrite")
_SPELLINGS = {name.lower(): name for name in (*_SHELLS, *_EDITORS, *_HARMLESS)}
_MODES = ("default", "manual", "dontAsk", "acceptEdits", "plan")
_RULE = re.compile(r"[\s,]*([A-Za-z*][\w*-]*)(?: ?\((.*?)\))?(?=[\s,]|$)[\s,]*", re.DOTALL)

# Programs whose arguments are another command or a piece of code.
_RUN_ANYTHING = (
    *("sh", "ash", "bash", "csh", "dash", "fish", "ksh", "tcsh", "zsh", "pwsh", "busybox", "awk", "gawk", "mawk"),
    *("env", "eval", "exec", "command", "builtin", "source", "sudo", "doas", "su", "xargs", "nohup", "nice", "time"),
    *("timeout", "setsid", "stdbuf", "watch", "script", "ssh", "find", "npx", "bunx", "uvx"),
    *("python", "pypy", "node", "perl", "ruby", "php", "lua", "deno", "bun"),
    *("uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "conda", "bundle", "npm", "pnpm", "yarn"),
)
# Words that may stand before the program: options, assignments, durations and subcommands such as `uv run`.
_NAMES_NO_PROGRAM = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?|run|exec|dlx|eval")


@frozen
class ToolGrants:
    allow: tuple[str, ...] = ()
    disallow: tuple[str, ...] = ()
    permission_mode: str | None = None

    def checked(self) -> Self:
        """The same grants with one rule to an item. Raises UsageError for any that would lift every limit."""
        allow, disallow = _rules(self.allow, "--allow-tools"), _rules(self.disallow, "--disallow-tools")
        for rule in allow:
            if "*" in tool_of(rule) or (tool_of(rule) in _SHELLS and _is_any_command(_pattern_of(rule))):
                raise UsageError(
                    f"--allow-tools {rule!r} would let a reviewer run anything; name a command, as in 'Bash(pytest:*)'"
                )
        if self.permission_mode not in (None, *_MODES):
            raise UsageError(
                f"--permission-mode {self.permission_mode!r} is refused; use one of {', '.join(_MODES)}, "
                "and grant single commands with --allow-tools"
            )
        return evolve(self, allow=allow, disallow=disallow)

    @property
    def tools(self) -> tuple[str, ...]:
        """The names of the tools that the reviewer has."""
        edits = self.permission_mode == "acceptEdits" or self.patterns("Edit")
        editors = ("Edit", "Write") if edits else ()
        names = dict.fromkeys([*_READ_TOOLS, *map(tool_of, self.allow), *editors])
        return tuple(name for name in names if name not in self.disallow)

    @property
    def may_write(self) -> bool:
        """Whether the reviewer needs a throwaway copy to work in."""
        return any(name not in _HARMLESS for name in self.tools)

    @property
    def programs(self) -> list[str]:
        """The names of the programs that the shell grants begin with."""
        return [match[1] for rule in self.patterns("Bash") if (match := re.match(r"([\w.+-]+)(?:[ :]|$)", rule))]

    def patterns(self, tool: str) -> list[str]:
        return _patterns(self.allow, tool)

    def permits(self, tool: str, subject: str) -> bool:
        """Whether a command or a path is granted and not denied. For agents that cannot apply the rules themselves."""
        edits_freely = tool in _EDITORS and self.permission_mode == "acceptEdits"
        granted = edits_freely or any(_matches(subject, pattern) for pattern in self.patterns(tool))
        return granted and not self.forbids(tool, subject)

    def forbids(self, tool: str, subject: str) -> bool:
        forms = (subject,) if tool in _SHELLS else (subject, f"/{subject}", posixpath.basename(subject))
        return any(_matches(form, pattern) for pattern in _patterns(self.disallow, tool) for form in forms)


def _patterns(rules: Iterable[str], tool: str) -> list[str]:
    return [_pattern_of(rule) or "*" for rule in rules if tool_of(rule) == tool]


def _matches(subject: str, pattern: str) -> bool:
    """`pytest:*` and `pytest *` take `pytest` with any arguments or none, and not `pytest-other`."""
    pattern = re.sub(r":\*$", " *", pattern).replace("[", "[[]")
    forms = (pattern, pattern.removesuffix(" *"), pattern.removeprefix("./"))
    return any(fnmatch.fnmatchcase(subject, form) for form in forms)


def tool_of(rule: str) -> str:
    """`Bash` for `Bash(pytest:*)`."""
    return rule.partition("(")[0]


def _pattern_of(rule: str) -> str:
    """What stands between its parentheses, or nothing."""
    return rule.partition("(")[2].removesuffix(")")


def _rules(items: Iterable[str], flag: str) -> tuple[str, ...]:
    """An item may list several rules, with commas or spaces between them."""
    rules = []
    for item in items:
        position = 0
        while item[position:].strip(", \t\n"):
            match = _RULE.match(item, position)
            if not match or re.search(r"[()]", match[2] or ""):
                raise UsageError(f"{flag} {item!r} is not a tool rule; write one as Read or 'Bash(pytest:*)'")
            name = _SPELLINGS.get(match[1].lower(), match[1])
            rules.append(name if match[2] is None else f"{name}({match[2].strip()})")
            position = match.end()
    return tuple(dict.fromkeys(rules))


def _is_any_command(pattern: str) -> bool:
    """Whether the fixed beginning of a shell pattern stops before it has named what will run."""
    fixed, wildcard, _ = pattern.replace(":*", " *").partition("*")
    last_command = re.split(r"[;&|\n`]", fixed)[-1]
    words = re.sub(r"""["'\\]""", "", last_command).split()
    if not wildcard:
        return not words
    names = [posixpath.basename(word).rstrip("0123456789.") for word in words if not _NAMES_NO_PROGRAM.fullmatch(word)]
    # The wildcard may complete the last word: `ba*` covers `bash`.
    if names and not fixed.endswith(" ") and any(program.startswith(names[-1]) for program in _RUN_ANYTHING):
        names.pop()
    return all(not name or name in _RUN_ANYTHING for name in names)
