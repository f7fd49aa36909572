"""Follows a command's syntax tree as bash would run it, and notes what it does."""

from __future__ import annotations

import re

from orchestrator.policy.concern import LOSS
from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.dispatch import run_program
from orchestrator.policy.shell.footprint import UNKNOWN, Disk, Footprint
from orchestrator.policy.shell.nodes import adjacent, apply_redirects, expand_nodes, source_of
from orchestrator.policy.shell.state import (
    UNSET_VARIABLE,
    Shell,
    TooMuchWorkError,
    download,
    nothing,
    possible_lines,
    unknown,
)
from orchestrator.policy.shell.syntax import parse, text_of
from orchestrator.policy.shell.words import expand_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from tree_sitter import Node

    from orchestrator.policy.manifest import Manifest
    from orchestrator.policy.shell.state import Stream

MAX_LENGTH = 1 << 20

_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_FILTERS = ("tee", "gunzip", "gzip", "zcat", "xz", "base64", "sed", "tr ", "tac", "head", "tail", "grep")
_DECODERS = ("base64 -d", "base64 -D", "base64 --decode", "xxd -r")
"""What they print is no more readable beforehand than a download."""
_CONDITIONS = ("[", "!", "test ", "grep ", "false")
"""How commands begin that are run to be tested. Any other command before `&&` is taken to succeed."""


def analyse(
    command: str,
    *,
    cwd: str = "",
    variables: Mapping[str, str] | None = None,
    disk: Disk | None = None,
    manifest: Manifest | None = None,
) -> Footprint:
    """What `command` would do. What cannot be followed is a doubt and counts as `execute`; it never raises."""
    shell = _Walker(cwd, variables or {}, disk or Disk(), manifest)
    try:
        shell.run_script(command)
    except (RecursionError, TooMuchWorkError):
        shell.footprint.doubt("the command is too long or too deeply nested to follow", command)
        shell.part = command[:80]
        shell.concern(LOSS, "whatever its unread part removes", "split it into shorter commands")
    if any(concern.kind == LOSS for concern in shell.footprint.concerns):
        shell.footprint.effects.add(Effect.DESTRUCTIVE)
    shell.footprint.effects = shell.footprint.effects or {Effect.READ}
    return shell.footprint


class _Walker(Shell):
    def run_script(self, script: str, stdin: Stream = unknown) -> Stream:
        if len(script) > MAX_LENGTH:
            raise TooMuchWorkError
        self.check_origin(script)
        if UNKNOWN in script:
            self.footprint.doubt("part of the command is only known when it runs", script)
        root = parse(script.replace(UNKNOWN, UNSET_VARIABLE))
        if root.has_error:
            self.footprint.doubt("the command could not be parsed", script)
        outer, self.traps = self.traps, []
        output = self.run(root, stdin)
        traps, self.traps = self.traps, outer
        for trap, early in traps:
            # A trap may fire at once or at the end, and is often set before the variables that it uses.
            early.variables, early.functions = self.variables | early.variables, self.functions | early.functions
            if self.has_changed_since(early):
                early.run_script(trap)
            self.fork().run_script(trap)
        return output

    def run_words(self, words: list[str], stdin: Stream) -> Stream:
        self.step()
        if not words:
            return nothing
        if body := self.functions.get(words[0]):
            outer, self.positional = self.positional, words[1:]
            self.run(body, stdin)
            self.positional = outer
            return unknown
        return run_program(self, words, stdin)

    def run(self, node: Node, stdin: Stream, redirects: Sequence[Node] = ()) -> Stream:
        """The grammar hangs a redirect on a whole list or pipeline; `redirects` carries it to the last command."""
        self.step()
        if node.type in _TAKE_REDIRECTS:
            return _TAKE_REDIRECTS[node.type](self, node, stdin, redirects)
        if redirects or node.type == "file_redirect":
            self.part = text_of(node)
        stdin = apply_redirects(self, redirects, stdin)
        return _COMPOUNDS.get(node.type, _Walker._sequence)(self, node, stdin) or unknown

    def _sequence(self, node: Node, stdin: Stream) -> Stream:
        outputs = []
        children = node.children
        for child, following in zip(children, [*children[1:], node], strict=False):
            if not child.child_count:
                continue
            if following.type == "&" and node.type != "binary_expression":
                self.footprint.effects.add(Effect.SPAWN)
                outputs.append(self.fork().run(child, stdin))
            else:
                outputs.append(self.run(child, stdin))
            self._recover_from_cd()
        return lambda: "".join(output() for output in outputs)

    def _recover_from_cd(self) -> None:
        if self.cwd_if_failed is not None:
            self.cwd, self.cwd_if_failed = self.cwd_if_failed, None

    def run_subshell(self, node: Node, stdin: Stream) -> Stream:
        return self.fork()._sequence(node, stdin)

    def _branches(self, node: Node, stdin: Stream) -> None:
        branch = self.fork()
        branch._sequence(node, stdin)
        self.forget_differences(branch)

    def _if(self, node: Node, stdin: Stream) -> None:
        """Each clause starts from the state before the `if`, not from what the one above it left."""
        branches = [self.fork()]
        for child in node.named_children:
            if child.type in ("elif_clause", "else_clause"):
                branches.append(self.fork())
            branches[-1].run(child, stdin)
        for branch in branches:
            self.forget_differences(branch)

    def _while(self, node: Node, stdin: Stream) -> None:
        if name := _variable_read_by(node):
            branch = self.fork()
            branch._loop(name, lambda: _names_in(stdin), node.child_by_field_name("body"), unknown)
            self.forget_differences(branch)
            return
        # The second round starts with whatever the first one changed unknown.
        before = self.fork()
        self._branches(node, stdin)
        if self.has_changed_since(before):
            self._branches(node, stdin)

    def _for(self, node: Node, stdin: Stream) -> None:
        listed = node.children_by_field_name("value")
        values = expand_nodes(self, listed) if listed else self.positional
        if variable := node.child_by_field_name("variable"):
            self._loop(text_of(variable), lambda: values, node.child_by_field_name("body"), stdin)

    def _loop(self, name: str, values: Callable[[], list[str] | None], body: Node | None, stdin: Stream) -> None:
        def one_round(shell: _Walker, value: str) -> None:
            shell.assign(name, value)
            if body:
                shell.run(body, stdin)

        def one_or_more_rounds(shell: _Walker, value: str) -> None:
            before = shell.fork()
            before.variables[name] = value
            one_round(shell, value)
            # An unknown value stands for any number of them, and later rounds start from what the first one left.
            if value == UNKNOWN and shell.has_changed_since(before):
                shell.forget_differences(before)
                one_round(shell, value)

        self.for_each(values, one_or_more_rounds)

    def _define(self, node: Node, stdin: Stream) -> Stream:
        if (name := node.child_by_field_name("name")) and (body := node.child_by_field_name("body")):
            self.functions[text_of(name)] = body
        apply_redirects(self, node.children_by_field_name("redirect"), stdin)
        return nothing

    def _assignment(self, node: Node, stdin: Stream, *, exported: bool = False) -> Stream:
        array = node.child_by_field_name("value")
        if array and array.type == "array" and (name := text_of(node).partition("=")[0]).isidentifier():
            elements = [child for child in array.named_children if child.type != "comment"]
            self.assign_array(name, expand_nodes(self, elements))
            return nothing
        name, _, word = source_of(self, [node]).partition("=")
        value = expand_whole(word, self)
        if word.startswith("(") or not name.isidentifier():
            name, value = name.partition("[")[0].removesuffix("+"), UNKNOWN
        self.assign(name, value, exported=exported)
        return nothing

    def _declaration(self, node: Node, stdin: Stream) -> Stream:
        for child in node.named_children:
            if child.type == "variable_assignment":
                self._assignment(child, stdin, exported=node.children[0].type == "export")
                continue
            for word in expand_nodes(self, [child]):
                if node.type == "unset_command" or "=" in word:
                    self.assign(word.partition("=")[0], UNKNOWN)
        return nothing

    def _list(self, node: Node, stdin: Stream, redirects: Sequence[Node]) -> Stream:
        first, *_, last = node.children
        output = self.run(first, stdin)
        if not any(child.type == "||" for child in node.children):
            before = self.cwd
            rest = self.run(last, stdin, redirects)
            if self.cwd != before and text_of(first).startswith(_CONDITIONS):
                self.cwd_if_failed = UNKNOWN
            return lambda: output() + rest()
        self._recover_from_cd()
        branch = self.fork()
        branch.run(last, stdin, redirects)
        self.forget_differences(branch)
        return unknown

    def _pipeline(self, node: Node, stdin: Stream, redirects: Sequence[Node]) -> Stream:
        stages = [child for child in node.named_children if child.type != "comment"]
        for stage in stages:
            output = self.fork().run(stage, stdin, redirects if stage == stages[-1] else ())
            # What a filter such as `tee` or `gunzip` makes of a download is still one.
            stdin = download if text_of(stage).startswith(_FILTERS if stdin is download else _DECODERS) else output
        return stdin

    def _redirected(self, node: Node, stdin: Stream, outer: Sequence[Node]) -> Stream:
        own = [child for child in node.named_children if child.type in _REDIRECTS]
        # What follows `<<EOF` on its line is parsed as part of the here-document.
        tail = [child for redirect in own if redirect.type == "heredoc_redirect" for child in redirect.named_children]
        redirects = [*own, *(child for child in tail if child.type in _REDIRECTS), *outer]
        output: Stream = nothing
        if body := node.child_by_field_name("body"):
            output = self.run(body, stdin, redirects)
        else:
            self.part = text_of(node)
            apply_redirects(self, redirects, stdin)
        for redirect in own:
            right = redirect.child_by_field_name("right")
            for child in redirect.named_children:
                if child.type == "pipeline" or child == right:
                    output = self.run(child, output)
        return output

    def _command(self, node: Node, stdin: Stream, outer: Sequence[Node]) -> Stream:
        parts = node.named_children
        redirects = [*(part for part in parts if part.type in _REDIRECTS), *outer]
        settings = [part for part in parts if part.type == "variable_assignment"]
        named = [part for field in ("name", "argument") for part in node.children_by_field_name(field)]
        words = expand_nodes(self, named)
        for redirect in redirects:
            # The grammar takes the arguments that follow a redirect for more of its targets.
            late_words = adjacent(redirect.children_by_field_name("destination"))[1:]
            words += expand_nodes(self, [part for word in late_words for part in word])
            words += expand_nodes(self, redirect.children_by_field_name("argument"))
        self.part = " ".join(
            text_of(part).partition("\n")[0] if part in outer else text_of(part) for part in (node, *outer)
        )
        stdin = apply_redirects(self, redirects, stdin)
        for part in parts:
            if part.type in ("subshell", "ERROR"):
                self.run(part, stdin)
        # `A=1 command` sets A for that command alone, but `read` and `cd` must still change this shell.
        shell = self.fork() if settings and words and words[0] not in ("read", "cd") else self
        for setting in settings:
            shell._assignment(setting, stdin, exported=True)
        output = shell.run_words(words, stdin)
        # For `mkdir a && cd $_`. Kept after every command, `$_` would make each loop look as if it changed a variable.
        if words[:1] == ["mkdir"]:
            self.variables["_"] = words[-1]
        else:
            self.variables.pop("_", None)
        return output

    def _substitution(self, node: Node, stdin: Stream) -> None:
        """One that stands outside a command's words, as in `[[ -n $(ls) ]]`."""
        expand_whole(source_of(self, [node]), self)

    def _test(self, node: Node, stdin: Stream) -> None:
        """Between single brackets, `>` is a redirect."""
        self._sequence(node, stdin)
        for part in node.named_children if node.children[0].type == "[" else ():
            if any(child.type in (">", ">>") for child in part.children):
                self.write("".join(expand_nodes(self, part.children[-1:])))

    def _lone_redirect(self, node: Node, stdin: Stream) -> Stream:
        return apply_redirects(self, [node], stdin)


def _variable_read_by(loop: Node) -> str | None:
    """The name in `while read -r NAME`, which takes its input a line at a time."""
    conditions = [child for child in loop.children_by_field_name("condition") if child.is_named]
    if loop.children[0].type != "while" or len(conditions) != 1:
        return None
    reading = re.fullmatch(r"""(?:IFS= +)?read(?: +-r| +-r?d +(?:''|""|\$'\\0'))* +(\w+)""", text_of(conditions[0]))
    return reading[1] if reading else None


def _names_in(stream: Stream) -> list[str] | None:
    """What `read` gives for each line. With blanks at the ends or backslashes, that depends on its options."""
    lines = possible_lines(stream)
    return None if lines is None or any("\\" in line or line != line.strip() for line in lines) else lines


_TAKE_REDIRECTS: dict[str, Callable[[_Walker, Node, Stream, Sequence[Node]], Stream]] = {
    "command": _Walker._command,
    "list": _Walker._list,
    "pipeline": _Walker._pipeline,
    "redirected_statement": _Walker._redirected,
}
_COMPOUNDS: dict[str, Callable[[_Walker, Node, Stream], Stream | None]] = {
    "subshell": _Walker.run_subshell,
    "test_command": _Walker._test,
    "if_statement": _Walker._if,
    "case_item": _Walker._branches,
    "while_statement": _Walker._while,
    "c_style_for_statement": _Walker._while,
    "for_statement": _Walker._for,
    "function_definition": _Walker._define,
    "variable_assignment": _Walker._assignment,
    "declaration_command": _Walker._declaration,
    "unset_command": _Walker._declaration,
    "command_substitution": _Walker._substitution,
    "process_substitution": _Walker._substitution,
    "file_redirect": _Walker._lone_redirect,
}
