"""From a program's name to the code or the table row that knows it."""

from __future__ import annotations

from itertools import pairwise

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell import builtins, editors, files, find, git, toolchains, utilities, wrappers
from orchestrator.policy.shell.footprint import UNKNOWN, WriteKind
from orchestrator.policy.shell.state import Call, unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Handler, Shell, Stream

_SYSTEM_FOLDERS = ("", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
_USUAL_OUTPUTS = ("-o", "--out", "--output", "--outfile", "--out-file", "--output-file")
_FOLDER_SUFFIXES = ("-out-dir", "-outdir", "-output-dir", "_out")
_REWRITING_OPTIONS = frozenset(("--fix", "--write", "--in-place", "--inplace", "--autofix"))
_SCAFFOLDING_VERBS = ("startapp", "startproject")

_HANDLERS: dict[str, Handler] = {
    name: handler
    for module in (utilities, toolchains, builtins, editors, files, find, git, wrappers)
    for names, handler in module.HANDLERS.items()
    for name in names.split()
}


def run_program(shell: Shell, words: list[str], stdin: Stream) -> Stream:
    folder, _, name = words[0].rpartition("/")
    if folder not in _SYSTEM_FOLDERS:
        # `./cat` may be anything, though `.venv/bin/black` still writes what black does.
        shell.footprint.effects.add(Effect.EXECUTE)
    call = Call(shell, name, words[1:], stdin)
    # `python3.12` and `ruff@0.5` go by their plain names.
    if handler := _HANDLERS.get(name) or _HANDLERS.get(name.partition("@")[0].rstrip("0123456789.-")):
        return handler(call) or unknown
    _unknown_program(call)
    return unknown


def _unknown_program(call: Call) -> None:
    """All that can be said of it is what common option names suggest."""
    call.has_effect(Effect.EXECUTE)
    call.shell.footprint.unknown_commands.append([call.name, *call.arguments])
    if UNKNOWN in call.name:
        call.shell.footprint.doubt("the program's name is only known when it runs", " ".join(call.arguments))
    if "--help" in call.arguments or "--dry-run" in call.arguments:
        return
    words = [part for word in call.arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    for option, value in pairwise(words):
        if option in _USUAL_OUTPUTS and _looks_like_a_path(value):
            call.writes([value])
        elif option.startswith("--") and option.endswith(_FOLDER_SUFFIXES):
            call.writes([value.rpartition(":")[2]], WriteKind.SOME)  # protoc takes `--go_out=OPTIONS:FOLDER`
    if not _REWRITING_OPTIONS.isdisjoint(words):
        _rewrites(call)
    for verb, name in pairwise([*call.arguments, "."]):
        if verb in _SCAFFOLDING_VERBS:
            call.writes([name])
    if call.name.startswith("create-") and call.arguments and not call.arguments[0].startswith("-"):
        call.writes(call.arguments[:1], WriteKind.SOME)  # as `create-next-app web`


def _looks_like_a_path(value: str) -> bool:
    """`--output json` names a format, and `-o key=a.b` a setting."""
    return not set("./").isdisjoint(value) and set("={").isdisjoint(value)


def _rewrites(call: Call) -> None:
    """A fixer changes the paths that end its command line. If there are none, it may change any file."""
    rest, paths = list(call.arguments), []
    while rest and call.shell.exists(rest[-1]):
        paths.append(rest.pop())
    follows_other_option = rest and rest[-1].startswith("-") and rest[-1] not in _REWRITING_OPTIONS
    if paths and not follows_other_option:
        call.writes(paths)
    else:
        call.writes(["."], WriteKind.SOME)
