"""From a program's name to the code or the packs that know it."""

from __future__ import annotations

from functools import cache
from itertools import pairwise

from orchestrator.policy.concern import ASK, DENY
from orchestrator.policy.effects import Effect
from orchestrator.policy.packs import ANY_OTHER, packs_for, row_for
from orchestrator.policy.patterns import is_exactly, like, match_ends
from orchestrator.policy.shell.footprint import UNKNOWN, WriteKind
from orchestrator.policy.shell.program import load, run_row
from orchestrator.policy.shell.rules import apply_rule
from orchestrator.policy.shell.state import Call, unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from orchestrator.policy.shell.state import Handler, Shell, Stream

_SYSTEM_FOLDERS = ("", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
_USUAL_OUTPUTS = ("-o", "--out", "--output", "--outfile", "--out-file", "--output-file")
_FOLDER_SUFFIXES = ("-out-dir", "-outdir", "-output-dir", "_out")
_REWRITING_OPTIONS = frozenset(("--fix", "--write", "--in-place", "--inplace", "--autofix"))
_SCAFFOLDING_VERBS = ("startapp", "startproject")

_CODE_MODULES = ("builtins", "files", "editors", "find", "wrappers")


@cache
def _handler(name: str) -> Handler | None:
    """The modules are loaded one by one, since most commands need only the first."""
    for module in _CODE_MODULES:
        for names, handler in load(module).HANDLERS.items():
            if name in names.split():
                found: Handler = handler
                return found
    return None


def run_program(shell: Shell, words: list[str], stdin: Stream) -> Stream:
    folder, _, name = words[0].rpartition("/")
    if folder not in _SYSTEM_FOLDERS:
        # `./cat` may be anything, though `.venv/bin/black` still writes what black does.
        shell.footprint.effects.add(Effect.EXECUTE)
    call = Call(shell, name, words[1:], stdin)
    before = len(shell.footprint.concerns)
    output = _run(call)
    if shell.manifest and shell.manifest.commands:
        _apply_commands(call, shell.manifest.commands, before)
    return output or unknown


def _run(call: Call) -> Stream | None:
    footprint, name = call.shell.footprint, call.name
    if not packs_for(name) and not _handler(name):
        # `python3.12`, `ruff@0.5` and `mkfs.ext4` go by their plain names.
        plain = "mkfs" if name.startswith("mkfs.") else name.partition("@")[0].rstrip("0123456789.-")
        name = plain if packs_for(plain) or _handler(plain) else name
    packs = packs_for(name, call.shell.manifest.packs if call.shell.manifest else ())
    row = next((row for pack in packs if (row := row_for(name, pack.get("programs", {}))) is not None), None)
    rules = [rule for pack in packs for rule in pack.get("rules", ()) if name in rule["programs"].split()]
    before, output = len(footprint.writes), None
    if row is not None:
        output = run_row(call, row)
    elif handler := _handler(name):
        output = handler(call)
    else:
        _unknown_program(call)
        rules = rules or [
            rule for pack in packs_for(ANY_OTHER) for rule in pack["rules"] if rule["programs"] == ANY_OTHER
        ]
    writes = footprint.writes[before:]
    for rule in rules:
        apply_rule(call, rule, writes)
    return output


def _apply_commands(call: Call, commands: Mapping[str, tuple[str, ...]], before: int) -> None:
    """A manifest's own word on this command. `allow` lifts what the packs found in it, but never a `deny`."""
    concerns = call.shell.footprint.concerns
    is_allowed = any(is_exactly(pattern, [call.name, *call.arguments]) for pattern in commands.get("allow", ()))
    if is_allowed:
        concerns[before:] = [concern for concern in concerns[before:] if concern.kind == DENY]
    for kind in (DENY,) if is_allowed else (DENY, ASK):
        for pattern in commands.get(kind, ()):
            program, _, rest = pattern.strip().partition(" ")
            if like(call.name, program.rpartition("/")[2]) and match_ends(rest, call.arguments):
                call.shell.concern(kind, f"`{pattern}` in the manifest's commands.{kind}", "leave it to the user")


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
