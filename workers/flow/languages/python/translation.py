"""Rewrites the syntax of other versions of Python as syntax that every supported interpreter accepts.

tree-sitter's grammar knows them all. Each line keeps its number, and its expressions.
"""

import re
from collections.abc import Callable

import tree_sitter
import tree_sitter_python
from tree_sitter import Node as Syntax

_GRAMMAR = tree_sitter.Language(tree_sitter_python.language())
# The grammar knows Python 2's `exec` only with a name or a string, and `async` as a name nowhere.
_EXEC = re.compile(r"(?m)^( *)exec +(?![=(])([^#\n]{1,300}?)(?: in [\w.(), ]+)? *(?<![\"',\\])(#.*)?$")
_OLD_NAME = re.compile(r"\b(async|await)(?= *[=,.)])")
_NUMERIC_FORMATS = tuple("dfxeg%")


class Translation:
    def __init__(self, text: str) -> None:
        # Python 2 let a tab stand for up to eight spaces.
        text = _OLD_NAME.sub(r"\1_", _EXEC.sub(r"\1exec(\2)", text.expandtabs()))
        self._source = text.encode(errors="replace")
        self._root = tree_sitter.Parser(_GRAMMAR).parse(self._source).root_node
        self.lines = (self._between(0, self._root.start_byte) + self._written(self._root)).split("\n")

    def skip_statement(self, line: int) -> range:
        """Blank the statement at a line, or only its header if it has a body. Returns the numbers of those lines."""
        row = min(line, len(self.lines)) - 1
        start = (row, len(self.lines[row]) - len(self.lines[row].lstrip()))
        node = self._root.descendant_for_point_range(start, start)
        while node and node.parent and node.parent.type not in {"block", "module"} and not _body_of(node):
            node = node.parent
        first, last, stand_in = row, row, "if ...:" if self.lines[row].rstrip().endswith(":") else "pass"
        if node and node.parent and not node.has_error:
            body = _body_of(node)
            end = body.prev_sibling if body and body.prev_sibling else node
            first, last = node.start_point.row, max(row, end.end_point.row)
            stand_in = "if ...:" if body and body.start_point.row > last else "pass"
        indent = self.lines[first].removesuffix(self.lines[first].lstrip())
        self.lines[first : last + 1] = [indent + stand_in] + [""] * (last - first)
        return range(first + 1, last + 2)

    def _between(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")

    def _text(self, node: Syntax) -> str:
        return self._between(node.start_byte, node.end_byte)

    def _written(self, node: Syntax) -> str:
        return _REWRITES.get(node.type, Translation._as_it_is)(self, node)

    def _as_it_is(self, node: Syntax) -> str:
        pieces, position = [], node.start_byte
        for child in node.children:
            pieces += [self._between(position, child.start_byte), self._written(child)]
            position = child.end_byte
        return "".join(pieces) + self._between(position, node.end_byte)

    def _listed(self, node: Syntax, parts: list[Syntax], separator: str = ",") -> str:
        """Some of a node's children, to be put between brackets."""
        pieces, row = [], node.start_point.row
        for part in (part for part in parts if not part.is_extra):
            pieces.append("\n" * (part.start_point.row - row) + self._written(part))
            row = part.end_point.row
        return separator.join(pieces) + "\n" * (node.end_point.row - row)

    def _nothing(self, node: Syntax) -> str:
        return "\\\n" * (node.end_point.row - node.start_point.row)

    def _string(self, node: Syntax) -> str:
        """A formatted string becomes a sum. A template string becomes a list, since it keeps its values apart."""
        prefix, parts = self._text(node.children[0]).lower(), node.children[1:-1]
        if prefix.endswith("`"):
            return f"repr({self._text(node)[1:-1]})"
        if "t" in prefix:
            return f"[{self._listed(node, parts)}]"
        if "f" in prefix:
            return f"('' {'+' if parts else ''} {self._listed(node, parts, '+')})"
        return self._text(node)[1:] if prefix.startswith("ur") else self._text(node)

    def _content(self, node: Syntax) -> str:
        return repr(self._text(node)) + "\n" * (node.end_point.row - node.start_point.row)

    def _field(self, node: Syntax) -> str:
        parts = {part.type: self._text(part) for part in node.named_children[1:]}
        function = "repr" if parts.get("type_conversion") in {"!r", "!a"} else ""
        if parts.get("format_specifier", "").endswith(_NUMERIC_FORMATS):
            function = "float"
        return f"{function}({self._listed(node, node.children_by_field_name('expression'))})"

    def _strings(self, node: Syntax) -> str:
        return f"({self._listed(node, node.named_children, '+')})"

    def _call(self, node: Syntax) -> str:
        """Python 2's `print` and `exec`."""
        parts = [part for part in node.named_children if part.type != "chevron"]
        return f"{node.children[0].type}({self._listed(node, parts)})"

    def _raise(self, node: Syntax) -> str:
        listed = next((part for part in node.children if part.type == "expression_list"), None)
        return f"raise ({self._listed(node, listed.named_children)})" if listed else self._as_it_is(node)

    def _except(self, node: Syntax) -> str:
        """`except A, b` names the error in Python 2, and `except A, B` catches both since 3.14."""
        comma = next((part for part in node.children if part.type == ","), None)
        colon = next((part for part in node.children if part.type == ":"), None)
        if not (comma and colon):
            return self._as_it_is(node)
        start = next(part for part in node.named_children).start_byte
        first, rest = self._between(start, comma.start_byte), self._between(comma.end_byte, colon.start_byte)
        caught = f"{first} as {rest}" if rest.strip().isidentifier() and rest.islower() else f"({first},{rest})"
        after = self._as_it_is(node)[len(self._between(node.start_byte, colon.start_byte)) :]
        return self._between(node.start_byte, start) + caught + after

    def _type_parameters(self, node: Syntax) -> str:
        """The grammar calls the brackets of `list[int]` so too."""
        is_declared = node.parent is not None and node.parent.type.endswith("_definition")
        return self._nothing(node) if is_declared else self._as_it_is(node)

    def _type_alias(self, node: Syntax) -> str:
        """The grammar also takes `type(a).b = c` for one."""
        is_alias = self._text(node).removeprefix("type").lstrip()[:1] != "("
        return f"({self._listed(node, [])})" if is_alias else self._as_it_is(node)

    def _pattern(self, node: Syntax) -> str:
        """Python 2 could unpack a parameter. Its first name takes the whole."""
        if not (node.parent and node.parent.type.endswith(("parameters", "parameter"))):
            return self._as_it_is(node)
        return self._text(node).partition(",")[0].strip("() \n") + self._nothing(node)

    def _integer(self, node: Syntax) -> str:
        digits = self._text(node).rstrip("lL")
        return f"0o{digits}" if digits.isdigit() and digits[0] == "0" else digits


def _body_of(node: Syntax) -> Syntax | None:
    return next((child for child in node.children if child.type == "block"), None)


_REWRITES: dict[str, Callable[[Translation, Syntax], str]] = {
    "<>": lambda _, __: "!=",
    "concatenated_string": Translation._strings,
    "except_clause": Translation._except,
    "exec_statement": Translation._call,
    "integer": Translation._integer,
    "interpolation": Translation._field,
    "print_statement": Translation._call,
    "raise_statement": Translation._raise,
    "string": Translation._string,
    "string_content": Translation._content,
    "tuple_pattern": Translation._pattern,
    "type_alias_statement": Translation._type_alias,
    "type_parameter": Translation._type_parameters,
}
