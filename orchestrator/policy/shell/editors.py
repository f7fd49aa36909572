"""Stream editors, whose small programs may write files, and patches, which name the files they change."""

from __future__ import annotations

import re

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import UNKNOWN, WriteKind
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.wrappers import run_script_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler

# Whatever in a sed script can hold letters that are not commands: addresses, s and y, text, labels and comments.
_SED_TOKEN = r"""(?xs)
      /(?>(?:\\.|\[[^]\n]{0,80}+\]|[^/\\])*)/
    | \\(?P<a>.)(?>(?:\\.|(?!(?P=a)).)*)(?P=a)
    | [sy](?P<d>[^\\\n])(?>(?:\\.|\[[^]\n]{0,80}+\]|(?!(?P=d)).)*)(?P=d)(?>(?:\\.|(?!(?P=d)).)*)(?P=d)
    | [aic](?>(?:\\.|[^\n\\])*)
    | [\#rR][^\n]* | [:btT][^\n;]*
    | [wW][ \t]*(?P<file>[^\n]+)
    | (?P<run>e)
"""
# Strings, regular expressions and comments.
_AWK_TEXT = r"""(?s)"(?>(?:\\.|[^"\\])*)"|(?<=[(,~!&|{};])\s*/(?>(?:\\.|[^/\\\n])+)/|\#[^\n]*"""
# What lets Perl or Ruby do more than filter text.
_SCRIPT_ESCAPES = (
    r"[`\0]|\b(?:open|sysopen|system|exec|qx|eval|do|require|unlink|rename|mkdir|rmdir|chmod|chown|link|symlink"
    r"|truncate|utime|syscall|kill|fork|spawn|popen|File|FileUtils|IO|Dir)\b|%x|/\w*ee"
)
# Perl that is only `s/a/b/`, once or more, with no `e` flag. The words in it are text, unless it embeds code.
_SUBSTITUTIONS = r"(?s)(?:\s*s([/|#!,])(?:(?>(?:\\.|(?!\1).)*)\1){2}[gimsxr]*\s*+;?)+"
_EMBEDDED_CODE = r"\0|[@$]\{(?!\w+\})|\(\?\??\{|\$\w+(?:->)?[{\[]"


def _sed(call: Call) -> None:
    options = Options(call.arguments, "-e -f -l --expression --file", attached="-i -I")
    scripts, files = options.values("-e --expression"), [word for word in options.operands if word]
    if options.has("-f --file"):
        call.has_effect(Effect.EXECUTE)
    elif not scripts:
        scripts, files = files[:1], files[1:]
    call.has_effect(Effect.EXECUTE if any(UNKNOWN in word for word in call.arguments) else Effect.READ)
    _follow_sed_script(call, "\n".join(scripts))
    # GNU sed takes any abbreviation of --in-place.
    if options.has("-i -I") or any(name.startswith("--i") for name, _ in options.given):
        _edit_in_place(call, files, options.value("-i -I --in-place"))


def _follow_sed_script(call: Call, script: str) -> None:
    if set("wWe").isdisjoint(script):
        return
    for token in re.finditer(_SED_TOKEN, script):
        if token["file"]:
            call.writes([token["file"]])
        elif token["run"]:
            call.runs_inline(script)


def _edit_in_place(call: Call, files: list[str], backup_suffix: str) -> None:
    call.has_effect(Effect.WRITE)
    call.writes(files)
    if backup_suffix:
        call.writes([file + backup_suffix.replace("*", UNKNOWN) for file in files])


def _awk(call: Call) -> None:
    values = "-F -v -f -i -e --file --assign --field-separator --include --source"
    options = Options(call.arguments, values, leading=True)
    programs, files = options.values("-e --source"), options.operands
    if options.has("-f --file"):
        call.has_effect(Effect.EXECUTE)
    elif not programs:
        programs, files = files[:1], files[1:]
    call.has_effect(Effect.EXECUTE if UNKNOWN in "".join(programs) else Effect.READ)
    _follow_awk_program(call, "\n".join(programs))
    if "inplace" in options.values("-i --include"):
        _edit_in_place(call, [file for file in files if "=" not in file], "")


def _follow_awk_program(call: Call, program: str) -> None:
    if set(">|").isdisjoint(program) and "system" not in program:
        return
    # With strings and patterns blanked, every character left is code, at its original place.
    source = f";{program}"
    code = re.sub(_AWK_TEXT, lambda match: '"' * len(match[0]), source)
    # `system(...)` or a pipe. The group is the command piped to, where that is one plain string.
    for escape in re.finditer(r'\bsystem\s*\(|(?<!\|)\|(?!\|)\s*("+(?=\s*[;}\n]))?', code):
        if escape[1]:
            call.shell.fork().run_script(source[escape.start(1) + 1 : escape.end(1) - 1])
        else:
            call.runs_inline(program)
    for statement in re.finditer(r"\bprintf?\b[^;}\n]*", code):
        if (start := _outside_brackets(statement[0], ">")) is not None:
            target = source[statement.start() + start : statement.end()].lstrip(">").strip()
            literal = re.fullmatch(r'"([^"\\]*)"', target)
            call.writes([literal[1] if literal else UNKNOWN])


def _outside_brackets(code: str, wanted: str) -> int | None:
    depth = 0
    for index, character in enumerate(code):
        depth += (character in "([") - (character in ")]")
        if character == wanted and depth == 0:
            return index
    return None


def _perl(call: Call) -> None:
    """Perl and Ruby. A one-liner under `-n` or `-p` that only filters text is treated as sed is."""
    call.has_effect(Effect.EXECUTE)
    options = Options(call.arguments, "-e -E -I -r", attached="-i -M -m -F -C -x", leading=True)
    code, files = "\n".join(options.values("-e -E")), options.operands
    if not code and files and files[0] != "-":
        run_script_file(call, files)
        files = files[1:]
    elif not code and not options.has("-v -V -h --version --help"):
        call.runs_inline(call.stdin())
    elif code and (not options.has("-n -p") or options.has("-M -m -r") or not _only_filters(code)):
        call.runs_inline(code)
    if options.has("-i"):
        _edit_in_place(call, files, options.value("-i"))


def _only_filters(code: str) -> bool:
    if not re.search(_SCRIPT_ESCAPES, code):
        return True
    return bool(re.fullmatch(_SUBSTITUTIONS, code)) and not re.search(_EMBEDDED_CODE, code)


def _patch(call: Call) -> None:
    options = Options(call.arguments, "-p -i -o -d -F -r -z --strip --input --output --directory")
    if options.has("--dry-run --check --version --help"):
        return
    call = call.within(options.value("-d --directory"))
    if named := options.values("-o --output") or options.operands[:1]:
        call.writes(named)
        return
    apply_diff(call, call.input_from(options.values("-i --input"))(), options.value("-p --strip"))


def apply_diff(call: Call, patch: str, strip: str) -> None:
    """Note the files that a unified diff changes. `strip` is how many folders to drop from their names, or else all."""
    headers = r"(?m)^--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+)|^diff --git (\S+) (\S+)$"
    names = {name.strip() for found in re.findall(headers, patch) for name in found} - {"", "/dev/null"}
    if UNKNOWN in patch or not names or any('"' in name for name in names):
        call.writes(["."], WriteKind.SOME)
        return
    depth = int(strip) if strip in tuple("0123456789") else -1
    call.writes(sorted({name.split("/", depth)[-1] for name in names}))


def _apply_patch(call: Call) -> None:
    """The `apply_patch` that OpenAI's models write, with a heading for each file."""
    call.has_effect(Effect.WRITE)
    patch = "\n".join(call.arguments) or call.stdin()
    if UNKNOWN in patch:
        call.writes(["."], WriteKind.SOME)
    call.writes(re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", patch))


HANDLERS: dict[str, Handler] = {
    "sed gsed": _sed,
    "awk gawk mawk nawk": _awk,
    "perl ruby": _perl,
    "patch": _patch,
    "apply_patch": _apply_patch,
}
