"""Programs that run another command, a script or inline code."""

from __future__ import annotations

import re

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import UNKNOWN
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.state import UNSET_VARIABLE, Found, possible_lines, unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.packs import Table
    from orchestrator.policy.shell.state import Call, Handler, Shell, Stream

_IN_THIS_SHELL = ("builtin", "command", "{")
_XARGS_VALUES = "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs"
# A word that changes the database, or text that is not known. `replace(...)` is a function.
_SQL_CHANGE = (
    r"(?i)\0|\b(?:create|insert|update|delete|drop|alter|replace|vacuum|import|read|restore)\b(?!\()"
    r"|\bpragma\s+[\w.]+\s*="
)
_SQL_OUTPUT = r"(?m)^\s*\.(?:output|once|backup|save)[ \t]+['\"]?([^\s'\"]+)"


def wrapper(call: Call, row: Table) -> Stream | None:
    """Runs what follows its options and `skip` operands. With an option in `inert`, it only reports."""
    chdir, outputs, script = (row.get(key, "") for key in ("chdir", "outputs", "script"))
    options = Options(call.arguments, f"{row.get('values', '')} {chdir} {outputs} {script}", leading=True)
    if options.has(row.get("inert", "")):
        return None
    call.writes(options.values(outputs))
    shell = call.shell if call.name in _IN_THIS_SHELL else call.shell.fork(options.value(chdir))
    words = options.operands[row.get("skip", 0) :]
    if words == ["-"]:
        call.runs_inline(call.stdin())  # as `uv run -`
    while words and (words[0] in ("-", "--") or "=" in words[0][1:]):  # as `env - NAME=value`
        name, _, value = words.pop(0).partition("=")
        shell.assign(name, value, exported=True)
    if words[1:] and words[0] in script.split():
        return shell.run_script(words[1], call.stdin)
    if options.has(script):
        return shell.run_script(" ".join([options.value(script), *words]), call.stdin)
    return shell.run_words(words, call.stdin)


def interpreter(call: Call, row: Table) -> None:
    """Runs a script, a `module`, or code given with one of the `inline` options or on standard input."""
    call.has_effect(Effect.EXECUTE)
    inline, module, outputs = (row.get(key, "") for key in ("inline", "module", "outputs"))
    options = Options(call.arguments, f"{inline} {row.get('values', '')} {outputs}", attached=module, leading=True)
    call.writes(options.values(outputs))
    if options.has(inline):
        call.runs_inline("\n".join(options.values(inline)))
    elif options.has(module):
        # Whatever follows the module's name is the module's, options included.
        name = options.value(module)
        start = next(index for index, word in enumerate(call.arguments) if word.endswith(f"m{name}"))
        call.runs([*name.split(), *call.arguments[start + 1 :]])
    elif options.operands and options.operands[0] != "-" and not options.operands[0].startswith("/dev/"):
        run_script_file(call, options.operands)
    elif not options.has(f"--help --version -h {row.get('inert', '')}"):
        call.runs_inline(call.script_input(options.operand(0)))


def run_script_file(call: Call, words: list[str]) -> None:
    """A script is an unknown program. Its name may be unknown too, without making it inline code."""
    call.runs(["./" + words[0].replace(UNKNOWN, "script"), *words[1:]])


def _shell(call: Call) -> Stream | None:
    options = Options(call.arguments, "-o -O --rcfile --init-file", leading=True)
    child = call.shell.fork()
    if options.has("-n --version --help"):
        return None
    if options.has("-c") and options.operands:
        child.script_name = options.operand(1, call.name)
        child.positional = options.operands[2:]
        return child.run_script(options.operands[0], call.stdin)
    call.has_effect(Effect.EXECUTE)
    if options.operands and not options.has("-s") and not options.operands[0].startswith(("-", "/dev/")):
        run_script_file(call, options.operands)
    else:
        child.run_script(call.script_input(options.operand(0)))
    return None


def _xargs(call: Call) -> None:
    options = Options(call.arguments, _XARGS_VALUES, attached="-i -l", leading=True)
    command = options.operands or ["echo"]
    marker = options.value("-I -J -i --replace")
    if not marker and options.has("-i --replace"):
        marker = "{}"

    def items() -> list[str] | None:
        lines = possible_lines(call.input_from(options.values("-a --arg-file")))
        if lines is None or options.value("-d --delimiter", "\n") not in ("\n", "\\n"):
            return None
        return lines if marker or options.has("-0 --null -d --delimiter") else " ".join(lines).split()

    def run_on_item(shell: Shell, item: str) -> None:
        shell.fork().run_words([word.replace(marker, item) for word in command], unknown)

    def run_on_batch(shell: Shell, batch: str) -> None:
        # Unknown input may be any number of words; two let `cp` and `mv` have a target.
        words = [UNKNOWN, UNKNOWN] if batch == UNKNOWN else batch.split("\n")
        shell.fork().run_words([*command, *words], unknown)

    outline = call.stdin.outline if isinstance(call.stdin, Found) else None
    if marker:
        call.shell.for_each(items, run_on_item, outline)
    else:
        call.shell.for_each(lambda: _batches(items(), options.value("-n --max-args")), run_on_batch, outline)


def _batches(items: list[str] | None, limit: str) -> list[str] | None:
    """The items of each run of the command, one to a line."""
    if items is None:
        return None
    size = int(limit) if re.fullmatch(r"[1-9][0-9]{0,5}", limit) else len(items) or 1
    return ["\n".join(items[start : start + size]) for start in range(0, len(items), size)]


def _parallel(call: Call) -> None:
    call.has_effect(Effect.SPAWN)
    words = Options(call.arguments, "-j -n -N --jobs", leading=True).operands
    command = " ".join(words[: words.index(":::")] if ":::" in words else words)
    if "{" not in command:
        command += " {}"
    call.shell.fork().run_script(re.sub(r"\{[^{}]*\}", f'"{UNSET_VARIABLE}"', command))


def _watch(call: Call) -> None:
    call.shell.fork().run_script(" ".join(Options(call.arguments, "-n --interval", leading=True).operands))


def _sqlite(call: Call) -> None:
    call.has_effect(Effect.EXECUTE)
    options = Options(call.arguments, "-cmd -separator", clusters=False)
    database, *statements = options.operands or [":memory:"]
    code = "\n".join(statements) or call.stdin()
    call.writes([path for path in re.findall(_SQL_OUTPUT, code) if path != "stdout"])
    is_writable = database != ":memory:" and not options.has("-readonly --readonly")
    without_strings = re.sub(r"'[^'\n]*'", "", code)
    if is_writable and re.search(_SQL_CHANGE, without_strings):
        call.writes([database])


HANDLERS: dict[str, Handler] = {
    "sh bash dash zsh ksh ash fish": _shell,
    "xargs": _xargs,
    "parallel": _parallel,
    "watch": _watch,
    "sqlite3": _sqlite,
}
