"""Commands that change the shell itself, or whose output a later word may depend on."""

from __future__ import annotations

import posixpath
import re

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import UNKNOWN, Change
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.state import nothing
from orchestrator.policy.shell.words import unescape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler, Stream

_LANGUAGES = {"pyenv": "python", "rbenv": "ruby", "nodenv": "node", "fnm": "node"}


def _cd(call: Call) -> Stream:
    shell = call.shell
    target = [*Options(call.arguments).operands, shell.lookup("HOME")][0]
    target = shell.lookup("OLDPWD") if target == "-" else target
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
    flags = "".join(word for word in call.arguments[:1] if word in ("-n", "-e", "-ne", "-en"))
    text = " ".join(call.arguments[bool(flags) :]) + "\n" * ("n" not in flags)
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
        return "".join(line.replace("%s", value) for value in (values if "%" in line else []) or [""])

    return output


def _cat(call: Call) -> Stream | None:
    call.has_effect(Effect.READ)
    options = Options(call.arguments)
    sources = [call.stdin if name == "-" else call.shell.contents(name) for name in options.operands or ["-"]]
    return None if options.given else lambda: "".join(source() for source in sources)


def _ls(call: Call) -> Stream:
    call.has_effect(Effect.READ)
    plain = call.arguments and not any(word.startswith("-") for word in call.arguments)
    return lambda: (
        "\n".join(call.arguments)
        if plain and all(call.shell.is_folder(w) is False for w in call.arguments)
        else UNKNOWN
    )


def _grep(call: Call) -> Stream | None:
    options = Options(
        call.arguments, "-e -f -m -A -B -C --regexp --file" + " -g -t -T --glob --type" * (call.name == "rg")
    )
    call.has_effect(Effect.EXECUTE if options.has("--pre --hostname-bin") else Effect.READ)
    paths = options.operands if options.has("-e -f --regexp --file") else options.operands[1:]
    return (lambda: call.shell.files_beneath(paths)) if paths and options.has("-l --files-with-matches") else None


def _pwd(call: Call) -> Stream:
    return call.shell.lookup("PWD").__str__


def _which(call: Call) -> Stream:
    """Wherever the program lies, it keeps its name."""
    return lambda: "\n".join(f"{UNKNOWN}/{name}" for name in call.arguments)


def _dirname(call: Call) -> Stream:
    path = "".join(call.arguments[-1:]).rstrip("/")
    return lambda: UNKNOWN if UNKNOWN in path else posixpath.dirname(path) or "."


def _basename(call: Call) -> Stream:
    path, suffix, *_ = [*call.arguments, "", ""]
    if UNKNOWN in path or path.startswith("-"):
        return UNKNOWN.__str__
    return posixpath.basename(path.rstrip("/")).removesuffix(suffix).__str__


def _mktemp(call: Call) -> Stream:
    options = Options(call.arguments, "-p --suffix")
    template = "".join(options.operands[:1])
    temporary = call.shell.variables.get("TMPDIR") or "/tmp"
    in_temporary = not template or options.has("-t --tmpdir")
    path = posixpath.join(options.value("-p --tmpdir") or temporary * in_temporary, template or "tmp.XXXXXXXXXX")
    if not options.has("-u --dry-run"):
        call.writes([path], Change.MAKE_FOLDER if options.has("-d --directory") else Change.WRITE)
    return path.__str__


def _eval(call: Call) -> Stream:
    call.has_effect(Effect.EXECUTE)
    return call.shell.run_script(" ".join(call.arguments), call.stdin)


def _version_manager(call: Call) -> Stream | None:
    """What `eval "$(pyenv init -)"` runs only sets the shell up, as a sourced file would."""
    call.has_effect(Effect.EXECUTE)
    action, *rest = call.arguments or [""]
    if action == "exec":
        return call.shell.fork().run_words(rest, call.stdin)
    if action == "local" and rest:
        call.writes([f".{_LANGUAGES[call.name]}-version"])
    return nothing if action in ("init", "virtualenv-init", "env") else None


def _trap(call: Call) -> None:
    for script in Options(call.arguments, leading=True).operands[:-1][:1]:
        if script != "-":
            call.shell.fork().run_script(script)


def _source(call: Call) -> None:
    call.has_effect(Effect.EXECUTE)
    if call.arguments and call.arguments[0].startswith("/dev/"):
        call.runs_inline(call.stdin())


HANDLERS: dict[str, Handler] = {
    "cd": _cd,
    "pushd": _pushd,
    "popd": _popd,
    "read mapfile readarray": _read,
    "set shift": _move_parameters,
    "echo": _echo,
    "printf": _printf,
    "cat": _cat,
    "ls": _ls,
    "grep egrep fgrep rg": _grep,
    "pwd": _pwd,
    "which": _which,
    "dirname": _dirname,
    "basename": _basename,
    "mktemp": _mktemp,
    "eval": _eval,
    " ".join(_LANGUAGES): _version_manager,
    "trap": _trap,
    "source .": _source,
}
