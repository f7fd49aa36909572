"""Applies a pack's rules, which say when a command loses something, shows a secret, or runs another command."""

from __future__ import annotations

import re

from orchestrator.policy.concern import CREDENTIAL, LOSS
from orchestrator.policy.packs import ANY_OTHER, packs_for
from orchestrator.policy.patterns import has_option, match_ends
from orchestrator.policy.shell.footprint import UNKNOWN
from orchestrator.policy.shell.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from orchestrator.policy.packs import Table
    from orchestrator.policy.shell.footprint import Write
    from orchestrator.policy.shell.state import Call

_REHEARSALS = ("--help", "--dry-run", "--dryrun", "--pretend", "--what-if")
_RUN_OR_SAY = ("sh", "bash", "dash", "zsh", "ash", "find", "xargs", "cd", "echo", "printf")
"""Known to the code rather than to a pack. The last two are there because what follows them is only text."""
_SCRIPT_OPTIONS = ("-c", "--command", "--cmd", "--run", "--exec", "--")
_QUOTED = r"""(["'`])((?:\\.|(?!\1)[^\\\n])*\\?)\1"""


def apply_rule(call: Call, rule: Table, writes: list[Write]) -> None:
    """`writes` are those that the program's own row found."""
    ends = [end for pattern in rule.get("when", [""]) for end in match_ends(pattern, call.arguments)]
    if not ends or any(match_ends(pattern, call.arguments) for pattern in rule.get("unless", ())):
        return
    if "runs" in rule:
        _follow(call, rule, ends)
    elif "reads" in rule:
        for path in _paths_read(call, rule):
            call.shell.reads(path)
    elif not _is_rehearsal(call.arguments):
        for harm in filter(None, _harms(call, rule, writes)):
            call.shell.concern(CREDENTIAL if "reveals" in rule else LOSS, harm, rule["safer"])


def _is_rehearsal(arguments: list[str]) -> bool:
    return any(has_option(name, arguments, abbreviated=False) for name in _REHEARSALS)


def _harms(call: Call, rule: Table, writes: list[Write]) -> Iterator[str]:
    harm = rule.get("loses") or rule.get("reveals", "")
    if "paths" not in rule:
        if "text" not in rule or ((text := _text(call, rule)) and re.search(rule["text"], text)):
            yield harm
        return
    from orchestrator.policy.shell import losses

    moved = dict(call.shell.moves) if rule["paths"] == "overwritten" and call.name == "mv" else {}
    paths = [write.path for write in writes if write.path not in moved]
    if "text" in rule:
        paths = [call.shell.locate(path) for path in _first_arguments(call, rule)]
    elif not paths:
        yield harm  # its target is on another machine
    for path in paths:
        if rule["paths"] == "outside":
            yield harm if losses.lies_outside(call.shell, path) else ""
        elif rule["paths"] == "overwritten":
            yield losses.lost_by_overwriting(call.shell, path)
        else:
            yield losses.lost_by_removing(call.shell, path, recursive=rule["paths"] == "trees")


def _text(call: Call, rule: Table) -> str:
    """The code or the query: arguments, standard input, and the files that options name."""
    if rule.get("inline"):
        return "\n".join(call.inline_code)
    files = Options(call.arguments, rule.get("files", "")).values(rule.get("files", ""))
    # A query may be attached to its option, as in `-e'DROP TABLE a'`.
    words = [word[2:] if word[:1] == "-" and " " in word else word for word in call.arguments]
    text = "\n;".join([*words, call.stdin(), *(call.shell.contents(file)() for file in files)])
    return re.sub(rule["ignoring"], " ", text) if "ignoring" in rule else text


def _first_arguments(call: Call, rule: Table) -> Iterator[str]:
    """Of each call in inline code that the rule's `text` finds: a string, a list of words as a line, or UNKNOWN."""
    code = "\n".join(call.inline_code)
    if not code:
        return
    for found in re.finditer(rule["text"], code):
        rest = (found.groupdict().get("argument") or code[found.end() : found.end() + 2000]).lstrip()
        if listed := re.match(r"\[[^]]*\]", rest):
            yield " ".join(text for _, text in re.findall(_QUOTED, listed[0]))
        elif literal := re.match(rf"[rb]?{_QUOTED}\s*(?:[,);]|$)", rest):
            yield re.sub(r"\$\{[^}]*\}", UNKNOWN, literal[2])
        else:
            yield UNKNOWN


def _paths_read(call: Call, rule: Table) -> list[str]:
    if "text" in rule:
        return list(_first_arguments(call, rule))
    options = Options(call.arguments, rule.get("values", ""))
    if rule["reads"] == "uploads":
        return [word.rpartition("@")[2] for word in call.arguments if "@" in word] + options.values(
            rule.get("values", "")
        )
    has_pattern = rule["reads"] == "after_first" and not options.has("-e -f --regexp")
    operands = options.operands[1 if has_pattern else 0 : -1 if rule["reads"] == "but_last" else None]
    return [word.removeprefix("if=") for word in operands if not word.startswith("of=")]


def _follow(call: Call, rule: Table, ends: list[int]) -> None:
    how, words = rule["runs"], call.arguments
    if how == "guess":
        _guess_wrapped(call)
        return
    shell = call.shell.aside(elsewhere=rule.get("elsewhere", False))
    if "text" in rule:
        for script in _first_arguments(call, rule):
            shell.run_script(script)
    elif how.startswith("-"):
        for script in Options(words, how, clusters=False).values(how):
            shell.run_script(script, call.stdin)
    else:
        # Options may stand on either side of the host or the container.
        target_onwards = Options(words[ends[0] :], rule.get("values", ""), leading=True).operands
        rest = Options(target_onwards[1:], rule.get("values", ""), leading=True).operands
        if how == "script":
            shell.run_script(" ".join(rest) or call.stdin(), call.stdin)
        else:
            shell.run_words(rest, call.stdin)


def _guess_wrapped(call: Call) -> None:
    """A program that we do not know may be a wrapper: look for a command that we do know among its arguments."""
    words = call.arguments
    for index, word in enumerate(words):
        before, rest = words[index - 1] if index else "", words[index + 1 :]
        if word == "exec" or (before != "--" and not _is_known(word)):
            continue
        may_be_value = before.startswith("-") and before not in _SCRIPT_OPTIONS
        # `tool rm NAME` is more often the tool's own subcommand, and `make shutdown` a target.
        is_own = word in ("rm", "kill", "install", "cp") and not "".join(rest[:1]).startswith(("-", "/"))
        if " " in word and not may_be_value:
            call.shell.aside().run_script(word, call.stdin)
        elif " " not in word and (before == "--" or (rest and not is_own)):
            call.shell.aside().run_words([word, *rest], call.stdin)
        if not may_be_value and "--" not in rest:
            return


def _is_known(command: str) -> bool:
    name = command.strip().partition(" ")[0].rpartition("/")[2]
    plain = name.partition(".")[0].rstrip("0123456789")
    return name in _RUN_OR_SAY or (name != ANY_OTHER and bool(packs_for(name) or packs_for(plain)))
