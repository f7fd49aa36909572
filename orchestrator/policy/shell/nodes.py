"""The words and redirects of a command, from their nodes in the syntax tree to their values."""

from __future__ import annotations

from orchestrator.policy.concern import LOSS
from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import DOWNLOADED, UNKNOWN
from orchestrator.policy.shell.state import fixed, unknown
from orchestrator.policy.shell.syntax import text_of
from orchestrator.policy.shell.words import expand, expand_quoted, expand_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from tree_sitter import Node

    from orchestrator.policy.shell.state import Shell, Stream

_PRINT_NOTHING = ("", ":", "true", "cat /dev/null", "echo -n")
_SUBSTITUTIONS = ("command_substitution", "process_substitution", "arithmetic_expansion")


def apply_redirects(shell: Shell, redirects: Sequence[Node], stdin: Stream) -> Stream:
    """Note the files written, and return the standard input that results."""
    for redirect in redirects:
        if redirect.type == "file_redirect":
            stdin = _file_redirect(shell, redirect) or stdin
        else:
            stdin = fixed(_here_text(shell, redirect))
    return stdin


def _file_redirect(shell: Shell, node: Node) -> Stream | None:
    """The standard input that the redirect supplies, if any."""
    operator = next((child.type for child in node.children if not child.is_named), "")
    for word in adjacent(node.children_by_field_name("destination"))[:1]:
        for target in expand_nodes(shell, word):
            if target.startswith(("/dev/tcp/", "/dev/udp/")):
                shell.footprint.effects.add(Effect.NETWORK)
            elif operator == "<":
                shell.reads(target)
                return shell.contents(target)
            elif ">" in operator and not (operator == ">&" and _is_descriptor(target)):
                shell.write(target)
                if ">>" not in operator and not target.startswith("/dev/"):
                    _truncates(shell, shell.locate(target))
    return None


def _truncates(shell: Shell, path: str) -> None:
    from orchestrator.policy.shell.losses import lost_by_overwriting, lost_by_removing

    empties = shell.part.partition(">")[0].strip() in _PRINT_NOTHING
    if harm := lost_by_removing(shell, path, recursive=False) if empties else lost_by_overwriting(shell, path):
        shell.concern(LOSS, harm, "append with `>>`, or copy the file first")


def _is_descriptor(target: str) -> bool:
    """As in `>&2`, `>&3-` and `>&-`."""
    return target == "-" or target.removesuffix("-").isdigit()


def _here_text(shell: Shell, node: Node) -> str:
    if node.type == "herestring_redirect":
        return expand_whole(source_of(shell, node.named_children[-1:]), shell) + "\n"
    parts = {child.type: child for child in node.named_children}
    if "heredoc_body" not in parts or "heredoc_start" not in parts:
        return ""
    if set("'\"\\").isdisjoint(text_of(parts["heredoc_start"])):
        return expand_quoted(source_of(shell, [parts["heredoc_body"]]), shell)
    return text_of(parts["heredoc_body"])


def expand_nodes(shell: Shell, nodes: Sequence[Node]) -> list[str]:
    return [field for word in adjacent(nodes) for field in expand(source_of(shell, word), shell)]


def source_of(shell: Shell, word: Sequence[Node]) -> str:
    """A word's text, with each `$(...)` already run and replaced by a variable that holds its output."""
    parts = []
    for node in word:
        text, done = node.text or b"", 0
        for inner in _substitutions(node) if b"(" in text else ():
            name = f"_captured{inner.id}"
            shell.variables[name] = _substitute(shell, inner)
            parts += [text[done : inner.start_byte - node.start_byte], f"${{{name}}}".encode()]
            done = inner.end_byte - node.start_byte
        parts.append(text[done:])
    return b"".join(parts).decode(errors="replace")


def _substitute(shell: Shell, node: Node) -> str:
    output = shell.run_subshell(node, unknown)
    if node.type == "process_substitution":
        is_download = Effect.NETWORK in shell.footprint.effects and output() == DOWNLOADED
        return f"/dev/fd/{DOWNLOADED if is_download else UNKNOWN}"
    # The grammar counts blanks before `$(` in a string as part of the substitution.
    text = text_of(node)
    blanks = text[: len(text) - len(text.lstrip())]
    return blanks + (UNKNOWN if node.type == "arithmetic_expansion" else output().rstrip("\n"))


def adjacent(nodes: Sequence[Node]) -> list[list[Node]]:
    """Nodes with nothing between them are one word."""
    words: list[list[Node]] = []
    for node in nodes:
        if words and words[-1][-1].end_byte == node.start_byte:
            words[-1].append(node)
        else:
            words.append([node])
    return words


def _substitutions(node: Node) -> Iterator[Node]:
    """The outermost ones. Backquotes are left to `words`, because the grammar joins neighbouring pairs."""
    if node.type not in _SUBSTITUTIONS:
        for child in node.named_children:
            yield from _substitutions(child)
    elif node.children[0].type != "`":
        yield node
