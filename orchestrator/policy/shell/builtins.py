"""Commands that change the shell itself, or whose output a later word may depend on."""

from __future__ import annotations

import posixpath
import re

from orchestrator.policy.concern import LOSS
from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import UNKNOWN, WriteKind
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.program import run_row
from orchestrator.policy.shell.state import SomeLines, fixed, nothing
from orchestrator.policy.shell.words import unescape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler, Stream

_LANGUAGES = {"pyenv": "python", "rbenv": "ruby", "nodenv": "node", "fnm": "node"}
_SETUP_ACTIONS = ("init", "virtualenv-init", "env", "hook", "export", "activate")
_SORT_VALUES = "-k -t -S -T -o --output"
_SORT = {"values": _SORT_VALUES, "outputs": "-o --output", "also": {"--compress-program": "execute"}}
_GREP_VALUES = "-e -f -m -A -B -C --regexp --file --include --exclude --exclude-dir"
_RIPGREP_VALUES = f"{_GREP_VALUES} -g -t -T --glob --type"


def _cd(call: Call) -> Stream:
    shell = call.shell
    target = Options(call.arguments).operand(0, shell.lookup("HOME"))
    if target == "-":
        target = shell.lookup("OLDPWD")
    shell.variables["OLDPWD"] = shell.cwd or "."
    if shell.is_folder(target) is False and not shell.was_written(target):
        shell.cwd_if_failed = shell.cwd
    path = shell.locate(target)
    shell.cwd = path if UNKNOWN in path else posixpath.normpath(path)
    return nothing


def _pushd(call: Call) -> None:
    call.shell.folder_stack.append(call.shell.cwd)
    _cd(call)
    if not call.arguments or call.arguments[0].startswith(("+", "-")):
        call.shell.cwd = UNKNOWN


def _popd(call: Call) -> None:
    stack = call.shell.folder_stack
    call.shell.cwd = stack.pop() if stack and not call.arguments else UNKNOWN


def _read(call: Call) -> None:
    options = Options(call.arguments, "-a -d -n -N -p -u")
    for name in (*options.operands, *options.values("-a")):
        call.shell.assign(name, UNKNOWN)


def _move_parameters(call: Call) -> None:
    if call.name == "shift" or Options(call.arguments, "-o").operands:
        call.shell.positional = None


def _echo(call: Call) -> Stream:
    words, flags = list(call.arguments), ""
    if words and words[0] in ("-n", "-e", "-ne", "-en"):
        flags = words.pop(0)
    text = " ".join(words) + ("" if "n" in flags else "\n")
    return lambda: unescape(text) if "e" in flags else text


def _printf(call: Call) -> Stream:
    options = Options(call.arguments, "-v", leading=True)
    if options.has("-v"):
        call.shell.assign(options.value("-v"), UNKNOWN)
    template, *values = options.operands or [""]

    def output() -> str:
        if template.count("%") != template.count("%s") or template.count("%") > 1:
            return UNKNOWN
        # A NUL separates names for `xargs -0`; here it would mean UNKNOWN.
        line = unescape(re.sub(r"\\0+(?![0-7])", r"\\n", template))
        if "%" not in line:
            return line
        return "".join(line.replace("%s", value) for value in values or [""])

    return output


def _seq(call: Call) -> Stream | None:
    call.has_effect(Effect.READ)
    bounds = re.fullmatch(r"(?:([0-9]{1,3}) )?([0-9]{1,3})", " ".join(call.arguments))
    if not bounds:
        return None
    first, last = int(bounds[1] or 1), int(bounds[2])
    return fixed("\n".join(map(str, range(first, last + 1))))


def _date(call: Call) -> Stream | None:
    """A date cannot move a path to another folder, so its format stands in for it."""
    options = Options(call.arguments, "-d -r -f -s --date --set", attached="-I")
    sets_clock = options.has("-s --set") or options.operand(0)[:1].isdigit()
    call.has_effect(Effect.READ)
    if sets_clock:
        call.shell.concern(LOSS, "the machine's time", "fake the time for one process")
    if options.operand(0).startswith(UNKNOWN):
        call.has_effect(Effect.EXECUTE)
    return fixed(options.operand(0)[1:]) if options.operand(0).startswith("+") else None


def _cat(call: Call) -> Stream | None:
    call.has_effect(Effect.READ)
    options = Options(call.arguments)
    return None if options.given else call.input_from(options.operands)


def _head_or_tail(call: Call) -> Stream | None:
    call.has_effect(Effect.READ)
    options = Options(call.arguments, "-n --lines")
    return None if options.operands or options.has("-c --bytes") else SomeLines(call.stdin)


def _sort(call: Call) -> Stream:
    run_row(call, _SORT)
    return SomeLines(call.input_from(Options(call.arguments, _SORT_VALUES).operands))


def _ls(call: Call) -> Stream:
    call.has_effect(Effect.READ)
    options = Options(call.arguments)

    def output() -> str:
        shell, paths = call.shell, options.operands or ["."]
        if any(name not in ("-1", "-d") for name, _ in options.given):
            return UNKNOWN
        if options.has("-d") or all(shell.is_folder(path) is False for path in paths):
            return "\n".join(paths)
        if len(paths) == 1 and shell.is_folder(paths[0]) and not shell.earlier_writes:
            return "\n".join(shell.disk.glob("*", shell.locate(paths[0])))
        return UNKNOWN

    return output


def _grep(call: Call) -> Stream | None:
    options = Options(call.arguments, _RIPGREP_VALUES if call.name == "rg" else _GREP_VALUES)
    call.has_effect(Effect.EXECUTE if options.has("--pre --hostname-bin") else Effect.READ)
    patterns, paths = options.values("-e --regexp"), options.operands
    if not options.has("-e -f --regexp --file"):
        patterns, paths = paths[:1], paths[1:]
    if paths and options.has("-l --files-with-matches"):
        return lambda: _files_with_matches(call, options, patterns, paths)
    # Any other option may add to the lines, or cut them up.
    keeps_lines = all(set(name[1:]) <= set("viwxEFe") for name, _ in options.given)
    return SomeLines(call.stdin) if keeps_lines and not paths else None


def _files_with_matches(call: Call, options: Options, patterns: list[str], paths: list[str]) -> str:
    """The most that `grep -l` can list. Only a pattern of plain words is looked for; any other may match anything."""
    from fnmatch import fnmatchcase

    shell = call.shell
    files = shell.files_beneath(paths, with_links=options.has("-R -L --dereference-recursive --follow"))
    if files is None:
        return UNKNOWN
    if globs := options.values("--include"):
        files = [file for file in files if any(fnmatchcase(posixpath.basename(file), glob) for glob in globs)]
    is_plain = all(re.fullmatch(r"[\w -]+", pattern, re.ASCII) for pattern in patterns)
    if is_plain and not options.has("-v -f --invert-match --file"):
        files = [file for file in files if _may_hold(shell.contents(file)(), patterns)]
    return "\n".join(files)


def _may_hold(text: str, words: list[str]) -> bool:
    return text == UNKNOWN or any(word.lower() in text.lower() for word in words)


def _pwd(call: Call) -> Stream:
    return fixed(call.shell.lookup("PWD"))


def _real_path(call: Call) -> Stream | None:
    """`realpath PATH` and `readlink -f PATH`."""
    call.has_effect(Effect.READ)
    options = Options(call.arguments)
    flags = [name for name, _ in options.given]
    if len(options.operands) != 1 or flags != (["-f"] if call.name == "readlink" else []):
        return None
    path = call.shell.locate(options.operands[0])
    return None if UNKNOWN in path else lambda: call.shell.disk.real_path(path)


def _which(call: Call) -> Stream:
    """Wherever the program lies, it keeps its name."""
    return lambda: "\n".join(f"{UNKNOWN}/{name}" for name in call.arguments)


def _dirname(call: Call) -> Stream:
    path = "".join(call.arguments[-1:]).rstrip("/")
    return lambda: UNKNOWN if UNKNOWN in path else posixpath.dirname(path) or "."


def _basename(call: Call) -> Stream | None:
    options = Options(call.arguments)
    path, suffix = options.operand(0), options.operand(1)
    if UNKNOWN in path or options.given:
        return None
    return fixed(posixpath.basename(path.rstrip("/")).removesuffix(suffix))


def _mktemp(call: Call) -> Stream:
    options = Options(call.arguments, "-p --suffix")
    template, folder = options.operand(0), options.value("-p --tmpdir")
    if not folder and (not template or options.has("-t --tmpdir")):
        folder = call.shell.variables.get("TMPDIR") or "/tmp"
    path = posixpath.join(folder, template or "tmp.XXXXXXXXXX")
    if not options.has("-u --dry-run"):
        call.writes([path], WriteKind.MAKE_FOLDER if options.has("-d --directory") else WriteKind.WRITE)
    return fixed(path)


def _eval(call: Call) -> Stream:
    call.has_effect(Effect.EXECUTE)
    return call.shell.run_script(" ".join(call.arguments), call.stdin)


def _version_manager(call: Call) -> Stream | None:
    call.has_effect(Effect.EXECUTE)
    action, *rest = call.arguments or [""]
    if action == "exec" and call.name in _LANGUAGES:
        return call.runs(rest)
    if action == "local" and rest and call.name in _LANGUAGES:
        call.writes([f".{_LANGUAGES[call.name]}-version"])
    return nothing if action in _SETUP_ACTIONS else None


def _trap(call: Call) -> None:
    script, *signals = Options(call.arguments, leading=True).operands or ["-"]
    if signals and script != "-" and call.shell.traps is not None:
        call.shell.traps.append((script, call.shell.fork()))
    elif signals and script != "-":
        call.shell.fork().run_script(script)


def _source(call: Call) -> None:
    call.has_effect(Effect.EXECUTE)
    if call.arguments and call.arguments[0].startswith("/dev/"):
        call.runs_inline(call.script_input(call.arguments[0]))


HANDLERS: dict[str, Handler] = {
    "cd": _cd,
    "pushd": _pushd,
    "popd": _popd,
    "read mapfile readarray": _read,
    "set shift": _move_parameters,
    "echo": _echo,
    "printf": _printf,
    "seq": _seq,
    "date": _date,
    "cat": _cat,
    "head tail": _head_or_tail,
    "sort": _sort,
    "ls": _ls,
    "grep egrep fgrep rg": _grep,
    "pwd": _pwd,
    "realpath readlink": _real_path,
    "which": _which,
    "dirname": _dirname,
    "basename": _basename,
    "mktemp": _mktemp,
    "eval": _eval,
    " ".join([*_LANGUAGES, "direnv", "mise"]): _version_manager,
    "trap": _trap,
    "source .": _source,
}
